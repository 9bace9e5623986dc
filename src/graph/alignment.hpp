// Whether the elements of one value stay apart on their way to another. A plate promises that they
// do, and enumeration and score-function terms would be silently wrong where a model breaks that.
#pragma once

#include "ppl/tensor.hpp"

namespace ppl {

bool depends_on(const Tensor& x, const Tensor& source);

/// Whether place i along `axis` of `x` depends on place i along `source_axis` of `source`, and on
/// no other place. It may say no for a graph that only seems to mix them.
bool is_aligned(const Tensor& x, int axis, const Tensor& source, int source_axis);

}  // namespace ppl
