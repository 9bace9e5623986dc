// Finds the current at which a spiking neuron fires at a target rate: once by minimising the
// squared error, and once as the posterior given a noisy count.
#include <cmath>
#include <cstdio>
#include <ppl/ppl.hpp>

#include "deep/neuron.hpp"

using namespace ppl;

namespace {

constexpr std::int64_t steps = 20'000;
constexpr double seconds = steps * deep::neuron_step_seconds;
constexpr double target_hertz = 80;

Tensor hertz(const Tensor& current) { return deep::count_spikes(current, steps) / seconds; }

/// The potential takes tau log(I / (I - 1)) to climb from 0 to 1.
double exact_current(double rate) {
  return 1 / (1 - std::exp(-1 / (rate * deep::neuron_time_constant)));
}

void settle(Trainer& fit) {
  for (const double rate : {0.05, 0.01, 0.002}) {
    fit.set_learning_rate(rate);
    fit.run(100);
  }
}

}  // namespace

int main() {
  const double exact = exact_current(target_hertz);
  std::printf("%.0f Hz needs a current of %.4f\n", target_hertz, exact);

  Trainer trainer([] { return square(hertz(param("current", 1.5)) - target_hertz); });
  settle(trainer);
  const Tensor found = trainer.parameter("current");
  std::printf("least squares: %.4f, which gives %.1f Hz, in %s\n", item(found), item(hertz(found)),
              format_bytes(trainer.memory().planned_bytes()).c_str());

  const auto model = [] {
    const Tensor current = sample("current", Normal(2, 0.5));
    observe("rate", Normal(hertz(current), 1), target_hertz);
  };
  SVI svi(model, MeanField{}, Adam{});
  settle(svi);
  const double mean = item(svi.posterior().mean("current"));
  const double sd = item(svi.posterior().sd("current"));
  std::printf("posterior: %.4f +- %.4f, where 1 Hz is worth %.4f\n", mean, sd,
              exact_current(target_hertz + 1) - exact);

  const auto is_near = [](double a, double b) { return std::abs(a / b - 1) < 0.02; };
  return is_near(item(found), exact) && is_near(item(hertz(found)), target_hertz) &&
                 is_near(mean, exact) && sd < 0.05
             ? 0
             : 1;
}
