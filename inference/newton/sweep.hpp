// The programs of a round: a pass over the rows that steps some of the groups, and the border with
// them. Sweeps take turns, which makes the fit a block Gauss-Seidel method.
//
// The rows of a minibatch are stepped at once, and their blocks are then dropped. The gradient and
// the curvature of shared unknowns are summed over the round, and they are stepped at its end.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "inference/newton/block_step.hpp"
#include "inference/newton/border.hpp"
#include "inference/newton/draws.hpp"
#include "inference/newton/prior_scales.hpp"

namespace ppl::newton {

/// What a round has measured, summed over ranks.
struct Findings {
  /// As in `BlockStep`, with the border.
  double gain = 0;
  double longest = 0;
  double flat = 0;
  double cramped = 0;
  BorderStep border{};
};

class Sweep {
 public:
  /// `groups` are shared ones. With none, the border is eliminated against the rows.
  Sweep(const Problem& problem, ControlPanel& panel, const Draws& draws, std::vector<int> groups,
        bool steps_rows);

  /// Returns the part of the loss that holds for the whole round.
  double begin();
  /// Takes in the selected rows, and returns the rest of the loss.
  double take_rows();
  /// Steps the selected rows, and takes nothing in.
  void settle_rows();
  /// Sets the guide's scales, and finds the direction of the shared unknowns.
  Findings solve(bool holds_border);
  /// The loss of the selected rows after the move that the controls ask for.
  double loss_after_move();
  void move();

  const std::vector<int>& groups() const { return groups_; }
  const Job& job() const { return *rows_job_; }
  /// What a checkpoint must hold.
  Tensors arrays() const;
  /// The running sums of the curvature.
  const curvature::HessianParts& curvature() const { return sums_.hessian; }
  /// By group: the blocks of the last minibatch.
  const std::map<int, Tensor>& row_blocks() const { return row_blocks_; }

 private:
  /// The arrays that ranks must sum.
  Tensors totals() const;
  Tensor keep(const std::string& name, DType dtype, const Shape& shape);
  /// Their expectation under the guide, by the draws.
  curvature::Derivatives derivatives(const Tensor& loss, const std::vector<int>& groups,
                                     bool bordered) const;
  Tensor mean_at(const Tensor& loss, const Draws::Pair& pair) const;
  Tensors summing(const curvature::Derivatives& found);
  Tensors stepping_rows(const Tensor& loss);
  void compile_round();
  void compile_solution();
  void compile_moves();

  const Problem* problem_;
  ControlPanel* panel_;
  const Draws* draws_;
  std::vector<int> groups_;
  bool steps_rows_;
  bool has_border_;
  /// Whether the border is summed along with the rows' steps, and not after them.
  bool borders_rows_;
  std::string name_;

  curvature::Derivatives sums_;
  /// The sums of `BlockStep::gain`, `flat` and `cramped` over the rows.
  Tensor tally_;
  PriorScales scales_;
  /// The Schur complement of the rows: its matrix is a running sum as the curvature is.
  Tensor rows_schur_;
  Directions directions_;
  Directions row_responses_;
  std::map<int, Tensor> row_blocks_;

  JobHandle begin_job_;
  JobHandle rows_job_;
  JobHandle solve_job_;
  JobHandle trial_job_;
  JobHandle move_job_;
};

}  // namespace ppl::newton
