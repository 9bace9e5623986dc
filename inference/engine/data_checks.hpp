// Checks of the data that a trace cannot make, since it sees only a variable for each minibatch.
#pragma once

#include <cstddef>
#include <optional>

#include "distributions/checks.hpp"
#include "effects/minibatches.hpp"
#include "ppl/handlers.hpp"

namespace ppl {

/// The number of a check of `model` that fails somewhere in this rank's rows. Checks that depend on
/// more than minibatches and constants are left out, and so are those of parameters if the model
/// has a mask. Those of the same plates share one pass over the data.
std::optional<std::size_t> failed_check(const DeferredChecks& deferred, const Trace& model,
                                        const Minibatches& minibatches);

}  // namespace ppl
