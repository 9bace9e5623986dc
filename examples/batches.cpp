// A negative-binomial factor model of sparse gene counts from two laboratory batches. A covariate
// takes up the batch effect, which leaves the factors to the biology.
#include <cstdint>
#include <iostream>
#include <ppl/ppl.hpp>

#include "profiles.hpp"
#include "truth.hpp"

using namespace ppl;

int main() {
  constexpr std::int64_t cells = 2000;
  constexpr std::int64_t genes = 150;
  constexpr std::int64_t components = 3;
  const Tensor batch_of = draw("batch", Bernoulli(0.5), {cells, 1}) - 0.5;
  const Tensor true_baseline = draw("baseline", Normal(-0.7, 0.7), {genes});
  const Tensor true_shift = draw("shift", Normal(0, 0.7), {genes});
  const Tensor true_concentration = draw("concentration", LogNormal(0.5, 0.5), {genes});
  const Tensor true_biology = eval(matmul(draw("z", Normal(0, 1), {cells, components}),
                                          draw("A", Normal(0, 0.4), {components, genes})));
  const Distribution truth =
      NegativeBinomial(Mean{exp(true_baseline + batch_of * true_shift + true_biology)},
                       Concentration{true_concentration});
  const Data counts = sparse("counts", draw("counts", truth, {cells, genes}));
  std::cout << counts.info().nonzeros << " of " << cells * genes << " counts are not zero\n";

  const auto model = [&] {
    const Plate cell("cell", cells, {.batch = 100});
    const Plate gene("gene", genes);
    const Plate component("component", components);
    const Tensor baseline = sample("baseline", Normal(0, 2), {gene});
    const Tensor shift = sample("shift", Normal(0, 1), {gene});
    const Tensor concentration = sample("concentration", LogNormal(0, 1), {gene});
    const Tensor A = sample("A", Normal(0, 0.5), {component, gene});
    const Tensor z = sample("z", Normal(0, 1), {cell, component});
    const Tensor rate = exp(baseline + cell.take(batch_of) * shift + matmul(z, A));
    observe("counts", NegativeBinomial(Mean{rate}, Concentration{concentration}), cell.take(counts),
            {cell, gene});
  };

  // A gene's latents trade off against each other, so each gene gets a covariance of its own.
  constexpr std::int64_t steps = 1500;
  SVI svi(model, Blocks{{"gene"}},
          Optimizer(Adam{.learning_rate = 0.03}, warm_up(100, cosine_decay(steps - 100)))
              .with("z.*", Adam{.learning_rate = 0.15}),
          {.elbo = {.closed_form_kl = true}});
  svi.run(steps);

  Checks checks;
  const Posterior posterior = svi.posterior();
  // The factors can be rotated at no cost, so only their product has a truth to compare with.
  const Tensor biology = matmul(posterior.mean("z"), posterior.mean("A"));
  checks.expect("correlation with the truth: the factors' product",
                correlation(biology, true_biology), 0.9, 1);
  checks.expect("  the batch effects", correlation(posterior.mean("shift"), true_shift), 0.97, 1);
  checks.expect("  the log concentrations",
                correlation(log(posterior.mean("concentration")), log(true_concentration)), 0.8, 1);

  // WAIC estimates the log likelihood of new counts, which cannot beat that under the truth.
  const auto [log_mean, variance] = svi.predictive({.draws = 50}).pointwise_fit("counts");
  checks.expect("WAIC for each count, less the true log likelihood",
                mean(log_mean - variance) - mean(truth.log_prob(counts.tensor())), -0.03, 0);
  return checks.exit_code();
}
