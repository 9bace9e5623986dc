// Normal approximations to the likelihood of each non-centred latent, fitted to a window of draws.
#pragma once

#include "inference/mcmc/chain_density.hpp"

namespace ppl::mcmc {

/// Each column of `draws` is in the model's coordinates.
Messages fit_messages(ChainDensity& density, const Matrix& draws, RandomBits bits);

}  // namespace ppl::mcmc
