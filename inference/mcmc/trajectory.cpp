#include "inference/mcmc/trajectory.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ppl::mcmc {
namespace {

/// An error in the energy beyond this many nats is a divergence.
constexpr double most_energy_error = 1000;
/// Each level of the tree holds its two ends and its sample.
constexpr int pooled_states = 3 * deepest_tree + 4;

double log_sum(double a, double b) {
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

}  // namespace

Trajectory::Trajectory(GradientFunction density, Index size)
    : density_(std::move(density)),
      earliest_{nullptr, Vector(size), Vector(size)},
      latest_(earliest_) {
  for (int i = 0; i < pooled_states; ++i)
    pool_.push_back(std::make_shared<State>(State{{Vector(size), Vector(size)}, Vector(size)}));
}

std::int64_t Trajectory::bytes(Index size) {
  return (3 * pooled_states + 4) * size * std::int64_t{sizeof(double)};
}

Trajectory::Held Trajectory::free_state() const {
  return *std::ranges::find_if(pool_, [](const Held& state) { return state.use_count() == 1; });
}

// The velocity is updated as the momentum is, so the mass matrix is applied once in a step.
std::optional<Trajectory::Tree> Trajectory::leapfrog(bool forwards) {
  auto& [from, velocity, acceleration] = forwards ? latest_ : earliest_;
  const double step = forwards ? dynamics_->step_size : -dynamics_->step_size;
  const Held to = free_state();
  velocity += step / 2 * acceleration;
  to->position = from->position + step * velocity;
  to->log_density = density_(to->position, to->gradient);
  ++statistics_.leapfrogs;
  if (!std::isfinite(to->log_density)) {
    // A step of ordinary speed over an edge of the support is just refused, and is no divergence.
    const double kinetic = (from->momentum + step / 2 * from->gradient).dot(velocity) / 2;
    if (!(kinetic - from->log_density - start_energy_ < most_energy_error))
      statistics_.divergences = 1;
    return std::nullopt;
  }
  to->momentum = from->momentum + step / 2 * (from->gradient + to->gradient);
  dynamics_->mass.divide(to->gradient, acceleration);
  velocity += step / 2 * acceleration;
  to->energy = to->momentum.dot(velocity) / 2 - to->log_density;
  from = to;

  const double error = to->energy - start_energy_;
  if (!std::isfinite(error) || error > most_energy_error) {
    statistics_.divergences = 1;
    return std::nullopt;
  }
  statistics_.acceptance += std::min(std::exp(-error), 1.0);
  return Tree{to, to, to, -error};
}

std::optional<Trajectory::Tree> Trajectory::build(int depth, bool forwards) {
  if (depth == 0) return leapfrog(forwards);
  std::optional<Tree> tree = build(depth - 1, forwards);
  if (!tree) return std::nullopt;
  std::optional<Tree> next = build(depth - 1, forwards);
  if (!next || !join(*tree, std::move(*next), forwards, /*favours_next=*/false))
    return std::nullopt;
  return tree;
}

bool Trajectory::join(Tree& tree, Tree next, bool forwards, bool favours_next) {
  const double log_total = log_sum(tree.log_weight, next.log_weight);
  if (bits_->uniform() < std::exp(next.log_weight - (favours_next ? tree.log_weight : log_total)))
    tree.sample = std::move(next.sample);
  tree.log_weight = log_total;

  const auto turns = [](const Held& first, const Held& last) {
    const auto span = last->position - first->position;
    return span.dot(first->momentum) < 0 || span.dot(last->momentum) < 0;
  };
  const Tree& early = forwards ? tree : next;
  const Tree& late = forwards ? next : tree;
  // A trajectory that has come full circle passes the first test, but not the two across the seam.
  const bool has_turned = turns(early.first, late.last) ||
                          (early.first != early.last &&
                           (turns(early.first, late.first) || turns(early.last, late.last)));
  (forwards ? tree.last : tree.first) = std::move(forwards ? next.last : next.first);
  return !has_turned;
}

DrawStatistics Trajectory::transition(Point& point, const Dynamics& dynamics, RandomBits& bits) {
  dynamics_ = &dynamics;
  bits_ = &bits;
  statistics_ = {.step_size = dynamics.step_size};

  const Held start = latest_.state = free_state();
  static_cast<Point&>(*start) = point;
  dynamics.mass.draw_momentum(bits, start->momentum);
  dynamics.mass.divide(start->momentum, latest_.velocity);
  dynamics.mass.divide(start->gradient, latest_.acceleration);
  earliest_ = latest_;
  start_energy_ = start->energy = start->momentum.dot(latest_.velocity) / 2 - start->log_density;

  Tree tree{start, start, start};
  for (int depth = 0; depth < dynamics.most_depth; ++depth) {
    const bool forwards = bits.coin();
    std::optional<Tree> next = build(depth, forwards);
    if (!next) break;
    ++statistics_.depth;
    if (!join(tree, std::move(*next), forwards, /*favours_next=*/true)) break;
  }

  point = static_cast<const Point&>(*tree.sample);
  statistics_.log_density = point.log_density;
  statistics_.energy = tree.sample->energy;
  statistics_.acceptance /= statistics_.leapfrogs;
  return statistics_;
}

}  // namespace ppl::mcmc
