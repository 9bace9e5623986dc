// One transition of the No-U-Turn Sampler (Hoffman and Gelman 2014), with the multinomial choice of
// the next draw of Betancourt (2017). It knows the model only as a function.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "cpu/vectors.hpp"
#include "data/draw_store.hpp"
#include "inference/density/climb.hpp"
#include "inference/mcmc/mass_matrix.hpp"

namespace ppl::mcmc {

/// Returns the log density at a position, and fills in its gradient.
using GradientFunction = std::function<double(const Vector& position, Vector& gradient)>;

using Point = DensityPoint;

struct Dynamics {
  const MassMatrix& mass;
  double step_size = 0;
  int most_depth = 0;
};

inline constexpr int deepest_tree = 10;

/// It holds all the memory that a transition needs.
class Trajectory {
 public:
  Trajectory(GradientFunction density, Index size);
  static std::int64_t bytes(Index size);

  /// Moves `point` to the chain's next draw. If the density throws, the point stays as it was.
  DrawStatistics transition(Point& point, const Dynamics& dynamics, RandomBits& bits);

 private:
  struct State : Point {
    Vector momentum{};
    double energy = 0;
  };

  /// An end of the trajectory, with its momentum and its gradient divided by the mass.
  struct Frontier {
    State* state = nullptr;
    Vector velocity;
    Vector acceleration;
  };

  /// A run of states, in the order of time.
  struct Tree {
    bool holds(const State* state) const {
      return state == first || state == last || state == sample;
    }

    State* first = nullptr;
    State* last = nullptr;
    State* sample = nullptr;
    /// The logarithm of the sum of the states' densities, over that of the starting state.
    double log_weight = 0;
  };

  State* take_state();
  /// Frees the states that `part` holds and `whole` does not.
  void release(const Tree& part, const Tree& whole);
  /// `out` = `x` + `factor` `y`
  void add_scaled(Vector& out, const Vector& x, double factor, const Vector& y) const;
  bool turns(const State* first, const State* last) const;
  /// These two give nothing if the trajectory diverges or turns back.
  std::optional<Tree> leapfrog(bool forwards);
  std::optional<Tree> build(int depth, bool forwards);
  /// Adds `next` at one end of `tree`. Returns false if the whole then makes a U-turn.
  bool join(Tree& tree, const Tree& next, bool forwards, bool favours_next);

  GradientFunction density_;
  cpu::VectorKernels vectors_ = cpu::vector_kernels();
  std::vector<State> pool_;
  /// The states of the pool that no tree holds.
  std::vector<State*> free_;
  Frontier earliest_, latest_;

  // Of the transition under way.
  const Dynamics* dynamics_ = nullptr;
  RandomBits* bits_ = nullptr;
  double start_energy_ = 0;
  DrawStatistics statistics_;
};

}  // namespace ppl::mcmc
