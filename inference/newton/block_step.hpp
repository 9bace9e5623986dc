// One natural-gradient step for some groups, as a graph: the variational online Newton method of
// Khan and Rue (2023), on blocks. The guide's precision follows the expected Hessian, and its mean
// takes a Newton step with that.
#pragma once

#include <map>

#include "inference/curvature/hessian.hpp"
#include "inference/newton/controls.hpp"
#include "inference/newton/problem.hpp"

namespace ppl::newton {

/// The full step of a group is `own`, less `response` times the steps of its parent and the border.
struct Direction {
  Tensor own;
  /// [slot, the slots of the parent and then of the border, block...], or undefined.
  Tensor response{};
};

using Directions = std::map<int, Direction>;

struct BlockStep {
  /// By group.
  Directions directions;
  /// The curvature within each block, before any guard.
  std::map<int, Tensor> blocks;
  /// The assignments to the guide's scales and regressions.
  Tensors reshaping;
  /// What eliminating the groups adds to the border's matrix and, in a last column, to its force.
  Tensor schur_complement;
  /// The nats that a full step would gain on a quadratic.
  Tensor gain = zeros({}, DType::Float64);
  /// The longest move, in units, before the radius cuts it.
  Tensor longest = zeros({}, DType::Float64);
  /// The elements without curvature, among those that ought to have some wherever they are.
  Tensor flat = zeros({}, DType::Float64);
  /// The sum over groups of their share of elements whose variance would double, or whose step is
  /// longer than its unit.
  Tensor cramped = zeros({}, DType::Float64);
};

/// The second derivative between a scale and what it scales follows their residual. Far from the
/// optimum, or at a single draw, it makes the Hessian indefinite, and Fisher scoring leaves it out.
/// So the couplings of constrained unknowns count only as far as they have been averaged.
curvature::Derivatives with_damped_couplings(const Problem& problem, const ControlPanel& panel,
                                             curvature::Derivatives derivatives);

BlockStep block_step(const Problem& problem, const ControlPanel& panel,
                     const std::vector<int>& groups, const curvature::Derivatives& derivatives,
                     bool is_bordered);

/// For each unknown of those groups, the move that the controls ask for. Without `moves_own` it is
/// only the response to the border.
Tensors moves_of(const Problem& problem, const ControlPanel& panel, const Directions& directions,
                 bool moves_own = true);

/// `x`, or `otherwise` where that is not finite.
Tensor finite_or(const Tensor& x, const Tensor& otherwise);

}  // namespace ppl::newton
