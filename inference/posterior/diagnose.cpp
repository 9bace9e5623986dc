#include "inference/posterior/diagnose.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/automatic/deterministic_advi.hpp"
#include "inference/automatic/sample_average.hpp"
#include "inference/density/curvature.hpp"
#include "inference/density/metric.hpp"
#include "inference/engine/engine.hpp"
#include "inference/posterior/importance.hpp"
#include "inference/posterior/propriety.hpp"

namespace ppl {
namespace {

/// The elements that a check visits when it is free to choose, and the most that it may visit.
constexpr double usual_work = 5e6;
constexpr double most_work = 1e9;

/// For each latent, `finding(site, element, coordinate)` at its worst element by `badness`. The
/// worst of those comes first.
template <class Finding>
std::vector<Finding> worst_of_each(const Coordinates& coordinates, const auto& finding,
                                   const auto& badness) {
  std::vector<Finding> worst;
  for (const Segment& segment : coordinates.segments) {
    if (segment.is_param) continue;
    std::vector<Finding> all;
    all.reserve(segment.size);
    for (Index i = 0; i < segment.size; ++i)
      all.push_back(finding(segment.site, i, segment.first + i));
    worst.push_back(std::ranges::max(all, {}, badness));
  }
  std::ranges::stable_sort(worst, std::greater(), badness);
  return worst;
}

Diagnostics by_importance(const HostGuide& guide, const BatchedDensity& density,
                          const Coordinates& coordinates, std::uint64_t seed) {
  const double count = std::clamp(usual_work / density.cost(), 1024.0, 4096.0);
  if (count * density.cost() > most_work) return {};
  const std::optional<ImportanceCheck> check =
      importance_check(guide, density, static_cast<Index>(count), seed);
  if (!check) return {};
  Diagnostics found;
  // In many dimensions the ratios have a heavy tail, however good each marginal is.
  constexpr Index most_dimensions = 100;
  if (coordinates.size <= most_dimensions) found.pareto_k = check->pareto_k;
  if (check->shifts.size() == 0) return found;
  using Correction = Diagnostics::Correction;
  const auto correction = [&](const std::string& site, Index element, Index i) {
    return Correction{site, element, check->shifts[i], check->factors[i]};
  };
  found.corrections = worst_of_each<Correction>(coordinates, correction, &Correction::severity);
  return found;
}

// Linear response: tilt the posterior by exp(t z), and the mean of z moves by its variance times t.
// The guide's means follow such a tilt far better than its variances follow the truth, and how they
// follow is a block of the inverse Hessian of the ELBO.
std::optional<Vector> linear_response_sd(const HostGuide& guide, const BatchedDensity& density,
                                         const Coordinates& coordinates, std::uint64_t seed) {
  constexpr Index most_parameters = 500;
  const Index size = SampleAverage::local_size(guide);
  const double per_draw = static_cast<double>(size) * density.cost();
  const double fewest = std::clamp(4.0 * static_cast<double>(guide.noise_size()), 32.0, 128.0);
  if (size > most_parameters || fewest * per_draw > most_work) return std::nullopt;
  const auto count = static_cast<Index>(std::clamp(usual_work / per_draw, fewest, 4096.0));
  const SampleAverage draws(density, guide.noise_size(),
                            ceil_div(count, density.lanes()) * density.lanes(), seed);

  Matrix metric = first_metric(guide);
  whiten(metric, density, draws.draws(guide, 8), coordinates, 10);

  const double step = density.rounds_to_float32() ? 3e-2 : 1e-4;
  const GradientField gradients = [&](const Matrix& locals) {
    const auto length = static_cast<std::size_t>(size);
    Matrix all(size, locals.cols());
    for (Index i = 0; i < locals.cols(); ++i)
      draws.elbo(guide, metric, {locals.col(i).data(), length}, {all.col(i).data(), length});
    return all;
  };
  Matrix directions = Matrix::Identity(size, size);
  const std::optional<Matrix> root =
      cholesky(curvature_along(directions, gradients, Matrix::Zero(size, 1), step));
  if (!root) return std::nullopt;
  // How far each direction moves each mean.
  const Matrix means = product(metric, directions.topRows(metric.cols())).transpose();
  return solve_lower(*root, means).colwise().norm().transpose();
}

}  // namespace

Diagnostics diagnose(FitEngine& fit) {
  if (std::optional<std::string> latent = improper_latent(fit))
    return {.improper = std::move(latent)};
  const std::optional<GuideLayout> layout = guide_layout(fit, most_dense_unknowns);
  if (!layout || layout->normals.empty() || layout->has_point_latents) return {};
  const std::optional<BatchedDensity> density = density_of(fit, *layout, most_work / 100);
  if (!density) return {};
  const HostGuide guide = load_guide(fit, *layout);
  const std::uint64_t seed = Noise::over({}, fit.options().seed).fork("diagnostics").key;

  Diagnostics diagnostics = by_importance(guide, *density, layout->coordinates, seed);
  const bool keeps_all_correlations =
      guide.factors.size() == 1 &&
      layout->normals.front().kind != GuideStructure::Part::Kind::Independent;
  if (keeps_all_correlations) return diagnostics;
  const std::optional<Vector> corrected =
      linear_response_sd(guide, *density, layout->coordinates, seed);
  if (!corrected) return diagnostics;
  const Vector factors = corrected->cwiseQuotient(guide.sd());
  using Understatement = Diagnostics::Understatement;
  const auto understatement = [&](const std::string& site, Index element, Index i) {
    return Understatement{site, element, factors[i]};
  };
  diagnostics.understated =
      worst_of_each<Understatement>(layout->coordinates, understatement, &Understatement::factor);
  return diagnostics;
}

}  // namespace ppl
