// Rewrites that bring a graph into the form that lowering expects. The simplifier would undo them.
#pragma once

#include "graph/walk.hpp"

namespace ppl {

/// The variables that assignments write to.
NodeSet written_by(const Tensors& effects);

/// Adds a copy wherever a view cannot stand in for an array, and joins a product to the one sum
/// that uses it. Joining before tiling makes every recomputation of a value round alike. A scan's
/// body is prepared for each pass over it, with other uses each time, so there every sum is joined.
Tensors prepare(const Tensors& effects, bool in_scan);

/// Spells each logsumexp out as a maximum and a sum. Done after tiling, it costs no second pass.
Tensors expand_logsumexp(const Tensors& effects);

}  // namespace ppl
