// A search for other modes than the one that the guide has found. Chains that all start in one mode
// would agree with each other, however much of the posterior lay elsewhere.
#pragma once

#include "inference/mcmc/chain_density.hpp"

namespace ppl::mcmc {

struct Modes {
  /// Columns in the model's coordinates, from the heaviest down, and the logarithms of their
  /// masses. There are none unless a valley parts the guide's mode from another.
  Matrix peaks{};
  Vector masses{};
  /// The guide's own mode.
  Vector home{};
  /// Whether some mode was left out for being a copy of another, with latents swapped or negated.
  bool has_copies = false;
};

/// Climbs from the guide's `draws` and from so many random `starts`. `density` must have no
/// messages, which would break the symmetry between copies.
Modes find_modes(ChainDensity& density, const Matrix& draws, int starts, RandomBits bits);

/// A Metropolis move by the difference between two random `peaks`, here in the sampler's
/// coordinates. It gives each mode its share of a chain. `proposal` is room to work in.
void jump_between(const Matrix& peaks, ChainDensity& density, Point& point, Point& proposal,
                  RandomBits& bits);

}  // namespace ppl::mcmc
