// Rank-normalised split R-hat, and the bulk and tail effective sample sizes, of Vehtari, Gelman,
// Simpson, Carpenter and Bürkner (2021).
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace ppl {

struct Convergence {
  double ess_bulk = 0;
  double ess_tail = 0;
  /// NaN for draws that are all the same.
  double r_hat = 0;
};

/// How well draws give their quantity's standard deviation.
struct SdPrecision {
  /// The Monte Carlo standard error, as a share of the sd. It grows with the kurtosis.
  double error = 0;
  /// The effective sample size of the squared deviations.
  double ess = 0;
};

/// Checks one quantity at each call, in memory that it keeps from one to the next.
class ConvergenceCheck {
 public:
  ConvergenceCheck(std::int64_t chains, std::int64_t per_chain);

  /// Draw `i` is from chain `i % chains`. Chains of fewer than four draws give NaN.
  Convergence operator()(std::span<const double> draws);
  /// The effective sample size for the mean: that of the draws themselves, and not of their ranks.
  double ess_of_mean(std::span<const double> draws);
  SdPrecision precision_of_sd(std::span<const double> draws);

 private:
  /// A draw, and its place in `series_`.
  using Ranked = std::pair<double, std::int64_t>;

  /// Sets `series_` to the normal scores of the draws in `sorted`. Ties share their mean rank.
  void score(const std::vector<Ranked>& sorted);
  /// Centres each half chain of `series_`. Returns the variance within them, and that of their
  /// means.
  std::pair<double, double> centre();
  double effective_size(double within, double between);

  std::int64_t chains_;
  std::int64_t per_chain_;
  /// Each chain is split in two of this length.
  std::int64_t half_;
  /// The normal score of each rank, in steps of a half.
  std::vector<double> scores_;
  std::vector<Ranked> sorted_, folded_;
  /// The half chains, one after another.
  std::vector<double> series_;
};

/// Interpolates between the two nearest values, as NumPy does by default. It reorders them.
double quantile_of(std::span<double> values, double probability);

}  // namespace ppl
