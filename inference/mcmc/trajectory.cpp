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

}  // namespace

Trajectory::Trajectory(GradientFunction density, Index size)
    : density_(std::move(density)),
      pool_(pooled_states, State{{Vector(size), Vector(size)}, Vector(size)}),
      free_(pooled_states),
      earliest_{nullptr, Vector(size), Vector(size)},
      latest_(earliest_) {}

std::int64_t Trajectory::bytes(Index size) {
  return (3 * pooled_states + 4) * size * std::int64_t{sizeof(double)};
}

Trajectory::State* Trajectory::take_state() {
  State* state = free_.back();
  free_.pop_back();
  return state;
}

void Trajectory::release(const Tree& part, const Tree& whole) {
  if (!whole.holds(part.first)) free_.push_back(part.first);
  if (!whole.holds(part.last) && part.last != part.first) free_.push_back(part.last);
  if (!whole.holds(part.sample) && part.sample != part.first && part.sample != part.last)
    free_.push_back(part.sample);
}

void Trajectory::add_scaled(Vector& out, const Vector& x, double factor, const Vector& y) const {
  vectors_.add_scaled(out.data(), x.data(), factor, y.data(), out.size());
}

bool Trajectory::turns(const State* first, const State* last) const {
  const auto [at_first, at_last] =
      vectors_.span_dots(first->position.data(), last->position.data(),
                         {first->momentum.data(), last->momentum.data()}, first->position.size());
  return at_first < 0 || at_last < 0;
}

// The velocity is updated as the momentum is, so the mass matrix is applied once in a step.
std::optional<Trajectory::Tree> Trajectory::leapfrog(bool forwards) {
  auto& [from, velocity, acceleration] = forwards ? latest_ : earliest_;
  const double step = forwards ? dynamics_->step_size : -dynamics_->step_size;
  State* to = take_state();
  add_scaled(velocity, velocity, step / 2, acceleration);
  add_scaled(to->position, from->position, step, velocity);
  to->log_density = density_(to->position, to->gradient);
  ++statistics_.leapfrogs;
  if (!std::isfinite(to->log_density)) {
    // A step of ordinary speed over an edge of the support is just refused, and is no divergence.
    const double kinetic = (from->momentum + step / 2 * from->gradient).dot(velocity) / 2;
    if (!(kinetic - from->log_density - start_energy_ < most_energy_error))
      statistics_.divergences = 1;
    return std::nullopt;
  }
  add_scaled(to->momentum, from->momentum, step / 2, from->gradient);
  add_scaled(to->momentum, to->momentum, step / 2, to->gradient);
  dynamics_->mass.divide(to->gradient, acceleration);
  add_scaled(velocity, velocity, step / 2, acceleration);
  to->energy =
      vectors_.dot(to->momentum.data(), velocity.data(), velocity.size()) / 2 - to->log_density;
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
  const std::optional<Tree> next = build(depth - 1, forwards);
  if (!next || !join(*tree, *next, forwards, /*favours_next=*/false)) return std::nullopt;
  return tree;
}

bool Trajectory::join(Tree& tree, const Tree& next, bool forwards, bool favours_next) {
  const Tree old = tree;
  // The weights are relative to the heavier of the two.
  const double lighter = std::exp(-std::abs(next.log_weight - old.log_weight));
  const double of_next = next.log_weight > old.log_weight ? 1 : lighter;
  if (bits_->uniform() * (favours_next ? 1 : 1 + lighter) < of_next) tree.sample = next.sample;
  tree.log_weight = std::max(old.log_weight, next.log_weight) + std::log1p(lighter);

  const Tree& early = forwards ? old : next;
  const Tree& late = forwards ? next : old;
  tree.first = early.first;
  tree.last = late.last;
  release(old, tree);
  release(next, tree);
  // A trajectory that has come full circle passes the first test, but not the two across the seam.
  return !turns(early.first, late.last) &&
         (early.first == early.last ||
          !(turns(early.first, late.first) || turns(early.last, late.last)));
}

DrawStatistics Trajectory::transition(Point& point, const Dynamics& dynamics, RandomBits& bits) {
  dynamics_ = &dynamics;
  bits_ = &bits;
  statistics_ = {.step_size = dynamics.step_size};

  free_.clear();
  for (State& state : pool_) free_.push_back(&state);
  State* start = latest_.state = take_state();
  static_cast<Point&>(*start) = point;
  dynamics.mass.draw_momentum(bits, start->momentum);
  dynamics.mass.divide(start->momentum, latest_.velocity);
  dynamics.mass.divide(start->gradient, latest_.acceleration);
  earliest_ = latest_;
  start_energy_ = start->energy = start->momentum.dot(latest_.velocity) / 2 - start->log_density;

  Tree tree{start, start, start};
  for (int depth = 0; depth < dynamics.most_depth; ++depth) {
    const bool forwards = bits.coin();
    const std::optional<Tree> next = build(depth, forwards);
    if (!next) break;
    ++statistics_.depth;
    if (!join(tree, *next, forwards, /*favours_next=*/true)) break;
  }

  point = static_cast<const Point&>(*tree.sample);
  statistics_.log_density = point.log_density;
  statistics_.energy = tree.sample->energy;
  statistics_.acceptance /= statistics_.leapfrogs;
  return statistics_;
}

}  // namespace ppl::mcmc
