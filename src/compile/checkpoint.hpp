// A backward scan reads the forward carry of every step. Where those would be large, both scans are
// cut into segments: the forward one keeps a carry for each segment, and the backward one runs a
// segment forwards again before it runs it backwards. Memory is then the square root of the length,
// for one more forward pass.
#pragma once

#include "compile/target.hpp"
#include "ppl/tensor.hpp"

namespace ppl {

/// Leaves the scans inside others alone. With more than two `checkpoint_levels`, the segments are
/// longer, and are cut in turn when their bodies are lowered.
Tensors place_checkpoints(const Tensors& effects, const Target& target);

}  // namespace ppl
