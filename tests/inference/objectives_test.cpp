// Particles, enumeration, a score function, a full-rank guide and a prediction on each device.
#include <cmath>

#include "tests/inference/exact.hpp"

namespace ppl::test {
namespace {

using namespace exact;

TEST_CASE("one fit draws, sums out and scores its latents, and predicts from them") {
  const auto model = [] {
    const Plate row("row", 2);
    sample("b", Normal(sample("a", Normal(1, 1)), 1));
    observe("signal", Normal(2 * sample("coin", Bernoulli(0.3)), 1), 1.5);
    const Tensor z = sample("z", Categorical(tensor({0.3, 0.7})), {row});
    observe("y", Normal(take(tensor({-1, 2}), z), 1), tensor({0, 3}), {row});
  };
  const auto coin = [] { sample("coin", Bernoulli(Logits{param("logit", 0.0)})); };
  SVI svi(model, PerSite{{{{"coin"}, coin}}, FullRank{.initial_scale = 1}},
          Optimizer(Adam{.learning_rate = 0.1}, cosine_decay(400)),
          fit_on_device({.elbo = {.particles = 8, .path_derivative = true, .enumerate = true}}));
  const double loss = svi.run(400);

  // Only the exact posterior gives the evidence in every draw.
  const double heads = 0.3 * normal(1.5, 2, 1);
  const double tails = 0.7 * normal(1.5, 0, 1);
  check_close(-loss, std::log(heads + tails) - 3.9791585, 1e-3);
  check_close(item(svi.parameter("logit")), std::log(heads / tails), 1e-2);

  const double first = 0.3 * normal(0, -1, 1) / (0.3 * normal(0, -1, 1) + 0.7 * normal(0, 2, 1));
  const Numbers predicted = to_vector(svi.predictive({.draws = 400}).moments("y").mean);
  check_close(predicted, {2 - 3 * first, 2}, 0.25);
}

}  // namespace
}  // namespace ppl::test
