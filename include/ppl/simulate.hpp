// Drawing from a model's prior, a minibatch at a time.
//
//   simulate(model, {.seed = 1}, [&](const Draw& draw) { save(draw.site.name, draw.values); });
#pragma once

#include <functional>

#include "ppl/model.hpp"
#include "ppl/predictive.hpp"

namespace ppl {

/// Draws every latent and observation once, and hands each to `receive`; params keep their starting
/// values. Data that the model reads still serve as covariates, but observed values are drawn anew.
/// `fixed` gives latents values instead, as in `Condition`. Draws do not depend on batch sizes.
void simulate(const Model& model, const FitOptions& options,
              const std::function<void(const Draw&)>& receive, const NamedTensors& fixed = {});

}  // namespace ppl
