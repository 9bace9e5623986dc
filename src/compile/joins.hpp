// Identities of concatenation. The gradient of a slice is that slice between zeros, so without them
// the parts of a split value would each be padded and then summed.
#pragma once

#include "ppl/tensor.hpp"

namespace ppl {

/// As `rewrite`, for an op that reads a concatenation.
Tensor rewrite_joins(const Tensor& x);

}  // namespace ppl
