// How far a fit is to go, and how far it has come.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "data/names.hpp"
#include "ppl/settings.hpp"
#include "ppl/svi.hpp"
#include "workflow/trust.hpp"

namespace ppl {

/// The length and the rate that were asked for. A resumed fit keeps them unless it is given others.
struct RunLength {
  RunLength() = default;
  explicit RunLength(const FitSettings& settings);

  /// The automatic fit, or Adam at the given rate.
  Fitting fitting() const;
  /// Takes the length that `settings` state, if they state one.
  void set_length(const FitSettings& settings, const SVI& svi);
  bool has_steps_left(SVI& svi) const;

  /// Without a number of steps, the fit runs until it has a verdict.
  std::optional<std::int64_t> steps;
  /// The epochs that `steps` stands for, if the length was given in epochs.
  std::optional<std::int64_t> epochs;
  /// Of plain Adam.
  std::optional<double> learning_rate;
  /// A fit that is given both a length and a rate has nothing to decide, and spends nothing on it.
  bool checks_convergence = true;
  /// It depends on the number of ranks, and is 0 until the model is compiled.
  std::int64_t steps_per_epoch = 0;
  /// The steps so far, less those that their epochs would have taken on this number of ranks.
  std::int64_t extra_steps = 0;
};

/// The ELBO as the steps estimated it, averaged over runs of steps that double in length to keep
/// the points few.
struct ElboHistory {
  void add(std::int64_t step, double elbo);

  /// For each point: its last step, its mean, and the number of estimates in that mean.
  std::vector<double> steps{};
  std::vector<double> elbos{};
  std::vector<double> counts{};
};

/// All that a fit carries from one process to the next, beside its arena and its chains.
struct RunState {
  /// Notes that the current restart has ended, with NaN if it diverged.
  void end_restart(double elbo);
  /// The mean wall time of a step.
  double step_ms() const;

  RunLength length;
  /// `Auto` becomes `Svi` once the fit has decided against sampling.
  FitMethod method = FitMethod::Svi;
  /// Why it decided so, in a sentence or two.
  std::string why_not_sampled{};
  /// Of the state as it stands.
  Trust trust{};
  /// The one under way, counted from 0. Its seed is that much larger than the one in the settings.
  int restart = 0;
  /// The final ELBO of each restart that has ended, and the restart with the highest.
  std::vector<double> elbos{};
  std::optional<int> best{};
  /// Of the current restart, and of the best.
  ElboHistory history{};
  ElboHistory best_history{};
  /// Over all restarts.
  std::int64_t timed_steps = 0;
  double step_seconds = 0;
  Names warnings{};
};

}  // namespace ppl
