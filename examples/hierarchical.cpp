// A regression whose slope varies between groups. Each group has few rows, so the model does better
// by pooling them than least squares does on each alone.
#include <cstdint>
#include <iostream>
#include <ppl/ppl.hpp>

#include "truth.hpp"

using namespace ppl;

int main() {
  constexpr std::int64_t groups = 60;
  constexpr std::int64_t rows = 300;
  constexpr double true_mean = 2;
  constexpr double true_spread = 0.5;
  constexpr double true_noise = 1;
  const Tensor true_slope = draw("slope", Normal(true_mean, true_spread), {groups});
  const Tensor group_of = eval(cast(arange(rows) / (rows / groups), DType::Int64));
  const Tensor x = draw("x", Normal(0, 1), {rows});
  const Tensor y = draw("y", Normal(take(true_slope, group_of) * x, true_noise), {rows});

  const auto model = [&] {
    const Plate group("group", groups);
    const Plate row("row", rows);
    const Tensor centre = sample("mean", Normal(0, 5));
    const Tensor spread = sample("spread", HalfNormal(1));
    const Tensor noise = sample("noise", HalfNormal(2));
    const Tensor slope = sample("slope", Normal(centre, spread), {group});
    observe("y", Normal(take(slope, group_of) * x, noise), y, {row});
  };

  // Non-centring ties the slopes to their mean and spread, which a mean-field guide cannot follow.
  constexpr std::int64_t steps = 3000;
  SVI svi(reparam(model, {"slope"}), FullRank{},
          Optimizer(Adam{.learning_rate = 0.02}, cosine_decay(steps)),
          {.elbo = {.particles = 4, .path_derivative = true}});
  svi.run(steps);

  const Posterior posterior = svi.posterior();
  for (const char* site : {"mean", "spread", "noise"})
    std::cout << site << ": " << posterior.mean(site) << " +- " << posterior.sd(site) << '\n';

  Checks checks;
  // Each range is about three sds of the exact posterior.
  checks.expect("error of the mean", posterior.mean("mean") - true_mean, -0.3, 0.3);
  checks.expect("error of the spread", posterior.mean("spread") - true_spread, -0.27, 0.27);
  checks.expect("error of the noise", posterior.mean("noise") - true_noise, -0.14, 0.14);

  const Tensor alone = segment_sum(x * y, group_of, groups) / segment_sum(x * x, group_of, groups);
  checks.expect("error of the slopes, over that of least squares",
                rms(posterior.mean("slope") - true_slope) / rms(alone - true_slope), 0, 0.85);

  const Tensor band = svi.predictive({.draws = 1000}).quantiles("y", {0.05, 0.95});
  const Tensor fresh = draw("fresh y", Normal(take(true_slope, group_of) * x, true_noise), {rows});
  checks.expect("share of fresh data in the 90% predictive band",
                mean(logical_and(take(band, 0) < fresh, fresh < take(band, 1))), 0.84, 0.96);
  return checks.exit_code();
}
