// Checks of the data that a trace cannot make, since it sees only a variable for each minibatch.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "distributions/checks.hpp"
#include "effects/minibatches.hpp"
#include "inference/guides/traces.hpp"

namespace ppl {

/// The number of a check of `traces` that fails somewhere in this rank's rows. Checks that depend
/// on more than minibatches and constants are left out, and so are masked elements. Those of the
/// same plates share one pass over the data.
std::optional<std::size_t> failed_check(std::span<const DeferredChecks::Check> checks,
                                        const Traces& traces, const Minibatches& minibatches);

}  // namespace ppl
