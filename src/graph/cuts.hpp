// Why a gradient is zero everywhere.
#pragma once

#include <vector>

#include "ppl/tensor.hpp"

namespace ppl {

/// How an output depends on an input.
struct Dependence {
  bool is_used = false;
  /// If it does so only through ops that pass no gradient, such as a comparison or a rounding: one
  /// of them, nearest to the input.
  Tensor cut{};
};

std::vector<Dependence> dependence_on(const Tensors& inputs, const Tensor& output);

}  // namespace ppl
