#include "inference/posterior/propriety.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "inference/automatic/guide_layout.hpp"
#include "inference/density/improper.hpp"
#include "inference/density/metric.hpp"
#include "inference/engine/engine.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

constexpr std::int64_t most_directions = 200;
/// The walks may visit about this many elements, and take this many passes over the data each.
constexpr double work_of_walks = 1e9;
constexpr double passes_of_walk = 100;

/// The guide's means on the unconstrained scale, and the params, for the rows of a minibatch.
/// Nothing unless the guide is automatic.
std::optional<NamedTensors> centres_of(const Traces& traces) {
  NamedTensors centres;
  for (const Site& site : traces.model.sites()) {
    if (site.kind == Site::Kind::Param) centres[site.name] = cast(site.value, DType::Float64);
    const Site* own = traces.guide.find(site.name);
    if (site.kind != Site::Kind::Latent || own == nullptr) continue;
    if (own->space != Site::Space::Unconstrained) return std::nullopt;
    centres[site.name] =
        cast(broadcast_to(own->distribution.mean(), own->value.shape()), DType::Float64);
  }
  return centres;
}

Coordinates subspace_of(const Trace& model, const NamedTensors& centres) {
  std::vector<const Site*> latents;
  for (const Site& site : model.sites()) {
    if (site.kind == Site::Kind::Latent && centres.contains(site.name)) latents.push_back(&site);
  }
  const auto size_of = [&](const Site* site) { return centres.at(site->name).size(); };
  std::ranges::stable_sort(latents, {}, size_of);
  Coordinates subspace(model);
  for (const Site* site : latents) {
    const bool is_whole = site->distribution.traits().improper &&
                          std::ranges::none_of(site->plates, &Plate::subsampled) &&
                          subspace.size + size_of(site) <= most_directions;
    subspace.append({.site = site->name}, is_whole ? size_of(site) : 1);
  }
  return subspace;
}

std::optional<Index> improper_direction(const BatchedDensity& density, const Coordinates& subspace,
                                        const Trace& prior) {
  const Vector centre = Vector::Zero(subspace.size);
  Matrix metric = 0.01 * Matrix::Identity(subspace.size, subspace.size);
  whiten(metric, density, centre, subspace, 8);
  if (const std::optional<Index> ridge = endless_ridge(metric, density, subspace)) return ridge;

  const DensityAt at = [&](Vector position) {
    const auto [values, gradients] = density(position);
    return DensityPoint{std::move(position), gradients.col(0),
                        gradients.allFinite() ? values[0] : -HUGE_VAL};
  };
  const Vector conditional_sds = inverse(metric).colwise().norm().cwiseInverse();
  const double walks = std::clamp(work_of_walks / (passes_of_walk * density.cost()), 2.0, 64.0);
  return endless_walk(at, centre, conditional_sds,
                      flat_coordinates(subspace, prior, static_cast<int>(walks)));
}

}  // namespace

std::optional<std::string> improper_latent(FitEngine& fit) {
  const Traces& traces = fit.plain().traces;
  const auto is_flat = [](const Site& site) {
    return site.kind == Site::Kind::Latent && site.distribution.traits().improper;
  };
  if (std::ranges::none_of(traces.model.sites(), is_flat) || fit.ranks() != nullptr)
    return std::nullopt;
  const std::optional<NamedTensors> centres = centres_of(traces);
  if (!centres) return std::nullopt;
  const Coordinates subspace = subspace_of(traces.model, *centres);
  const std::optional<BatchedDensity> density = density_of(fit, subspace, *centres, /*lanes=*/1);
  if (!density) return std::nullopt;
  const std::optional<Index> found = improper_direction(*density, subspace, fit.prior());
  return found ? std::optional(subspace.segment_at(*found).site) : std::nullopt;
}

}  // namespace ppl
