// The steps of a fit: its attempts one after another, one arena at a time, and its checkpoints.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "ppl/svi.hpp"
#include "spec/jobs/checkpoint.hpp"
#include "spec/jobs/fit_folder.hpp"
#include "spec/jobs/monitor.hpp"

namespace ppl::spec {

enum class Status : std::uint8_t { Converged, StepLimit, Interrupted, Diverged };

struct Ending {
  Status status = Status::StepLimit;
  /// NaN if it diverged.
  double elbo = 0;
  /// Why it diverged.
  std::string failure{};
  Verdict verdict{};
};

class Optimisation {
 public:
  /// Compiles the fit, and takes up its checkpoint if it is resumed. The arguments must outlive it.
  Optimisation(const FitProblem& problem, const FitFolder& folder, Monitor& monitor);

  /// Unless every attempt diverges, it leaves a checkpoint of `svi()` in the folder.
  Ending run();

  /// After `run`: the best attempt, or the one that was interrupted.
  SVI& svi();
  /// With the warnings up to now.
  const Course& course();

 private:
  using Clock = std::chrono::steady_clock;

  void resume(const std::filesystem::path& folder);
  void switch_to(int attempt);
  Ending run_attempt();
  Ending ending_with(double elbo);
  /// Returns whether it took them all.
  bool take_steps();
  double final_elbo(int least_draws);
  void save();
  void save_when_due(Clock::time_point now);

  const FitProblem* problem_;
  const FitSettings* settings_;
  const FitFolder* folder_;
  Monitor* monitor_;
  std::optional<SVI> svi_;
  Course course_;
  /// Where the latest checkpoint is, when it was written, and the seconds that that took.
  std::filesystem::path saved_in_;
  Clock::time_point saved_at_ = Clock::now();
  double save_seconds_ = 0;
};

}  // namespace ppl::spec
