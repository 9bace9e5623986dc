// The log joint density of a model, as a graph of one vector on the unconstrained scale. It needs
// no guide and no fit, and every other form of the density is compiled from it.
#pragma once

#include "inference/density/coordinates.hpp"
#include "ppl/fit_options.hpp"

namespace ppl {

struct LogJoint {
  /// The model's sites at the point.
  Trace sites;
  /// The log density in float64, with all constants and with discrete latents summed out.
  Tensor value;
};

/// Traces `model` with its latents and params taken from `point`. `prior` is the model's starting
/// trace, and `seed` serves any draws of the model's own. If a `Minibatches` handler is active, the
/// value is that of one minibatch, scaled up to all rows.
///
/// For a site among `centres`, the point holds offsets from that value: one for each element, or
/// one for all.
LogJoint log_joint_at(const Tensor& point, const Coordinates& coordinates, const Model& model,
                      const Trace& prior, FitOptions options, Seed seed,
                      const NamedTensors& centres = {});

}  // namespace ppl
