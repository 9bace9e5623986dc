// The settings of the sampler, and what its chains say of their own convergence.
//
//   const ChainDiagnostics found = nuts.run();
//   if (found.disagree()) std::cerr << found.r_hat.front().site;
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ppl/verdict.hpp"

namespace ppl {

struct NutsOptions {
  int chains = 4;
  /// Iterations of each chain that tune the sampler. By default they follow the model's cost.
  std::optional<int> warmup{};
  /// Of each chain. By default it keeps 1,000, or up to 4,000 for a heavy tail, and runs and
  /// thins until those pass the checks.
  std::optional<int> draws{};
};

/// Of the latents on the unconstrained scale, apart from the errors of the sds.
struct ChainDiagnostics {
  /// The worst element of one latent.
  struct Finding {
    std::string site;
    /// In row-major order.
    std::int64_t element = 0;
    double value = 0;
  };

  static constexpr double most_r_hat = 1.02;
  static constexpr double least_ess = 400;
  static constexpr double most_divergent_share = 0.005;
  static constexpr double least_bfmi = 0.2;
  static constexpr double most_sd_error = 0.15;

  // The checks. A figure that could not be computed fails its check.
  bool disagree() const { return !(r_hat.front().value <= most_r_hat); }
  bool are_too_short() const { return !(ess.front().value >= least_ess); }
  bool diverge() const { return divergent_share() > most_divergent_share; }
  bool miss_energies() const { return bfmi < least_bfmi; }
  bool miss_tails() const { return !sd_error.empty() && sd_error.front().value > most_sd_error; }
  Reliability reliability() const {
    const bool fails =
        disagree() || are_too_short() || diverge() || miss_energies() || miss_tails() || ridge;
    return fails ? Reliability::Poor : Reliability::Good;
  }

  double divergent_share() const {
    return static_cast<double>(divergences) / static_cast<double>(transitions);
  }

  // One finding for each latent, the worst first.
  /// Rank-normalised split R-hat.
  std::vector<Finding> r_hat{};
  /// The lesser of the bulk and the tail effective sample size.
  std::vector<Finding> ess{};
  /// The Monte Carlo standard error of the sd, as a share of it. It is on the latent's own scale,
  /// unless a constraint ties the latent's elements together.
  std::vector<Finding> sd_error{};
  /// Those findings of `sd_error` that would fail, but whose prior has no variance or is
  /// given such a latent, are here instead. Their posterior may have no sd for any number of draws
  /// to find.
  std::vector<Finding> heavy_tailed{};
  /// How far the draws after a divergence lie from the rest, in sds. Empty if there are none.
  std::vector<Finding> divergent{};
  /// A latent with a flat prior that can go to any distance, while the density stays level. The
  /// posterior is then improper, or has no mean.
  std::optional<Finding> ridge{};

  /// The least over all latents.
  double ess_bulk = 0;
  double ess_tail = 0;
  /// The effective sample size for the sd that has the largest Monte Carlo error.
  double ess_sd = 0;
  /// The least energy Bayesian fraction of missing information of any chain.
  double bfmi = 0;
  /// Of all chains after warm-up, those that thinning has dropped included.
  std::int64_t transitions = 0;
  std::int64_t divergences = 0;
};

}  // namespace ppl
