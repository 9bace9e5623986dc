// How far a fit is to go, and how far it has come.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "spec/fit_settings.hpp"

namespace ppl::spec {

/// How long a fit runs and how fast, with the defaults filled in.
struct Schedule {
  Schedule() = default;
  Schedule(const FitSettings& settings, std::int64_t steps_per_epoch);

  /// With the length and the rate that `settings` state, and otherwise as it is.
  Schedule amended(const FitSettings& settings, std::int64_t steps_per_epoch) const;
  double rate_at(std::int64_t step) const;

  std::int64_t steps = 0;
  double first_rate = 0;
  /// Along half a cosine, to zero.
  bool decays = false;
};

/// All that a fit carries from one process to the next, beside its arena. An attempt is one of the
/// `restarts`, counted from 0, and its seed is that much larger than the spec's.
struct Course {
  /// Notes that the current attempt has ended, with NaN if it diverged.
  void end_attempt(double elbo);
  /// The mean wall time of a step.
  double step_ms() const;

  Schedule schedule;
  int attempt = 0;
  /// Of each attempt that has ended.
  std::vector<double> elbos{};
  /// The one of those with the highest ELBO.
  std::optional<int> best{};
  /// Over all attempts.
  std::int64_t timed_steps = 0;
  double step_seconds = 0;
  Names warnings{};
};

}  // namespace ppl::spec
