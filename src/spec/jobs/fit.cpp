#include "spec/jobs/fit.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numbers>
#include <ostream>

#include "io/atomic_file.hpp"
#include "spec/jobs/json.hpp"
#include "spec/jobs/results.hpp"
#include "spec/translate.hpp"

namespace ppl::spec {
namespace {

constexpr std::int64_t default_epochs = 100;
// Without minibatches an epoch is one step, and a hundred would get nowhere.
constexpr std::int64_t least_default_steps = 2000;
constexpr double default_rate = 0.05;

/// Each draw is a pass over all the data. Large data have a steady ELBO and need few; small data
/// have a noisy one and can afford many.
int elbo_draws(const SVI& svi) {
  constexpr std::int64_t elements_to_visit = 1'000'000;
  std::int64_t elements = 1;
  for (const SiteInfo& site : svi.sites()) elements += element_count(site.shape);
  return static_cast<int>(std::clamp<std::int64_t>(elements_to_visit / elements, 4, 1000));
}

void take_steps(SVI& svi, Monitor& monitor, FitRecord& record) {
  using Clock = std::chrono::steady_clock;
  const Schedule& schedule = record.schedule;
  const Clock::time_point start = Clock::now();
  while (record.steps < schedule.steps) {
    if (monitor.interrupted()) {
      record.status = Status::Interrupted;
      return;
    }
    svi.set_learning_rate(schedule.rate_at(record.steps));
    // The loss costs nothing to read on the CPU, but would stall a GPU.
    const bool waits = svi.device() == "cpu" || record.steps + 1 == schedule.steps;
    const std::optional<double> loss = waits ? svi.step() : svi.start_step();
    ++record.steps;
    const std::chrono::duration<double, std::milli> elapsed = Clock::now() - start;
    record.step_ms = elapsed.count() / static_cast<double>(record.steps);
    if (loss) monitor.after_step({.step = record.steps, .steps = schedule.steps, .elbo = -*loss});
  }
}

FitRecord optimise(SVI& svi, const FitSettings& settings, Monitor& monitor) {
  FitRecord record{.schedule = Schedule(settings, svi.steps_per_epoch()), .elbo = std::nan("")};
  try {
    take_steps(svi, monitor, record);
    record.elbo = svi.elbo(settings.guide == "map" ? 1 : elbo_draws(svi));
    if (!std::isfinite(record.elbo)) {
      throw DivergenceError(
          "the ELBO is not finite; check that scales and rates stay positive, or lower the "
          "learning rate");
    }
  } catch (const DivergenceError& error) {
    record.status = Status::Diverged;
    record.failure = error.what();
  }
  const MemoryReport memory = svi.memory();
  record.planned_bytes = memory.planned_bytes();
  record.allocated_bytes = svi.allocated_bytes();
  record.data_bytes = memory.data;
  record.context_bytes = memory.context;
  record.library_bytes = memory.library;
  record.device = svi.device();
  return record;
}

Guide guide_for(const FitSettings& settings) {
  if (settings.guide == "map") return MAP{};
  if (settings.guide == "low-rank") return LowRank{};
  if (settings.guide == "full-rank") return FullRank{};
  if (settings.guide == "laplace") return LaplaceApproximation{};
  return Blocks{settings.blocks};
}

}  // namespace

Schedule::Schedule(const FitSettings& settings, std::int64_t steps_per_epoch)
    : steps(std::max(default_epochs * steps_per_epoch, least_default_steps)),
      first_rate(settings.learning_rate.value_or(default_rate)),
      decays(!settings.learning_rate) {
  if (settings.steps) steps = *settings.steps;
  if (settings.epochs) steps = *settings.epochs * steps_per_epoch;
}

double Schedule::rate_at(std::int64_t step) const {
  if (!decays) return first_rate;
  // Half of 1 + cos(2a), in the form that stays above zero to the last step.
  const double angle =
      std::numbers::pi / 2 * static_cast<double>(step) / static_cast<double>(steps);
  return first_rate * std::cos(angle) * std::cos(angle);
}

SVI compile_fit(const Spec& spec, const Inputs& inputs) {
  const FitSettings& settings = spec.fit;
  check_storable_names(spec, inputs);
  SVI svi{translate(spec.statements, inputs),
          guide_for(settings),
          Adam{},
          {.seed = settings.seed,
           .threads = settings.threads,
           .precision = settings.precision,
           .device = settings.device,
           .memory = settings.memory,
           .elbo = {.particles = settings.particles, .enumerate = true}}};
  const auto is_fitted = [](const SiteInfo& site) {
    return site.kind == Site::Kind::Latent || site.kind == Site::Kind::Param;
  };
  if (std::ranges::none_of(svi.sites(), is_fitted)) {
    throw Error(spec.source->name + ": the model has no latent or param, so nothing to fit");
  }
  return svi;
}

FitRecord fit(const Spec& spec, const Destination& destination, Monitor& monitor) {
  const OutputFolder folder(destination, {"run.json", "summary.csv", "moments.h5"});
  const Inputs inputs = open_inputs(spec);
  SVI svi = compile_fit(spec, inputs);
  monitor.begin();
  FitRecord record = optimise(svi, spec.fit, monitor);

  folder.clear();
  if (record.status != Status::Diverged) {
    const Estimates estimates(svi, inputs, spec.fit);
    write_moments(folder / "moments.h5", estimates);
    write_summary(folder / "summary.csv", estimates);
  }
  // Last, so that it vouches for the other files and its peak includes writing them.
  record.peak_rss_bytes = peak_resident_bytes();
  record.warnings = monitor.warnings();
  io::write_file(folder / "run.json", [&](std::ostream& out) { out << to_json(record, spec); });

  if (record.status == Status::Diverged) throw DivergenceError(record.failure);
  return record;
}

}  // namespace ppl::spec
