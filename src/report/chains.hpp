// Pictures of a sampler's chains, for the elements that its checks found worst.
#pragma once

#include <string>

#include "ppl/chains.hpp"
#include "ppl/results.hpp"

namespace ppl::report {

std::string traces_and_ranks(const ChainDiagnostics& found, const Posterior& posterior,
                             const LabelledModel& model);
/// Where the divergences lie among the draws. Empty if there are none.
std::string divergence_pairs(const ChainDiagnostics& found, const Posterior& posterior,
                             const LabelledModel& model);

}  // namespace ppl::report
