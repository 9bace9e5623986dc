#include "inference/mcmc/diagnostics.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "graph/walk.hpp"
#include "inference/density/matrices.hpp"
#include "inference/engine/controller.hpp"
#include "inference/mcmc/parallel.hpp"
#include "inference/posterior/convergence.hpp"
#include "ppl/eval.hpp"
#include "ppl/ops.hpp"

namespace ppl::mcmc {
namespace {

using Finding = ChainDiagnostics::Finding;

/// The figures of every coordinate. One that is not checked keeps a value that passes.
struct CoordinateFigures {
  explicit CoordinateFigures(Index size)
      : r_hat(Vector::Zero(size)),
        ess_bulk(Vector::Constant(size, HUGE_VAL)),
        ess_tail(ess_bulk),
        sd_error(r_hat),
        ess_sd(ess_bulk),
        divergent_shift(r_hat) {}

  Vector r_hat, ess_bulk, ess_tail, sd_error, ess_sd, divergent_shift;
};

/// Neighbouring coordinates of one latent, whose draws are held at once.
struct Run {
  Index first = 0;
  Index width = 0;
  /// How many bounds each element has of its own.
  int bounds = 0;
};

/// The draws of a coordinate as its latent has them, but for a shift and a factor.
Vector on_own_scale(const Eigen::ArrayXd& draws, int bounds) {
  if (bounds == 0) return draws;
  if (bounds == 1) return (draws - draws.maxCoeff()).exp();
  // The distance from the nearer bound keeps its digits.
  return (1 + (draws * std::copysign(1.0, draws.mean())).exp()).inverse();
}

bool may_lack_variance(const Distribution& prior) {
  const Tensor variance = prior.density().variance();
  return prior.traits().improper || !variance.defined() || !is_known(variance) ||
         item(min(where(variance < HUGE_VAL, 1, 0))) == 0;
}

std::vector<Run> runs_of(const StoredDraws& draws, const Trace& prior, Index most_elements) {
  const Index widest = std::max<Index>((1 << 18) / draws.count(), 1);
  std::vector<Run> runs;
  for (const StoredDraws::Latent& latent : draws.latents) {
    const Support support = prior.at(latent.site).distribution.support();
    const int bounds = support.kind == Support::Kind::Reals
                           ? (support.low.defined() ? 1 : 0) + (support.high.defined() ? 1 : 0)
                           : 0;
    const Index size = std::min(latent.size, most_elements);
    for (Index done = 0; done < size; done += widest)
      runs.push_back({latent.first + done, std::min(widest, size - done), bounds});
  }
  return runs;
}

/// `is_divergent` is 1 or 0 for each draw.
CoordinateFigures measure(const StoredDraws& draws, const Trace& prior, const Vector& is_divergent,
                          const DiagnosisScope& scope, const std::atomic<bool>& pause) {
  const std::vector<Run> runs = runs_of(draws, prior, scope.most_elements);
  CoordinateFigures figures(draws.unknowns());
  std::atomic<std::size_t> next = 0;
  in_parallel(scope.threads, [&](int /*thread*/) {
    ConvergenceCheck check(draws.chains, draws.per_chain);
    for (std::size_t run = next++; run < runs.size(); run = next++) {
      if (pause) throw Paused();
      const auto [first, width, bounds] = runs[run];
      Matrix held(width, draws.count());
      for (Index row = 0; row < draws.count(); ++row)
        draws.store->read(row, first, {held.col(row).data(), static_cast<std::size_t>(width)});
      for (Index i = 0; i < width; ++i) {
        const Vector series = held.row(i).array() - held.row(i).mean();
        const Convergence found =
            series.allFinite() ? check(span_of(series)) : Convergence{0, 0, NAN};
        figures.r_hat[first + i] = std::isnan(found.r_hat) ? HUGE_VAL : found.r_hat;
        figures.ess_bulk[first + i] = std::isnan(found.r_hat) ? 0 : found.ess_bulk;
        figures.ess_tail[first + i] = std::isnan(found.r_hat) ? 0 : found.ess_tail;
        const Vector own = on_own_scale(held.row(i).transpose(), bounds);
        if (const auto [error, ess] = check.precision_of_sd(span_of(own)); std::isfinite(error)) {
          figures.sd_error[first + i] = error;
          figures.ess_sd[first + i] = ess;
        }
        const double sd = series.norm() / std::sqrt(static_cast<double>(draws.count()));
        if (is_divergent.any() && sd > 0)
          figures.divergent_shift[first + i] = series.dot(is_divergent) / is_divergent.sum() / sd;
      }
    }
  });
  return figures;
}

/// For each latent, the element at which `badness` is highest, with its `value`.
std::vector<Finding> findings(const StoredDraws& draws, const Vector& value,
                              const Vector& badness) {
  std::vector<std::pair<double, Finding>> ranked;
  for (const auto& [site, first, size] : draws.latents) {
    Index element = 0;
    const double worst = badness.segment(first, size).maxCoeff(&element);
    ranked.emplace_back(worst, Finding{site, element, value[first + element]});
  }
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<double, Finding>::first);
  std::vector<Finding> all;
  all.reserve(ranked.size());
  for (const auto& [worst, finding] : ranked) all.push_back(finding);
  return all;
}

/// A latent under a hierarchical prior takes on the tail of the scale that it is given.
void set_heavy_tails_apart(ChainDiagnostics& found, const SampledModel& model) {
  const auto is_unsure = [](const Finding& each) {
    return each.value > ChainDiagnostics::most_sd_error;
  };
  const auto has_own_tail = [&](const Finding& each) {
    return is_unsure(each) && may_lack_variance(model.prior->at(each.site).distribution);
  };
  if (std::ranges::none_of(found.sd_error, has_own_tail)) return;
  for (const Finding& each : std::exchange(found.sd_error, {})) {
    const bool may_inherit = std::ranges::count(model.noncentred, each.site, &Segment::site) > 0;
    const bool is_excused = has_own_tail(each) || (is_unsure(each) && may_inherit);
    (is_excused ? found.heavy_tailed : found.sd_error).push_back(each);
  }
}

/// `energies` has a row for each chain.
double least_bfmi(const Matrix& energies) {
  const Index moves = energies.cols() - 1;
  const Eigen::ArrayXd jumps =
      (energies.rightCols(moves) - energies.leftCols(moves)).rowwise().squaredNorm();
  const Eigen::ArrayXd spreads =
      (energies.colwise() - energies.rowwise().mean()).rowwise().squaredNorm();
  return (jumps / spreads).minCoeff<Eigen::PropagateNaN>();
}

}  // namespace

