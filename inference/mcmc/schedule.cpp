#include "inference/mcmc/schedule.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "inference/mcmc/cost.hpp"
#include "inference/mcmc/trajectory.hpp"

namespace ppl::mcmc {
namespace {

constexpr std::array acceptances{0.8, 0.92, 0.98, 0.995};
constexpr int most_unmixed_attempts = 2;
constexpr std::int64_t most_thinning = 64;

/// The aims lie beyond the bounds of the checks, so that a run seldom ends just on one.
bool meets_aims(const Standing& now) {
  const bool has_work_to_spare = now.total_work + now.sampling_work < most_work / 2;
  // Among many estimates some are far out by chance, so each must be more precise.
  const bool needs_more = now.unknowns > 50 && now.total_work + now.sampling_work < most_work / 4;
  const ChainDiagnostics& found = now.diagnostics;
  const double aim = needs_more ? 2000 : has_work_to_spare ? 1000 : 500;
  return found.ess.front().value >= std::min(aim, static_cast<double>(now.room) / 2) &&
         found.r_hat.front().value <= (has_work_to_spare ? 1.01 : 1.015) && found.bfmi >= 0.3;
}

bool can_start_again(const Standing& now) {
  constexpr double least_iterations = 1000;
  const double again =
      now.warmup_work + now.sampling_work * least_iterations / static_cast<double>(now.iterations);
  return now.total_work + 2 * again < most_work;
}

}  // namespace

std::int64_t window_length(int window, std::int64_t warmup) {
  constexpr std::array<std::int64_t, warmup_windows + 1> tenths{0, 1, 2, 4, 8, 10};
  return warmup * tenths.at(window + 1) / 10 - warmup * tenths.at(window) / 10;
}

int most_depth_in(int window) { return std::min(6 + window, deepest_tree); }

double target_acceptance(int divergent_attempts) { return acceptances.at(divergent_attempts); }

Decision decide(const Standing& now) {
  using Move = Decision::Move;
  const ChainDiagnostics& found = now.diagnostics;
  if (can_start_again(now) && !found.ridge) {
    // The smallest steps cost many times more, so they wait until the check itself is near to
    // failing.
    const bool is_last_resort = now.divergent_attempts + 2 == std::ssize(acceptances);
    const double tolerated = now.total_work < cheap_work ? 0
                             : is_last_resort ? 0.8 * ChainDiagnostics::most_divergent_share
                                              : 1e-3;
    if (found.divergent_share() > tolerated && now.divergent_attempts + 1 < std::ssize(acceptances))
      return {Move::TakeSmallerSteps};
    if (found.r_hat.front().value > 1.1 && now.may_thin &&
        now.unmixed_attempts < most_unmixed_attempts)
      return {Move::WarmUpAgain};
  }

  const bool is_full = now.iterations >= now.iterations_when_full;
  const std::int64_t doubled =
      is_full ? 2 * now.iterations : std::min(2 * now.iterations, now.iterations_when_full);
  if (!is_full && (now.must_fill || now.sampling_work < cheap_work)) return {Move::GoOn, doubled};
  if (meets_aims(now) || found.ridge || (is_full && !now.may_thin) ||
      found.transitions >= most_thinning * 4000)
    return {Move::Finish};

  // How many times longer the chains can become. Far too few effective draws even then are no use.
  const double growth = 1 + (most_work - now.total_work) / now.sampling_work;
  const bool is_hopeless = 3 * growth * found.ess.front().value < ChainDiagnostics::least_ess;
  if (growth < (now.must_fill ? 2 : 1.25) || is_hopeless) return {Move::Finish};
  const double affordable = std::min(growth, 2.0) * static_cast<double>(now.iterations);
  return {Move::GoOn, std::min<std::int64_t>(doubled, std::llround(affordable))};
}

}  // namespace ppl::mcmc
