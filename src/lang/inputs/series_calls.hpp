// The calls in a model that run along a plate, and what they ask of its rows.
#pragma once

#include <vector>

#include "lang/variables/inputs.hpp"
#include "lang/variables/timeline.hpp"

namespace ppl::spec {

/// The calls of functions such as `prev`, `cumsum` and `sum` along the plate.
std::vector<const Expr*> calls_along(const Statements& statements, const std::string& plate);

/// Whether the model has the distances between these times: as data, or by a `prev` of the times.
bool uses_spacing(const Statements& statements, const Inputs& inputs, PlateId plate,
                  const Timeline& times);

/// Throws if such a call takes the plate's name for a number, and a column has that name too.
void check_unshadowed(const Statements& statements, const Inputs& inputs);

}  // namespace ppl::spec
