// Why a gradient is zero everywhere.
#pragma once

#include "ppl/tensor.hpp"

namespace ppl {

/// For each input that `output` depends on only through ops that pass no gradient, such as a
/// comparison or a rounding: one such op, nearest to that input. Undefined for the other inputs.
Tensors cutting_ops(const Tensor& output, const Tensors& inputs);

}  // namespace ppl
