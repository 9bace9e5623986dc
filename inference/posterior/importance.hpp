// Importance sampling of the posterior from a normal guide, to find how far off the guide is.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "inference/automatic/host_guide.hpp"
#include "inference/density/batched_density.hpp"

namespace ppl {

struct ImportanceCheck {
  /// Of the ratios at the guide's own draws.
  double pareto_k = 0;
  /// For each coordinate, as in `Diagnostics::Correction`. Empty if the weights are too uneven.
  Vector shifts{};
  Vector factors{};
};

/// Takes `count` draws of the guide, and as many of wider copies of it. Nothing if the density is
/// not finite at one of the guide's own.
std::optional<ImportanceCheck> importance_check(HostGuide guide, const BatchedDensity& density,
                                                Index count, std::uint64_t seed);

/// The shape of a generalised Pareto distribution fitted to the largest ratios, as in
/// Pareto-smoothed importance sampling. It is 0 if the logarithms are too alike to have a tail.
double pareto_shape(std::vector<double> log_ratios);

}  // namespace ppl
