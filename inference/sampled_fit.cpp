#include "inference/sampled_fit.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/engine/engine.hpp"
#include "inference/guides/empirical.hpp"
#include "inference/new_rows.hpp"
#include "inference/posterior/draws.hpp"
#include "ppl/eval.hpp"

namespace ppl::mcmc {
namespace {

FitOptions beside(const MemoryReport& guide, FitOptions options) {
  if (if_several(options.ranks) != nullptr) throw Error("NUTS runs in one process, not on ranks");
  if (options.memory > 0)
    options.memory = std::max<std::int64_t>(options.memory - guide.planned_bytes(), 1);
  return options;
}

/// One in each column.
Matrix guide_draws(FitEngine& fit, const Coordinates& coordinates, Index count) {
  Matrix draws(coordinates.size, count);
  for (const Segment& segment : coordinates.segments) {
    const Site& site = fit.fitted().guide.at(segment.site);
    const std::vector<double> values =
        to_vector(Draws(site, site.value, fit.context(), {static_cast<int>(count)}).stacked());
    draws.middleRows(segment.first, segment.size) =
        Eigen::Map<const Matrix>(values.data(), segment.size, count);
  }
  return draws;
}

/// In gradients over all rows.
double work_so_far(FitEngine& fit) {
  const bool is_stochastic = fit.verdict().method != Verdict::Method::FixedDraws;
  const std::int64_t epochs = is_stochastic ? fit.steps() / minibatch_count(fit.minibatches()) : 0;
  return static_cast<double>(epochs + fit.density_evaluations);
}

}  // namespace

SampledFit::SampledFit(const SVI& guide, const FitOptions& options, const NutsOptions& settings,
                       Commitment commitment)
    : sampler_(engine_of(guide).model(), beside(guide.memory(), options), settings, commitment) {}

std::optional<std::int64_t> SampledFit::steps_for_start(SVI& guide) const {
  if (has_params()) return std::nullopt;
  FitEngine& fit = engine_of(guide);
  const SamplingCost& cost = sampler_.cost();
  const double gradients = cheap_work / 3 / cost.leapfrog(0);
  const auto within = [](double steps, std::int64_t least, std::int64_t most) {
    return std::clamp<std::int64_t>(std::llround(steps), least, most);
  };
  if (fit.verdict().method != Verdict::Method::FixedDraws)
    return within(gradients * static_cast<double>(minibatch_count(fit.minibatches())), 1000, 3000);
  // A step of deterministic ADVI measures the curvature, and then climbs on 32 draws.
  const double gradients_per_step = 24 * static_cast<double>(cost.unknowns) + 600;
  // Only a fit that has settled checks that the posterior is proper.
  const std::int64_t most_steps = sampler_.model().coordinates.may_be_improper ? 60 : 2;
  return within(gradients / gradients_per_step, 2, most_steps);
}

bool SampledFit::is_start_enough(SVI& guide) const {
  const std::optional<std::int64_t> steps = steps_for_start(guide);
  return steps ? guide.steps() >= *steps || engine_of(guide).has_settled() : guide.has_ended();
}

NamedTensors SampledFit::held_values(SVI& guide) const {
  FitEngine& fit = engine_of(guide);
  NamedTensors values;
  for (const auto& [name, held] : sampler_.model().held)
    values[name] = fit.started().read(fit.parameters().at(name).whole);
  return values;
}

void SampledFit::start_from(SVI& guide, double seconds) {
  FitEngine& fit = engine_of(guide);
  sampled_.reset();
  sampler_.hold(held_values(guide));
  sampler_.start(guide_draws(fit, sampler_.model().coordinates, sampler_.start_draws()),
                 work_so_far(fit), seconds);
}

void SampledFit::restore(SVI& guide, SamplerState state, const StoredDraws& rows) {
  sampler_.restore(std::move(state), rows);
  sampler_.hold(held_values(guide));
}

bool SampledFit::run(const Sampler::Poll& poll) {
  sampled_.reset();
  return sampler_.run(poll);
}

Posterior SampledFit::posterior(SVI& guide) {
  if (!sampled_) {
    const FitEngine& fit = engine_of(guide);
    sampled_ = fit_new_rows(fit.model(), empirical_guide(sampler_.draws().value()),
                            held_values(guide), Optimizer(Adam{}), fit.options());
  }
  return sampled_->posterior();
}

}  // namespace ppl::mcmc
