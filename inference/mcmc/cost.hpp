// What sampling costs, and what it may cost. All is counted in operations and never timed, so a
// seed gives the same decisions on any machine. A billion of them take one or two seconds on one
// core.
#pragma once

#include <cstdint>

#include "compile/compile.hpp"

namespace ppl::mcmc {

/// Work that nobody waits for, and so is spent on a more precise answer.
inline constexpr double cheap_work = 1.5e9;
/// The most that a fit spends on sampling, unless it is told a length.
inline constexpr double most_work = 45e9;

/// One run of a program.
double work_of(const ProgramGraph& program);

/// The sampler's choices that follow from the size of a model and the work of its gradient.
struct SamplingCost {
  /// One step of the dynamics, with a mass matrix of that rank.
  double leapfrog(std::int64_t rank) const;
  /// The highest rank that costs little beside the gradient.
  std::int64_t most_rank() const;
  /// The draws that the geometry is fitted to.
  std::int64_t adaptation_draws() const;
  /// The starts of the search for other modes.
  int mode_searches() const;
  /// The coordinates in which to look for an endless ridge.
  int ridge_walks() const;
  /// Iterations of each chain.
  std::int64_t warmup(int chains) const;
  /// Of the shortest run that could pass the checks, if the posterior is of ordinary difficulty.
  double least_run() const;
  bool is_affordable() const { return least_run() <= 0.75 * most_work; }

  std::int64_t unknowns = 0;
  double gradient = 0;
};

/// A lower bound that needs no graph, for a model that scores so many `elements`.
SamplingCost least_cost(std::int64_t unknowns, double elements);

}  // namespace ppl::mcmc
