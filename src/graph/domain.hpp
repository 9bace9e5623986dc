// Each computing op is a nest of loops, its domain. This says which axis of each operand and of the
// result a loop runs along, which is all that tiling and lowering need to know about an op.
#pragma once

#include <cstddef>

#include "graph/node.hpp"

namespace ppl {

/// The operand or result does not move with the loop.
inline constexpr int no_axis = -1;

/// The result's axes, or the operand's for a reduction. A product's inner axis comes last.
Shape domain_of(const Tensor& x);
int operand_axis(const Tensor& x, std::size_t operand, int loop);
/// `no_axis` if the op combines along the loop.
int result_axis(const Tensor& x, int loop);

/// Whether the op can run over any stretch of the loop, given the same stretch of its operands.
bool can_tile(const Tensor& x, int loop);

/// The axis of its input that a view shows unchanged as `axis`, or `no_axis`.
int viewed_axis(const Tensor& view, int axis);

}  // namespace ppl
