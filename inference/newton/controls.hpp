// The numbers that the host hands to the programs of a block Newton fit.
#pragma once

#include <cstdint>

#include "inference/density/matrices.hpp"
#include "inference/engine/program_context.hpp"

namespace ppl {
class FitEngine;
}

namespace ppl::newton {

template <class Real, class Whole, class Reals>
struct ControlsOf {
  /// The share of a full Newton step that is taken, which is also the weight of the newest
  /// curvature in its running average.
  Real rate{};
  /// The longest move of an element, in its `Problem::unit`.
  Real radius{};
  /// Whether the guide keeps its ties where they would reach an exponential.
  Whole ties{};
  /// What the stored curvature is multiplied by as a round begins.
  Real decay{};
  /// The weights of the terms that read the minibatch, and of the others.
  Real row_weight{};
  Real prior_weight{};
  /// The number of the antithetic pair that is drawn.
  Whole draw{};
  /// 1 if the groups are drawn, and 0 if they stay at their means. Then the same for the border.
  Real group_spread{};
  Real border_spread{};
  /// For each slot of the border.
  Reals border_step{};
  Reals border_precision{};
};

using Controls = ControlsOf<double, std::int64_t, Vector>;

/// The variables through which programs see the controls, and the means to run those programs.
class ControlPanel {
 public:
  ControlPanel(FitEngine& fit, std::int64_t border_width);
  ControlPanel(const ControlPanel&) = delete;
  ControlPanel& operator=(const ControlPanel&) = delete;
  /// Gives back the memory of the variables that it has kept.
  ~ControlPanel();

  const ControlsOf<Tensor, Tensor, Tensor>& inputs() const { return inputs_; }
  FitEngine& fit() const { return *fit_; }

  /// A variable that outlives the programs, and starts as zero.
  Tensor keep(std::string name, DType dtype, Shape shape);
  JobHandle add(const ProgramGraph& graph) const;
  /// On the rows that are selected.
  void run(Job& job, std::size_t phases = Machine::all_phases) const;
  /// One of the results of the job that ran last, in row-major order.
  Vector result(const Job& job, std::size_t number) const;
  /// Sets a variable that is kept.
  void write(const Tensor& variable, const Matrix& values) const;
  /// The sum over all ranks.
  double total(double own) const;
  /// The number of ranks that share the fit.
  double ranks() const;

  Controls controls;

 private:
  FitEngine* fit_;
  ControlsOf<Tensor, Tensor, Tensor> inputs_;
  Tensors kept_;
};

Vector vector_of(const Tensor& constant);

}  // namespace ppl::newton
