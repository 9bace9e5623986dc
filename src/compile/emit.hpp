// Turns one kernel of a fusion into loop nests.
#pragma once

#include "compile/fuse.hpp"
#include "compile/places.hpp"

namespace ppl {

void emit_map(const Kernel& kernel, const Fusion& fusion, Places& places, Stages& out);
void emit_product(const Kernel& kernel, const Fusion& fusion, Places& places, Stages& out);
void emit_concatenation(const Tensor& unit, Places& places, Stages& out);

Stage fill_stage(const Tensor& x, double value, Places& places);
/// Copies between two views of one shape.
Stage copy_stage(std::vector<Extent> loops, const View& from, const View& to);

}  // namespace ppl
