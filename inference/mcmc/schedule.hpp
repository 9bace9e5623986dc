// When the sampler adapts, tries harder, goes on and stops.
#pragma once

#include <cstdint>

#include "ppl/chains.hpp"

namespace ppl::mcmc {

/// Warm-up is a few windows. The geometry is fitted again after each but the last, which tunes the
/// step size alone.
inline constexpr int warmup_windows = 5;

std::int64_t window_length(int window, std::int64_t warmup);
/// Trees are kept shallow while the geometry may be far off, where deep ones cost much and gain
/// little.
int most_depth_in(int window);
/// It rises each time that the chains diverge.
double target_acceptance(int divergent_attempts);

/// Where sampling stands when its draws are reviewed.
struct Standing {
  const ChainDiagnostics& diagnostics;
  std::int64_t unknowns = 0;
  /// Of each chain: the iterations since warm-up, and those that would fill the store.
  std::int64_t iterations = 0;
  std::int64_t iterations_when_full = 0;
  /// The draws of all chains in a full store.
  std::int64_t room = 0;
  /// Whether the store must be filled, and whether the chains may then go on and be thinned.
  bool must_fill = false;
  bool may_thin = true;
  bool may_keep_more = false;
  /// Whether the model sums over components.
  bool is_mixture = false;
  /// The earlier attempts that were given up, by their cause.
  int divergent_attempts = 0;
  int unmixed_attempts = 0;
  /// In operations: all so far, and this attempt's warm-up and its sampling.
  double total_work = 0;
  double warmup_work = 0;
  double sampling_work = 0;
};

struct Decision {
  enum class Move : std::uint8_t { Finish, GoOn, KeepMore, TakeSmallerSteps, WarmUpAgain };

  Move move = Move::Finish;
  /// To go on or to keep more: the iterations since warm-up at which to review again.
  std::int64_t iterations = 0;
};

Decision decide(const Standing& now);

}  // namespace ppl::mcmc
