// Reverse-mode differentiation, from graph to graph.
#pragma once

#include <functional>

#include "ppl/tensor.hpp"

namespace ppl {

/// The vector-Jacobian product: the gradient of the sum of `outputs[i] * cotangents[i]` with
/// respect to each input, with the cotangents held constant.
Tensors vjp(const Tensors& outputs, const Tensors& cotangents, const Tensors& inputs);

/// For any op but a scan: the cotangents of its inputs, perhaps still broadcast. They are undefined
/// where none flows, and may be where none is wanted.
Tensors operand_vjps(const Tensor& y, const Tensor& cotangent,
                     const std::function<bool(const Tensor&)>& wanted);

}  // namespace ppl
