// Signs of an improper posterior. Each test looks for a direction in which the density does not
// fall off, and gives a coordinate that takes part in that direction.
#pragma once

#include <optional>
#include <vector>

#include "inference/density/batched_density.hpp"
#include "inference/density/climb.hpp"
#include "inference/density/coordinates.hpp"

namespace ppl {

/// Finds a ridge so long beside its width that only rounding can have given it any curvature.
std::optional<Index> endless_ridge(const Matrix& metric, const BatchedDensity& density,
                                   const Coordinates& coordinates);

/// Finds a direction in which the density is no lower thirty standard deviations from `centre`.
std::optional<Index> level_direction(const Matrix& metric, const BatchedDensity& density,
                                     const Vector& centre, const Coordinates& coordinates);

/// A coordinate of a latent with a flat prior.
struct FlatCoordinate {
  Index position = 0;
  /// Whether the latent is bounded, so that the coordinate may be its logarithm.
  bool is_constrained = false;
};

/// At most `most` of them. Each latent's first element comes before any second one.
std::vector<FlatCoordinate> flat_coordinates(const Coordinates& coordinates, const Trace& prior,
                                             int most);

/// Walks each of `flat` away from `start`, a typical point, in units of `scales`. Finds a level
/// ridge through the mode, which may be curved as that of a product is, or a plateau at any depth
/// below the mode, as Student's t has in its degrees of freedom.
std::optional<Index> endless_walk(const DensityAt& at, const Vector& start, const Vector& scales,
                                  const std::vector<FlatCoordinate>& flat);

}  // namespace ppl
