// What the sampler does when its chains meet. Each stage works on a copy of the state, and commits
// it at its end, so one that is paused is simply done again.
#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/mcmc/diagnostics.hpp"
#include "inference/mcmc/ridges.hpp"
#include "inference/mcmc/sampler.hpp"

namespace ppl::mcmc {
namespace {

/// Fewer draws than this would fit a worse geometry than the one before.
constexpr Index fewest_to_adapt = 12;

/// So many of the draws where the density is finite, from all through them.
Matrix finite_draws(ChainDensity& density, const Matrix& draws, Index count) {
  Matrix found(draws.rows(), count);
  for (Index i = 0; i < count; ++i) {
    Index tries = 0;
    do {
      if (tries == draws.cols()) {
        throw DivergenceError(
            "the chains cannot start: the density or its gradient is not finite at any draw of the "
            "guide. Look for a scale or rate that can reach zero or below, or give starting "
            "values");
      }
      found.col(i) = draws.col((i * draws.cols() / count + tries++) % draws.cols());
    } while (std::isinf(density.at(density.to_sampler(found.col(i))).log_density));
  }
  return found;
}

bool sums_over_components(const Site& site) {
  return site.distribution.defined() &&
         (site.distribution.traits().mixture ||
          (site.kind == Site::Kind::Latent && site.distribution.categories()));
}

}  // namespace

void Sampler::work() {
  if (state_.stage == Stage::Deferred) state_.stage = Stage::Warmup;
  if (state_.stage == Stage::Starting) leave_guide();
  while (state_.stage == Stage::Warmup || state_.stage == Stage::Sampling) {
    run_chains();
    state_.stage == Stage::Warmup ? end_window() : review();
  }
}

SamplerState Sampler::settled() {
  evaluations_before_ = density().evaluations();
  SamplerState next = state_;
  next.gradients += recent_leapfrogs();
  next.work += recent_work();
  next.warmup_work += recent_work();
  for (Chain& chain : next.chains) {
    chain.iterations = 0;
    chain.leapfrogs = 0;
    chain.unkept = {};
  }
  return next;
}

void Sampler::commit(SamplerState next) {
  const auto evaluations = static_cast<double>(density().evaluations() - evaluations_before_);
  next.gradients += evaluations;
  next.work += evaluations * cost_.leapfrog(0);
  state_ = std::move(next);
}

void Sampler::leave_guide() {
  SamplerState next = settled();
  density().set(Messages::none(size()));
  Matrix draws = kept_matrix();
  const Modes modes = find_modes(density(), draws, cost_.mode_searches(), bits_.fork(-1));
  const bool may_be_exact = commitment_ == Commitment::Optional && modes.peaks.size() == 0 &&
                            !modes.has_copies && looks_independent_normal(density(), draws);
  if (const std::optional<Index> ridge = level_ridge(density(), draws, cost_.ridge_walks())) {
    next.has_ridge = true;
    next.ridge = *ridge;
  }
  if (modes.peaks.cols() > 0) draws.colwise() += modes.peaks.col(0) - modes.home;
  next.has_copies = modes.has_copies;
  if (modes.peaks.cols() > 1) next.peaks = modes.peaks;

  Matrix places = finite_draws(density(), draws, settings_.chains);
  // If jumps to a close rival are never accepted, the chain that starts there shows it up.
  constexpr double close_rival = 3;
  if (modes.peaks.cols() > 1 && settings_.chains > 1 &&
      modes.masses[1] > modes.masses[0] - close_rival)
    places.col(0) = modes.peaks.col(1);
  adapt(next, draws, places);
  begin_window(next, 0);
  if (may_be_exact) next.stage = Stage::Deferred;
  commit(std::move(next));
}

void Sampler::adapt(SamplerState& next, const Matrix& draws, const Matrix& places) {
  const RandomBits bits = bits_.fork(-2).fork(next.adaptations++);
  next.geometry = fit_geometry(density(), draws, next.peaks, cost_.most_rank(), bits);
  double log_step_size = 0;
  for (Index i = 0; i < settings_.chains; ++i) {
    Point& point = next.chains[i].point = density().at(density().to_sampler(places.col(i)));
    // Rounding may have put a draw that lay on an edge beyond it.
    if (std::isinf(point.log_density))
      point = density().at(density().to_sampler(finite_draws(density(), draws, 1)));
    log_step_size += std::log(
        first_step_size(*workers_.front()->trajectory, point, next.geometry.mass, bits.fork(i)));
  }
  for (Chain& chain : next.chains)
    chain.tuner = StepSizeTuner::starting_at(std::exp(log_step_size / settings_.chains));
}

void Sampler::begin_window(SamplerState& next, int window) const {
  next.stage = Stage::Warmup;
  next.window = window;
  next.length = window_length(window, next.warmup);
  next.thinning = std::max<std::int64_t>(ceil_div(next.length, window_capacity()), 1);
}

void Sampler::end_window() {
  SamplerState next = settled();
  const auto fell_short = [&](const Chain& chain) { return chain.iterations < state_.length; };
  if (std::ranges::any_of(state_.chains, fell_short)) {
    next.stage = Stage::Abandoned;
  } else if (state_.window + 1 == warmup_windows) {
    begin_sampling(next);
  } else {
    // The first window starts from the guide, whose draws may lie far from the posterior's.
    const Matrix draws = kept_matrix(state_.window == 0 ? kept() / 2 : 0);
    if (draws.cols() >= fewest_to_adapt) {
      Matrix places(size(), settings_.chains);
      for (Index i = 0; i < settings_.chains; ++i)
        places.col(i) = density().to_model(state_.chains[i].point.position);
      adapt(next, draws, places);
    }
    begin_window(next, state_.window + 1);
  }
  commit(std::move(next));
}

void Sampler::begin_sampling(SamplerState& next) {
  double log_step_size = 0;
  for (const Chain& chain : next.chains) log_step_size += chain.tuner.log_average;
  for (Chain& chain : next.chains)
    chain.tuner = StepSizeTuner::starting_at(std::exp(log_step_size / settings_.chains));
  density().set(Messages::none(size()));
  next.pivots = find_pivots(density(), kept_matrix());

  next.stage = Stage::Sampling;
  next.thinning = 1;
  next.aligned = 0;
  // An early review spares a long run that would only be done again.
  next.length = capacity() >= 400 ? ceil_div(capacity(), std::int64_t{4}) : capacity();
}

void Sampler::review() {
  align();
  const auto decision_from = [&](const ChainDiagnostics& diagnostics) {
    return decide({.diagnostics = diagnostics,
                   .unknowns = size(),
                   .iterations = state_.length,
                   .iterations_when_full = capacity() * state_.thinning,
                   .room = capacity() * settings_.chains,
                   .must_fill = settings_.draws.has_value(),
                   .may_thin = !settings_.draws || commitment_ == Commitment::Optional,
                   .may_keep_more = capacity() < most_capacity(),
                   .is_mixture = std::ranges::any_of(model_.prior->sites(), sums_over_components),
                   .divergent_attempts = state_.divergent_attempts,
                   .unmixed_attempts = state_.unmixed_attempts,
                   .total_work = state_.work + recent_work(),
                   .warmup_work = state_.warmup_work,
                   .sampling_work = recent_work()});
  };
  // A few elements of each latent often show that the run is not over, at far less cost than all.
  constexpr std::int64_t few_elements = 64;
  const ChainDiagnostics glance = check_draws(few_elements);
  if (std::ranges::max(model_.coordinates.segments, {}, &Segment::size).size <= few_elements)
    diagnostics_ = glance;
  Decision decision = decision_from(glance);
  if (decision.move == Decision::Move::Finish) decision = decision_from(diagnostics());
  if (decision.move == Decision::Move::Finish) {
    state_.stage = Stage::Finished;
    return;
  }

  diagnostics_.reset();
  if (decision.move == Decision::Move::GoOn || decision.move == Decision::Move::KeepMore) {
    if (decision.move == Decision::Move::GoOn && decision.iterations > capacity() * state_.thinning)
      thin();
    const std::int64_t draws = decision.iterations / state_.thinning;
    if (draws * settings_.chains > store_->rows()) move_store(draws * settings_.chains, stored());
    state_.length = draws * state_.thinning;
    return;
  }
  SamplerState next = settled();
  next.warmup_work = 0;
  if (decision.move == Decision::Move::TakeSmallerSteps) {
    ++next.divergent_attempts;
  } else {
    ++next.unmixed_attempts;
    if (!settings_.warmup) next.warmup *= 2;
  }
  begin_window(next, 2);
  commit(std::move(next));
}

}  // namespace ppl::mcmc
