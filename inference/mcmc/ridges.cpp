#include "inference/mcmc/ridges.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "inference/mcmc/climb.hpp"

namespace ppl::mcmc {
namespace {

/// Doubles the coordinate's distance again and again, and lets the others climb after each move.
bool stays_level(ChainDensity& density, const Point& home, Vector scales, Index i, double side) {
  constexpr double farthest = 1e4;
  constexpr double most_fall = 1;
  constexpr double level = 0.01;
  const double end = farthest * std::max(scales[i], std::abs(home.position[i]));
  Point here = home;
  double change = HUGE_VAL;
  double distance = std::exchange(scales[i], 0);
  while (2 * distance < end) {
    distance *= 2;
    here.position[i] = home.position[i] + side * distance;
    const Point next = climb(density, here.position, scales).point;
    if (!(next.log_density > home.log_density - most_fall)) return false;
    change = next.log_density - std::exchange(here, next).log_density;
  }
  return std::abs(change) < level;
}

}  // namespace

std::optional<Index> level_ridge(ChainDensity& density, const Matrix& draws, int most_walks) {
  // Each latent's first element comes before any second one.
  std::vector<Index> flat;
  const SampledModel& model = density.model();
  for (Index i = 0; i < most_walks; ++i) {
    for (const Segment& segment : model.coordinates.segments) {
      const bool is_flat = model.prior->at(segment.site).distribution.traits().improper;
      if (is_flat && i < segment.size && std::ssize(flat) < most_walks)
        flat.push_back(segment.first + i);
    }
  }
  if (flat.empty()) return std::nullopt;

  const Spread spread(density, draws);
  const Point home = climb(density, spread.centre, spread.scales).point;
  for (const Index i : flat) {
    for (const double side : {1.0, -1.0}) {
      if (stays_level(density, home, spread.scales, i, side)) return i;
    }
  }
  return std::nullopt;
}

}  // namespace ppl::mcmc
