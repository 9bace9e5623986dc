// The evidence lower bound: draw the latents from the guide, score them under the model, and take
// away their score under the guide.
#pragma once

#include "ppl/guides.hpp"

namespace ppl {

struct Elbo {
  Trace guide;
  Trace model;
  /// From one draw, and scaled from the minibatch to all rows.
  Tensor estimate;
  /// The new value of each state that was set.
  NamedTensors states;
};

/// `prior` is what an automatic guide is built from.
Elbo trace_elbo(const Model& model, const Guide& guide, const Trace& prior);

}  // namespace ppl