ChainDiagnostics diagnose(const StoredDraws& draws, const SampledModel& model,
                          const DiagnosisScope& scope, const std::atomic<bool>& pause) {
  Vector divergences(draws.count());
  Matrix energies(draws.chains, draws.per_chain);
  for (Index row = 0; row < draws.count(); ++row) {
    const DrawStatistics statistics = draws.statistics(row);
    divergences[row] = statistics.divergences;
    energies(row) = statistics.energy;
  }
  const CoordinateFigures figures =
      measure(draws, *model.prior, divergences.cwiseMin(1), scope, pause);
  const Vector ess = figures.ess_bulk.cwiseMin(figures.ess_tail);
  Index least_sure = 0;
  figures.sd_error.maxCoeff(&least_sure);
  ChainDiagnostics found{.r_hat = findings(draws, figures.r_hat, figures.r_hat),
                         .ess = findings(draws, ess, -ess),
                         .sd_error = findings(draws, figures.sd_error, figures.sd_error),
                         .ess_bulk = figures.ess_bulk.minCoeff(),
                         .ess_tail = figures.ess_tail.minCoeff(),
                         .ess_sd = figures.ess_sd[least_sure],
                         .bfmi = least_bfmi(energies),
                         .transitions = draws.count() * scope.thinning,
                         .divergences = std::llround(divergences.sum())};
  set_heavy_tails_apart(found, model);
  if (found.divergences > 0)
    found.divergent = findings(draws, figures.divergent_shift, figures.divergent_shift.cwiseAbs());
  return found;
}

}  // namespace ppl::mcmc
