// How a fit's automatic guide lies over the model's coordinates, for the methods that work on the
// host: which normals it is made of, and the density that it approximates.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "inference/density/batched_density.hpp"
#include "inference/density/coordinates.hpp"
#include "inference/guides/structure.hpp"

namespace ppl {

class FitEngine;

/// Positions in the vector of coordinates.
using Positions = std::vector<std::int64_t>;

/// A part of the guide that is one normal over each of `groups`. The groups are of one size, and
/// independent of each other.
struct NormalPart {
  GuideStructure::Part::Kind kind = GuideStructure::Part::Kind::Independent;
  std::vector<Positions> groups{};
  /// The rank of a low-rank part, and otherwise 0.
  std::int64_t rank = 0;
};

struct GuideLayout {
  Coordinates coordinates;
  std::vector<NormalPart> normals{};
  /// Whether some latent is fitted as a point, with no normal over it.
  bool has_point_latents = false;
};

/// Nothing if there are more than `most_unknowns`, if any belongs to a subsampled plate, or if the
/// guide is not made of the automatic guides alone.
std::optional<GuideLayout> guide_layout(FitEngine& fit, std::int64_t most_unknowns);

/// The log density of the fit's model, on the fit's machine. Nothing if the density depends on more
/// than the coordinates, or if one point would cost more than `most_elements`.
std::optional<BatchedDensity> density_of(FitEngine& fit, const GuideLayout& layout,
                                         double most_elements, Index most_lanes = 32);
/// The model's log density over offsets from `centres`, whatever a point costs.
std::optional<BatchedDensity> density_of(FitEngine& fit, const Coordinates& coordinates,
                                         const NamedTensors& centres, Index lanes);

}  // namespace ppl
