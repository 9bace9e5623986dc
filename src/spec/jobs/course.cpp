#include "spec/jobs/course.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ppl::spec {
namespace {

constexpr std::int64_t default_epochs = 100;
// Without minibatches an epoch is one step, and a hundred would get nowhere.
constexpr std::int64_t least_default_steps = 2000;
constexpr double default_rate = 0.05;

}  // namespace

Schedule::Schedule(const FitSettings& settings, std::int64_t steps_per_epoch)
    : steps(std::max(default_epochs * steps_per_epoch, least_default_steps)),
      first_rate(default_rate),
      decays(true) {
  *this = amended(settings, steps_per_epoch);
}

Schedule Schedule::amended(const FitSettings& settings, std::int64_t steps_per_epoch) const {
  Schedule result = *this;
  if (settings.steps) result.steps = *settings.steps;
  if (settings.epochs) result.steps = *settings.epochs * steps_per_epoch;
  if (settings.learning_rate) {
    result.first_rate = *settings.learning_rate;
    result.decays = false;
  }
  return result;
}

double Schedule::rate_at(std::int64_t step) const {
  if (!decays) return first_rate;
  // Half of 1 + cos(2a), in the form that stays above zero to the last step.
  const double angle =
      std::numbers::pi / 2 * static_cast<double>(step) / static_cast<double>(steps);
  return first_rate * std::cos(angle) * std::cos(angle);
}

void Course::end_attempt(double elbo) {
  if (attempt == std::ssize(elbos)) elbos.emplace_back();
  elbos.at(attempt) = elbo;
  if (std::isnan(elbo)) {
    if (best == attempt) best.reset();
  } else if (!best || elbo > elbos[*best]) {
    best = attempt;
  }
}

double Course::step_ms() const {
  return 1000 * step_seconds / static_cast<double>(std::max<std::int64_t>(timed_steps, 1));
}

}  // namespace ppl::spec
