// Independent copies of a base, some of which may count as one event.
#pragma once

#include "ppl/distribution.hpp"

namespace ppl {

/// What lies inside any `Independent` or `Expanded`; otherwise `distribution` itself.
Distribution ungrouped(const Distribution& distribution);

/// Whether it gives vectors of independent Normal draws.
bool is_diagonal_normal(const Distribution& distribution);

}  // namespace ppl
