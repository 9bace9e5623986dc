#include "inference/mcmc/modes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <random>
#include <utility>
#include <vector>

#include "inference/density/climb.hpp"

namespace ppl::mcmc {
namespace {

// In nats.
/// A mode whose mass is this far below the greatest does not matter.
constexpr double most_depth_below = 10;
constexpr double least_valley = 2;
constexpr double same_height = 1e-4;

std::optional<Point> maximum_from(ChainDensity& density, const Vector& start,
                                  const Vector& scales) {
  const auto [point, is_at_maximum] = climb(density.as_function(), start, scales);
  return is_at_maximum ? std::optional(point) : std::nullopt;
}

bool are_parted(ChainDensity& density, const Point& a, const Point& b) {
  return std::ranges::any_of(std::array{0.5, 0.25, 0.75}, [&](double share) {
    return density.at(a.position + share * (b.position - a.position)).log_density <
           std::min(a.log_density, b.log_density) - least_valley;
  });
}

/// By Laplace's approximation without correlations. A low mode may be wide, and hold the most.
double log_mass(ChainDensity& density, const Point& peak, const Vector& scales) {
  double mass = peak.log_density;
  for (Index i = 0; i < scales.size(); ++i) {
    const double step = 1e-3 * scales[i];
    const Point beside = density.at(peak.position + step * Vector::Unit(scales.size(), i));
    const double curvature = (peak.gradient[i] - beside.gradient[i]) / step;
    mass +=
        curvature > 0 && std::isfinite(curvature) ? -std::log(curvature) / 2 : std::log(scales[i]);
  }
  return mass;
}

/// Swapping, negating or rotating several latents keeps their sum of squares. Two modes of just one
/// latent are both part of the answer, however alike.
bool are_copies(ChainDensity& density, const Point& a, const Point& b) {
  if (std::abs(a.log_density - b.log_density) > same_height) return false;
  Eigen::ArrayXd x = density.to_model(a.position);
  Eigen::ArrayXd y = density.to_model(b.position);
  const SampledModel& model = density.model();
  for (const Segment& segment : model.coordinates.segments) {
    // The coordinates of a simplex or a matrix do not follow their elements.
    if (model.prior->at(segment.site).distribution.support().kind != Support::Kind::Reals)
      y.segment(segment.first, segment.size) = x.segment(segment.first, segment.size);
  }
  constexpr double slack = 0.02;
  const Eigen::ArrayXd moves = (x - y).abs();
  const auto has_moved = moves > slack * moves.maxCoeff();
  return has_moved.count() > 1 && std::abs(has_moved.select(x.square() - y.square(), 0).sum()) <
                                      slack * moves.square().sum();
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
    if (!peak) continue;
    const auto is_apart = [&](const Point& known) { return are_parted(density, known, *peak); };
    const auto is_copy = [&](const Point& known) { return are_copies(density, known, *peak); };
    if (!std::ranges::all_of(peaks, is_apart)) continue;
    if (std::ranges::any_of(peaks, is_copy)) {
      modes.has_copies = true;
    } else {
      peaks.push_back(*peak);
    }
  }
  if (peaks.size() == 1) return modes;

  std::multimap<double, Vector, std::greater<>> by_mass;
  for (const Point& peak : peaks)
    by_mass.emplace(log_mass(density, peak, scales), density.to_model(peak.position));
  by_mass.erase(by_mass.upper_bound(by_mass.begin()->first - most_depth_below), by_mass.end());
  if (by_mass.size() == 1 && by_mass.begin()->second == modes.home) return modes;
  modes.peaks.resize(density.size(), std::ssize(by_mass));
  modes.masses.resize(std::ssize(by_mass));
  for (Index i = 0; const auto& [mass, peak] : by_mass) {
    modes.peaks.col(i) = peak;
    modes.masses[i++] = mass;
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
