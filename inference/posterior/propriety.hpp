// Whether a posterior with flat priors is proper, at any size and under any automatic guide. The
// density is probed round the guide's mean, in a subspace: each element of the smallest latents
// with a flat prior, and the common level of every other latent.
#pragma once

#include <optional>
#include <string>

namespace ppl {

class FitEngine;

/// A latent along which the density does not fall off.
std::optional<std::string> improper_latent(FitEngine& fit);

}  // namespace ppl
