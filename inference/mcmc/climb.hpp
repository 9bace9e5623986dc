// Climbing the density by L-BFGS, in the sampler's coordinates.
#pragma once

#include "inference/mcmc/chain_density.hpp"

namespace ppl::mcmc {

/// The mean and the standard deviations of some draws, in the sampler's coordinates.
struct Spread {
  Spread(ChainDensity& density, Matrix draws);

  Vector centre;
  Vector scales;
};

struct Climb {
  Point point;
  bool is_at_maximum = false;
};

/// It moves in units of `scales`, so a coordinate whose scale is 0 stays where it is.
Climb climb(ChainDensity& density, const Vector& start, const Vector& scales);

}  // namespace ppl::mcmc
