// A model as the sampler sees it: graphs of one vector, over whole plates and in float64.
//
// There are two systems of coordinates. The model's are its latents on the unconstrained scale, in
// which draws are stored. The sampler's differ where a latent's prior depends on other latents, as
// in a hierarchy. Such a latent is standardised by the product of that prior and a Gaussian message
// from the rest of the model (Kleppe 2019). So each element is non-centred where its prior is the
// narrower, and centred where its data are, and no funnel is left at either end.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "compile/compile.hpp"
#include "inference/density/coordinates.hpp"
#include "inference/guides/unconstrained.hpp"
#include "ppl/fit_options.hpp"

namespace ppl::mcmc {

/// The longest vectors that are sent a joint message.
inline constexpr std::int64_t most_joint = 8;

struct SampledModel {
  /// Throws `Error` if the model has no real latent, or its density is random.
  SampledModel(const Model& model, FitOptions options);

  std::shared_ptr<const Trace> prior;
  /// One latent for each segment.
  std::vector<UnconstrainedLatent> latents;
  Coordinates coordinates;
  /// The segments whose coordinates differ between the two systems.
  std::vector<Segment> noncentred;
  /// Those of them that read joint messages, with the length of their vectors.
  std::vector<std::pair<Segment, std::int64_t>> joint;

  // The inputs of the programs. All but the params are vectors over the coordinates, and the joint
  // precisions have a row of `most_joint` for each.
  Tensor point;
  Tensor nudge;
  GaussianMessage message;
  /// The model's params and states, which are held at the values that a fit gave them.
  NamedTensors held;

  /// The log density at a point in the sampler's coordinates, and its gradient.
  ProgramGraph gradient;
  // These three are empty if no segment is non-centred.
  ProgramGraph to_model;
  ProgramGraph to_sampler;
  /// The gradient in each non-centred latent of all terms but its own prior, after that latent has
  /// been moved by `nudge` in the model's coordinates.
  ProgramGraph likelihood_gradient;
};

}  // namespace ppl::mcmc
