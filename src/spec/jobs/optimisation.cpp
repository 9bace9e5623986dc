#include "spec/jobs/optimisation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ppl/log.hpp"
#include "spec/jobs/compile.hpp"

namespace ppl::spec {
namespace {

/// Checkpoints come less often than asked, if they would take more than this share of the time.
constexpr double most_share_saving = 0.03;

double in_seconds(std::chrono::duration<double> time) { return time.count(); }

/// Each draw is a pass over all the data. Large data have a steady ELBO and need few; small data
/// have a noisy one and can afford many.
int elbo_draws(const SVI& svi, int least) {
  constexpr std::int64_t elements_to_visit = 1'000'000;
  std::int64_t elements = 1;
  for (const SiteInfo& site : svi.sites()) elements += element_count(site.shape);
  return static_cast<int>(std::clamp<std::int64_t>(elements_to_visit / elements, least, 1000));
}

/// Any question to the posterior brings it up to date.
void find_curvature(SVI& svi) {
  const auto latent = std::ranges::find(svi.sites(), Site::Kind::Latent, &SiteInfo::kind);
  if (latent != svi.sites().end()) svi.posterior().is_exact(latent->name);
}

}  // namespace

Optimisation::Optimisation(const FitProblem& problem, const FitFolder& folder, Monitor& monitor)
    : problem_(&problem), settings_(&problem.spec.fit), folder_(&folder), monitor_(&monitor) {
  if (const std::optional<std::filesystem::path>& resumed = folder.resumed()) {
    resume(*resumed);
  } else {
    course_.schedule = Schedule(*settings_);
    switch_to(0);
    course_.schedule.set_length(*settings_, svi().steps_per_epoch());
  }
}

void Optimisation::resume(const std::filesystem::path& folder) {
  const Checkpoint checkpoint(folder);
  const auto refuse = [&](const std::string& cause) {
    throw Error(fmt::format("cannot resume from {}: {}", checkpoint.root().location(), cause));
  };
  if (const auto change = difference(checkpoint.identity(), problem_->identity)) {
    refuse(*change + ". Undo that, or start afresh with --force or another --out");
  }
  course_ = checkpoint.course();
  Schedule& schedule = course_.schedule;
  if (settings_->learning_rate) {
    if (!schedule.learning_rate) refuse("it chose its own learning rate, and cannot take one now");
    schedule.learning_rate = settings_->learning_rate;
  }
  switch_to(course_.attempt);
  checkpoint.restore(svi());
  saved_in_ = folder;
  // A fit that was cut short goes on to its verdict.
  if (schedule.is_judged && schedule.steps == svi().steps()) schedule.steps.reset();
  schedule.set_length(*settings_, svi().steps_per_epoch());
  if (schedule.steps && svi().steps() > *schedule.steps) {
    refuse(fmt::format("it has taken {} steps, and only {} are asked for in all", svi().steps(),
                       *schedule.steps));
  }
  monitor_->note(fmt::format("resuming after step {}", svi().steps()));
}

void Optimisation::switch_to(int attempt) {
  svi_.reset();
  svi_ = compile_fit(problem_->spec, problem_->inputs, course_.schedule.fitting(), attempt);
  course_.attempt = attempt;
}

SVI& Optimisation::svi() {
  if (!svi_) throw Error("the fit could not be compiled, and has no state");
  return *svi_;
}

const Course& Optimisation::course() {
  for (const std::string& warning : monitor_->warnings()) {
    if (std::ranges::count(course_.warnings, warning) == 0) course_.warnings.push_back(warning);
  }
  return course_;
}

Ending Optimisation::run() {
  Ending ending = run_attempt();
  while (ending.status != Status::Interrupted && std::ssize(course_.elbos) < settings_->restarts) {
    if (course_.best == course_.attempt) save();
    switch_to(static_cast<int>(course_.elbos.size()));
    course_.history = {};
    ending = run_attempt();
  }
  if (ending.status != Status::Interrupted) {
    if (!course_.best) return ending;
    const int best = *course_.best;
    if (best != course_.attempt) {
      switch_to(best);
      Checkpoint(saved_in_).restore(svi(), best);
      course_.history = course_.best_history;
    }
    ending = ending_with(course_.elbos[best]);
    if (ending.verdict.state == Verdict::State::GaveUp)
      warn("the fit has not converged: " + ending.verdict.reason);
    save();
  }
  // Only after a first checkpoint, so that a failure to find the curvature does not cost the steps.
  if (settings_->guide == "laplace") {
    find_curvature(svi());
    save();
  }
  return ending;
}

Ending Optimisation::run_attempt() {
  try {
    if (!take_steps()) {
      save();
      return {Status::Interrupted, final_elbo(/*least_draws=*/1), "", svi().verdict()};
    }
    const double elbo = final_elbo(/*least_draws=*/4);
    course_.end_attempt(elbo);
    return ending_with(elbo);
  } catch (const DivergenceError& error) {
    course_.end_attempt(std::nan(""));
    if (settings_->restarts > 1) {
      warn(fmt::format("fit {} of {} diverged: {}", course_.attempt + 1, settings_->restarts,
                       error.what()));
    }
    return {Status::Diverged, std::nan(""), error.what(), svi().verdict()};
  }
}

Ending Optimisation::ending_with(double elbo) {
  const Verdict verdict = svi().verdict();
  return {verdict.converged() ? Status::Converged : Status::StepLimit, elbo, "", verdict};
}

bool Optimisation::take_steps() {
  SVI& fit = svi();
  const Schedule& schedule = course_.schedule;
  fit.expect_steps(schedule.steps.value_or(0));
  while (schedule.has_steps_left(fit)) {
    if (monitor_->interrupted()) return false;
    const Clock::time_point start = Clock::now();
    // The loss costs nothing to read on the CPU, but would stall a GPU.
    const bool waits = fit.device() == "cpu" || fit.steps() + 1 == schedule.steps;
    const std::optional<double> loss = waits ? fit.step() : fit.start_step();
    const Clock::time_point end = Clock::now();
    ++course_.timed_steps;
    course_.step_seconds += in_seconds(end - start);
    if (!loss) continue;
    course_.history.add(fit.steps(), -*loss);
    monitor_->after_step(
        {fit.steps(), schedule.steps.value_or(0), -*loss, course_.attempt, settings_->restarts});
    save_when_due(end);
  }
  return true;
}

double Optimisation::final_elbo(int least_draws) {
  monitor_->note("computing the ELBO of all the data");
  const double elbo = svi().elbo(settings_->guide == "map" ? 1 : elbo_draws(svi(), least_draws));
  if (std::isfinite(elbo)) return elbo;
  throw DivergenceError(
      fmt::format("the ELBO of all the data is not finite; check that scales and rates stay "
                  "positive and cannot overflow{}",
                  course_.schedule.learning_rate ? ", or lower the learning rate" : ""));
}

void Optimisation::save() {
  const Clock::time_point start = Clock::now();
  write_checkpoint(folder_->work(), *problem_, course(), svi(), saved_in_);
  saved_in_ = folder_->work();
  saved_at_ = Clock::now();
  save_seconds_ = in_seconds(saved_at_ - start);
  monitor_->note(fmt::format("saved a checkpoint after step {}", svi().steps()));
}

void Optimisation::save_when_due(Clock::time_point now) {
  const double interval = std::max(settings_->checkpoint_every, save_seconds_ / most_share_saving);
  if (in_seconds(now - saved_at_) < interval) return;
  try {
    save();
  } catch (const FitError&) {
    throw;
  } catch (const Error& error) {
    // A disk that is full now may have room by the end.
    warn(fmt::format("the fit goes on without a new checkpoint: {}", error.what()));
    saved_at_ = Clock::now();
  }
}

}  // namespace ppl::spec
