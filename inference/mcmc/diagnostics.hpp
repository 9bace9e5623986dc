// Checks stored draws: R-hat, ESS and the error of the sd of each coordinate, divergences, and the
// energy.
#pragma once

#include <atomic>
#include <cstdint>

#include "data/draw_store.hpp"
#include "inference/mcmc/sampled_model.hpp"
#include "ppl/chains.hpp"

namespace ppl::mcmc {

struct DiagnosisScope {
  /// How many transitions each draw stands for.
  std::int64_t thinning = 1;
  /// Of a latent with more elements than this, only the first are checked.
  std::int64_t most_elements = INT64_MAX;
  int threads = 1;
};

/// Throws `Paused` once `pause` is set.
ChainDiagnostics diagnose(const StoredDraws& draws, const SampledModel& model,
                          const DiagnosisScope& scope, const std::atomic<bool>& pause);

}  // namespace ppl::mcmc
