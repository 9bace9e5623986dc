#include "inference/density/improper.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ppl {
namespace {

/// For each coordinate, a move of one standard deviation in which the others follow to their
/// conditional means.
Matrix profile_directions(const Matrix& metric) {
  return product(metric, metric.rowwise().normalized().transpose());
}

/// Where a walk ends, if it has found nothing.
double farthest(double position, double scale) { return 1e4 * std::max(scale, std::abs(position)); }

/// Doubles the coordinate's distance again and again, and lets the others climb after each move.
bool stays_level(const DensityAt& at, const DensityPoint& home, Vector scales, Index i,
                 double side) {
  constexpr double most_fall = 1;
  constexpr double level = 0.01;
  const double end = farthest(home.position[i], scales[i]);
  DensityPoint here = home;
  double change = HUGE_VAL;
  double distance = std::exchange(scales[i], 0);
  while (2 * distance < end) {
    distance *= 2;
    here.position[i] = home.position[i] + side * distance;
    const DensityPoint next = climb(at, here.position, scales).point;
    if (!(next.log_density > home.log_density - most_fall)) return false;
    change = next.log_density - std::exchange(here, next).log_density;
  }
  return std::abs(change) < level;
}

/// Moves the coordinate alone, to where the density has fallen and then twice falls no further. A
/// tail that falls more slowly than 1 / distance has no finite mass.
bool reaches_plateau(const DensityAt& at, const DensityPoint& start, double scale,
                     FlatCoordinate flat, double side) {
  constexpr double least_power = 0.3;
  // A logarithm needs short strides, since little lies between its plateau and overflow.
  constexpr double reach_of_logarithm = 32;
  const Index i = flat.position;
  Vector position = start.position;
  bool has_fallen = false;
  bool was_level = false;
  double distance = 3 * scale;
  while (scale > 0 && distance < farthest(start.position[i], scale)) {
    distance *= distance < reach_of_logarithm ? 1.5 : 8;
    position[i] = start.position[i] + side * distance;
    const DensityPoint here = at(position);
    if (!std::isfinite(here.log_density)) return false;
    const double slope = side * here.gradient[i];
    // Where the density of a positive latent is level, that of its logarithm has a slope of 1.
    const bool is_level = std::abs(slope) * distance < least_power ||
                          (flat.is_constrained && std::abs(slope - 1) < least_power);
    has_fallen |= here.log_density < start.log_density - 1;
    if (std::exchange(was_level, has_fallen && is_level) && is_level) return true;
  }
  return false;
}

}  // namespace

std::optional<Index> endless_ridge(const Matrix& metric, const BatchedDensity& density,
                                   const Coordinates& coordinates) {
  const double longest = density.rounds_to_float32() ? 1e6 : 1e10;
  // Each coordinate's marginal standard deviation, over its conditional one.
  const Vector lengths =
      metric.rowwise().norm().cwiseProduct(inverse(metric).colwise().norm().transpose());
  for (Index i = 0; i < lengths.size(); ++i) {
    if (coordinates.segment_at(i).is_posterior && lengths[i] > longest) return i;
  }
  return std::nullopt;
}

std::optional<Index> level_direction(const Matrix& metric, const BatchedDensity& density,
                                     const Vector& centre, const Coordinates& coordinates) {
  constexpr double far = 30;
  const double here = density(centre).values[0];
  const Matrix directions = profile_directions(metric);
  for (const double sds : {far, -far}) {
    const Vector there = density((sds * directions).colwise() + centre).values;
    for (Index i = 0; i < there.size(); ++i) {
      if (coordinates.segment_at(i).is_posterior && std::isfinite(there[i]) &&
          there[i] > here - 0.1)
        return i;
    }
  }
  return std::nullopt;
}

std::vector<FlatCoordinate> flat_coordinates(const Coordinates& coordinates, const Trace& prior,
                                             int most) {
  std::vector<FlatCoordinate> flat;
  for (Index i = 0; i < most; ++i) {
    for (const Segment& segment : coordinates.segments) {
      const Distribution& own = prior.at(segment.site).distribution;
      if (own.traits().improper && i < segment.size && std::ssize(flat) < most)
        flat.push_back({segment.first + i, !own.support().is_unconstrained()});
    }
  }
  return flat;
}

std::optional<Index> endless_walk(const DensityAt& at, const Vector& start, const Vector& scales,
                                  const std::vector<FlatCoordinate>& flat) {
  if (flat.empty()) return std::nullopt;
  const DensityPoint typical = at(start);
  // A hierarchy's density can rise for ever with its scale, where there is no mass. Flat scales are
  // then held, or every other latent would look free.
  Vector freedom = scales;
  Climb mode = climb(at, start, freedom);
  if (!mode.is_at_maximum) {
    for (const FlatCoordinate& each : flat) freedom[each.position] *= each.is_constrained ? 0 : 1;
    mode = climb(at, start, freedom);
  }
  for (const FlatCoordinate& each : flat) {
    const Index i = each.position;
    for (const double side : {1.0, -1.0}) {
      if ((freedom[i] > 0 && stays_level(at, mode.point, freedom, i, side)) ||
          reaches_plateau(at, typical, scales[i], each, side))
        return i;
    }
  }
  return std::nullopt;
}

}  // namespace ppl
