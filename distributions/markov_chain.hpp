// The sampler's coordinates for a latent that is a linear Markov chain, such as a random walk.
#pragma once

#include "ppl/distribution.hpp"

namespace ppl {

/// Along `axis`, x[t] is Normal(slope[t] x[t - 1] + intercept[t], scale[t]). All have x's shape,
/// and the first slope is 0.
struct LinearChain {
  Tensor slope;
  Tensor intercept;
  Tensor scale;
  int axis = 0;
};

/// From standard normals to the product of the chain and `message`, by backward filtering and
/// forward sampling.
Transform onto_product(const LinearChain& chain, const GaussianMessage& message);

}  // namespace ppl
