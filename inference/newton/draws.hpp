// The draws from the guide at which gradients and curvature are taken. They come in antithetic
// pairs, so a normal posterior is fitted without noise. So, nearly, is a product of two latents,
// where the residuals times one factor's draw would otherwise swamp the gradient of the other.
//
// The border is drawn with independent elements, and nothing responds to it. What that leaves out
// shifts the other parameters by the border's share of all unknowns, which is small in any model
// that comes here, and `linear_response.hpp` restores it at the end.
#pragma once

#include <array>

#include "inference/newton/controls.hpp"
#include "inference/newton/problem.hpp"

namespace ppl::newton {

class Draws {
 public:
  /// A value for each unknown, on either side of its mean.
  using Pair = std::array<Tensors, 2>;

  Draws(const Problem& problem, ControlPanel& panel);

  /// Whether the shared unknowns are drawn anew for each minibatch. If there are many and each
  /// meets all blocks, that gives many draws for the price of one. Otherwise one pair serves a
  /// whole round.
  bool draws_each_step() const { return draws_each_step_; }
  /// Whether the curvature, which costs far more than the gradient, needs both draws of a pair.
  bool pairs_curvature() const { return pairs_curvature_; }

  /// The assignments that draw the shared unknowns.
  const Tensors& drawing() const { return drawing_; }
  Pair pair() const;

  /// Minus the guide's log density at those draws, with the rows scaled up to all.
  const Tensor& shared_entropy() const { return shared_entropy_; }
  const Tensor& row_entropy() const { return row_entropy_; }

  /// What a checkpoint must hold.
  const Tensors& arrays() const { return arrays_; }

 private:
  Tensor scaled_noise(const Group& group);
  void unpack(const Group& group, const Tensor& offset);

  const Problem* problem_;
  ControlPanel* panel_;
  bool draws_each_step_ = false;
  bool pairs_curvature_ = true;
  Tensors drawing_;
  /// For each unknown, how far the first draw lies from the mean.
  Tensors offsets_;
  Tensor shared_entropy_ = zeros({}, DType::Float64);
  Tensor row_entropy_ = zeros({}, DType::Float64);
  Tensors arrays_;
};

}  // namespace ppl::newton
