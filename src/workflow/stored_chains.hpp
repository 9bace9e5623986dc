// The sampler in a checkpoint: its draws, and the state from which its chains go on.
#pragma once

#include <optional>

#include "data/draw_store.hpp"
#include "io/hdf5/hdf5.hpp"
#include "ppl/chains.hpp"
#include "ppl/svi.hpp"

namespace ppl {

namespace mcmc {
class SampledFit;
}

void store_chains(const io::hdf5::Group& group, const mcmc::SampledFit& fit);

/// The draws of the posterior, or nothing if the chains were still warming up.
std::optional<StoredDraws> load_draws(const io::hdf5::Group& group);
/// What the chains were asked for.
NutsOptions load_options(const io::hdf5::Group& group);
/// Returns false, and changes nothing, if the state is from another version of the sampler.
bool load_chains(const io::hdf5::Group& group, mcmc::SampledFit& fit, SVI& guide);

}  // namespace ppl
