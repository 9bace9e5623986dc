// A walk along the profile of the density in each latent with a flat prior. Chains on a ridge that
// never ends can agree with each other, and pass every other check.
#pragma once

#include <optional>

#include "inference/mcmc/chain_density.hpp"

namespace ppl::mcmc {

/// A coordinate that can go to any distance from the guide's `draws`, while the density stays
/// level.
std::optional<Index> level_ridge(ChainDensity& density, const Matrix& draws, int most_walks);

}  // namespace ppl::mcmc
