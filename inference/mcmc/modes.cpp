#include "inference/mcmc/modes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <random>
#include <utility>
#include <vector>

#include "inference/mcmc/climb.hpp"

namespace ppl::mcmc {
namespace {

// In nats.
/// A mode that is lower than the highest by this much holds too little mass to matter.
constexpr double most_depth_below = 10;
constexpr double least_valley = 2;
constexpr double same_height = 1e-4;

std::optional<Point> maximum_from(ChainDensity& density, const Vector& start,
                                  const Vector& scales) {
  const auto [point, is_at_maximum] = climb(density, start, scales);
  return is_at_maximum ? std::optional(point) : std::nullopt;
}

bool are_parted(ChainDensity& density, const Point& a, const Point& b) {
  return std::ranges::any_of(std::array{0.5, 0.25, 0.75}, [&](double share) {
    return density.at(a.position + share * (b.position - a.position)).log_density <
           std::min(a.log_density, b.log_density) - least_valley;
  });
}

/// Each latent starts near the origin, or at `home`, or at its mirror image.
Vector random_start(const Coordinates& coordinates, const Vector& home, RandomBits& bits) {
  std::normal_distribution<double> normal(0, 1.5);
  Vector start = home;
  for (const Segment& segment : coordinates.segments) {
    auto part = start.segment(segment.first, segment.size);
    if (bits.coin()) {
      for (double& element : part) element = normal(bits);
    } else if (bits.coin()) {
      part = -part;
    }
  }
  return start;
}

}  // namespace

Modes find_modes(ChainDensity& density, const Matrix& draws, int starts, RandomBits bits) {
  if (starts == 0) return {};
  const auto [centre, scales] = Spread(density, draws);
  const std::optional<Point> home = maximum_from(density, centre, scales);
  if (!home) return {};

  Modes modes{.home = density.to_model(home->position)};
  std::vector<Point> peaks{*home};
  for (int start = 0; start < starts; ++start) {
    const std::optional<Point> peak = maximum_from(
        density, random_start(density.model().coordinates, home->position, bits), scales);
    if (!peak || peak->log_density < home->log_density - most_depth_below) continue;
    const auto is_apart = [&](const Point& known) { return are_parted(density, known, *peak); };
    const auto is_as_high = [&](const Point& known) {
      return std::abs(known.log_density - peak->log_density) < same_height;
    };
    if (!std::ranges::all_of(peaks, is_apart)) continue;
    if (std::ranges::any_of(peaks, is_as_high)) {
      modes.has_copies = true;
    } else {
      peaks.push_back(*peak);
    }
  }
  if (peaks.size() == 1) return modes;

  std::ranges::stable_sort(peaks, std::greater(), &Point::log_density);
  const double least = peaks.front().log_density - most_depth_below;
  std::erase_if(peaks, [&](const Point& peak) { return peak.log_density < least; });
  modes.peaks.resize(density.size(), std::ssize(peaks));
  modes.heights.resize(std::ssize(peaks));
  for (Index i = 0; i < std::ssize(peaks); ++i) {
    modes.peaks.col(i) = density.to_model(peaks[i].position);
    modes.heights[i] = peaks[i].log_density;
  }
  return modes;
}

void jump_between(const Matrix& peaks, ChainDensity& density, Point& point, Point& proposal,
                  RandomBits& bits) {
  // A pair may be one peak twice. Were every jump taken, a thinned chain could miss them all.
  const auto from = static_cast<Index>(bits() % peaks.cols());
  const auto to = static_cast<Index>(bits() % peaks.cols());
  if (from == to) return;
  proposal.position = point.position + peaks.col(to) - peaks.col(from);
  proposal.log_density = density(proposal.position, proposal.gradient);
  if (proposal.gradient.allFinite() && std::isfinite(proposal.log_density) &&
      std::log(bits.uniform()) < proposal.log_density - point.log_density)
    std::swap(point, proposal);
}

}  // namespace ppl::mcmc
