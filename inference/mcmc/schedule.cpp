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

/// Whether the chains can become twice as long, within half of the work allowed.
bool has_work_to_spare(const Standing& now) {
  return now.total_work + now.sampling_work < most_work / 2;
}

double worst_sd_error(const ChainDiagnostics& found) {
  const auto worst_of = [](const auto& findings) {
    return findings.empty() ? 0 : findings.front().value;
  };
  return std::max(worst_of(found.sd_error), worst_of(found.heavy_tailed));
}

/// Draws tend to understate their own kurtosis, so a cheap fit aims for a lower error of its sds.
double aimed_sd_error(const Standing& now) { return now.sampling_work < cheap_work ? 0.035 : 0.05; }

/// A heavy tail makes an sd far less sure than the ESS suggests.
bool wants_surer_sds(const Standing& now) {
  return now.diagnostics.miss_tails() ||
         (has_work_to_spare(now) && worst_sd_error(now.diagnostics) > aimed_sd_error(now));
}

/// Whether an sd would be unsure even if the kept draws were independent.
bool wants_more_room(const Standing& now) {
  const double independent_share = now.diagnostics.ess_sd / static_cast<double>(now.room);
  return wants_surer_sds(now) &&
         worst_sd_error(now.diagnostics) * std::sqrt(independent_share) > aimed_sd_error(now) / 2;
}

/// Where components trade their roles, a mixture has far tails of little mass. They can hold much
/// of a variance, and the draws give no sign of them until a chain has been there.
bool may_have_unseen_tails(const Standing& now) {
  constexpr std::int64_t enough_transitions = 32'000;
  return now.is_mixture && now.sampling_work < cheap_work &&
         now.diagnostics.transitions < enough_transitions;
}

/// The aims lie beyond the bounds of the checks, so that a run seldom ends just on one.
bool meets_aims(const Standing& now) {
  // Among many estimates some are far out by chance, so each must be more precise.
  const bool needs_more = now.unknowns > 50 && now.total_work + now.sampling_work < most_work / 4;
  const ChainDiagnostics& found = now.diagnostics;
  const double aim = needs_more ? 2000 : has_work_to_spare(now) ? 1000 : 500;
  const double half_of_room = static_cast<double>(now.room) / 2;
  // Once the kept draws are nearly independent, thinning gains nothing.
  const bool sds_would_gain = wants_surer_sds(now) && found.ess_sd < half_of_room;
  return found.ess.front().value >= std::min(aim, half_of_room) &&
         found.r_hat.front().value <= (has_work_to_spare(now) ? 1.01 : 1.015) &&
         found.bfmi >= 0.3 && !sds_would_gain && !may_have_unseen_tails(now);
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
  // How many times longer the chains can become.
  const double growth = 1 + (most_work - now.total_work) / now.sampling_work;
  if (is_full && now.may_keep_more && growth >= 2 && !found.ridge && wants_more_room(now))
    return {Move::KeepMore, doubled};
  if (meets_aims(now) || found.ridge || (is_full && !now.may_thin) ||
      found.transitions >= most_thinning * 4000)
    return {Move::Finish};

  // Far too few effective draws, even from the longest chains, are no use.
  const bool is_hopeless = 3 * growth * found.ess.front().value < ChainDiagnostics::least_ess;
  if (growth < (now.must_fill ? 2 : 1.25) || is_hopeless) return {Move::Finish};
  const double affordable = std::min(growth, 2.0) * static_cast<double>(now.iterations);
  return {Move::GoOn, std::min<std::int64_t>(doubled, std::llround(affordable))};
}

}  // namespace ppl::mcmc
