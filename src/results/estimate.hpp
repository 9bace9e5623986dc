// What a fit says of one output: exact where the guide allows, and else from draws. An observed
// site is drawn anew.
//
//   Estimate(posterior, output).for_each_row([](const Estimate::Row& row) { ... });
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "data/names.hpp"
#include "results/outputs.hpp"

namespace ppl {

/// The labels of an element that is numbered in row-major order, from those of each axis.
Names labels_at(const std::vector<Names>& labels, std::size_t element);

class Estimate {
 public:
  static constexpr std::array levels{0.05, 0.5, 0.95};

  /// The columns of a summary, and those that follow if it comes from chains.
  static constexpr std::array columns{"mean", "sd", "q5", "q50", "q95"};
  static constexpr std::array chain_columns{"ess_bulk", "ess_tail", "r_hat"};

  /// One element. Without a spread, it has its mean alone.
  struct Row {
    /// One for each dimension.
    Names labels;
    double mean = 0;
    double sd = 0;
    std::array<double, levels.size()> quantiles{};
    /// NaN unless the element varies, and comes from all the draws of some chains.
    std::array<double, chain_columns.size()> convergence{NAN, NAN, NAN};
  };

  /// Takes the moments of a run of the first dimension, and where they start in every dimension.
  using ReceivePart =
      std::function<void(const std::vector<std::int64_t>& start, const Moments& part)>;

  /// The fit behind the posterior must take no step while this lives. What has no closed form comes
  /// from `least_draws` or more, as far as a sampler has kept them.
  Estimate(const Posterior& posterior, Output output, std::optional<int> least_draws = {});

  const std::string& name() const { return output_.name; }
  /// The output's dimensions, and then its classes: a class counts as 1 where it is drawn, and else
  /// as 0.
  const std::vector<Dimension>& dimensions() const { return dimensions_; }
  std::int64_t size() const;
  DType precision() const { return posterior_.precision(); }
  /// A param has no spread, and under MAP only an observed site has one.
  bool has_spread() const { return has_spread_; }
  bool has_chains() const { return posterior_.chains().has_value(); }

  /// Visits the moments in memory that does not grow with the first dimension.
  void for_each_part(const ReceivePart& receive) const;
  /// Visits the elements in row-major order, and holds the quantiles and labels of them all.
  void for_each_row(const std::function<void(const Row&)>& receive,
                    bool with_convergence = true) const;
  /// The `chain_columns` along a new first axis, or nothing where `Row` has NaN for them all.
  std::vector<double> convergence() const;

 private:
  enum class Method : std::uint8_t { Exact, Draws, Classes };

  Moments moments(RowRange rows) const;
  /// Along a new first axis.
  std::vector<double> quantiles() const;

  Output output_;
  std::vector<Dimension> dimensions_;
  bool has_spread_;
  int draws_;
  Posterior posterior_;
  Predictive predictive_;
  Method method_ = Method::Draws;
  /// The moments of an output that is one small part, kept since several files ask for them.
  mutable std::optional<Moments> kept_;
};

using Estimates = std::vector<Estimate>;

Estimates estimate(const Posterior& posterior, const Outputs& outputs,
                   std::optional<int> least_draws);

}  // namespace ppl
