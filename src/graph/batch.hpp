// The batching pass: one graph, computed for many values of one of its inputs at once. Particles
// and enumeration both come from it, so a model is never written with their axes in mind.
#pragma once

#include "ppl/tensor.hpp"

namespace ppl {

/// Each root for each slice of `values` in place of `input`, stacked along a new first axis.
Tensors batched(const Tensors& roots, const Tensor& input, const Tensor& values);

}  // namespace ppl
