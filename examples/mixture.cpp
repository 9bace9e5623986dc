// A mixture of three Gaussians in the plane. Each point's assignment is summed out exactly during
// the fit, and its posterior is read afterwards.
#include <cstdint>
#include <iostream>
#include <ppl/ppl.hpp>

#include "truth.hpp"

using namespace ppl;

int main() {
  constexpr std::int64_t points = 2000;
  constexpr std::int64_t components = 3;
  const Tensor true_weights = tensor({0.5, 0.3, 0.2});
  const Tensor true_centres = tensor({-2, 0, 2, 1, 0, -3}, {components, 2});
  constexpr double true_width = 0.9;
  const Tensor true_assignment = draw("assignment", Categorical(true_weights), {points});
  const Tensor x = draw("x", Normal(take(true_centres, true_assignment), true_width), {points, 2});

  const auto model = [&] {
    const Plate component("component", components);
    const Plate coordinate("coordinate", 2);
    const Plate point("point", points, {.batch = 250});
    const Tensor weights = sample("weights", Dirichlet(ones({components})), {component});
    const Tensor centres = sample("centres", Normal(0, 3), {component, coordinate});
    const Tensor width = sample("width", LogNormal(0, 1));
    const Tensor assignment = sample("assignment", Categorical(weights), {point});
    observe("x", Normal(take(centres, assignment), width), point.take(x), {point, coordinate});
  };

  // Centres that start on points of the data start apart, and each near something to explain.
  constexpr std::int64_t steps = 2000;
  SVI svi(model, MeanField{}, Optimizer(Adam{.learning_rate = 0.05}, cosine_decay(steps)),
          {.elbo = {.enumerate = true},
           .start = {.values = {{"centres", slice(x, 0, 0, components)}}}});
  svi.run(steps);

  const Posterior posterior = svi.posterior();
  const Tensor order = nearest_rows(true_centres, posterior.mean("centres"));
  const Tensor centres = take(posterior.mean("centres"), order);
  const Tensor weights = take(posterior.mean("weights"), order);
  const Tensor chances = take(posterior.probabilities("assignment"), order, /*axis=*/1);
  std::cout << "centres " << centres << "\nweights " << weights << '\n';

  Checks checks;
  checks.expect("largest error of a centre", max(abs(centres - true_centres)), 0, 0.2);
  checks.expect("largest error of a weight", max(abs(weights - true_weights)), 0, 0.04);
  checks.expect("error of the width", posterior.mean("width") - true_width, -0.05, 0.05);

  // The components overlap, so some points must be misplaced. The posterior should know how many.
  const Tensor right = mean(equal(argmax(chances, 1), true_assignment));
  checks.expect("share of points assigned rightly", right, 0.95, 1);
  checks.expect("that, less the share that the posterior expects", right - mean(max(chances, 1)),
                -0.015, 0.015);
  return checks.exit_code();
}
