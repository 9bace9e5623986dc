// The posterior of the border with all other unknowns integrated out.
//
// A guide that is fitted by the ELBO is too sure of a shared latent, since it takes the others to
// stay put when that one moves. Linear response (Giordano, Broderick and Jordan 2018) lets them
// follow. Their means follow by the solution of a linear system, which conjugate gradients find
// from Hessian-vector products, with the guide's own covariance as the preconditioner. Their
// variances follow too, and take away the variance of the border's gradient under the guide, as in
// Louis's (1982) identity. Both are exact where the others are normal given the border.
#pragma once

#include <cstdint>
#include <optional>

#include "inference/newton/draws.hpp"

namespace ppl::newton {

class LinearResponse {
 public:
  struct Marginal {
    /// The Newton step for the border, and its standard error from the noise of the draws.
    Vector step;
    Vector error;
    Matrix covariance;
    /// Whether conjugate gradients converged. If not, the covariance is too small, or empty.
    bool is_solved = true;
  };

  LinearResponse(const Problem& problem, ControlPanel& panel, const Draws& draws);

  /// Makes about `passes` over the rows at most, on the draws from `first_draw` on. It leaves the
  /// guide's responses in a state that only the next three functions understand.
  Marginal measure(std::int64_t passes, std::int64_t first_draw, bool with_step);
  /// Moves the border, and all else with it.
  void move(const Vector& step);
  /// Gives the guide that covariance of the border, and the responses to it.
  void correct(const Matrix& covariance);
  /// Takes both away again.
  void uncorrect();
  /// Puts the border alone back where it was before the last move.
  void move_back();

  /// What a checkpoint must hold.
  const Tensor& array() const { return last_move_; }

 private:
  /// How conjugate gradients ended, from best to worst.
  enum class Solution : std::uint8_t { Converged, Inexact, Indefinite };
  enum class Drawn : std::uint8_t { Nothing, Groups, All };

  /// The programs of a pass: for the terms that read no minibatch, and for each minibatch.
  struct Pass {
    JobHandle priors;
    JobHandle rows;
  };

  /// One array for each unknown, over all rows. Those of the border are used only in `product_`.
  using Field = Tensors;

  Field field(const std::string& name);
  /// The guide's, or an array of its own if the guide has none.
  Tensor responses_of(const Group& group);
  void compile_passes(const Draws& draws);
  void compile_algebra();
  /// Leaves its sums in `product_`, and returns the border's part.
  Vector pass(const Pass& jobs);
  /// The Hessian times `direction_` and `border`. A parity of 1 takes the mean over a pair of
  /// draws, and -1 half their difference.
  Vector multiply(const Vector& border, int parity = 1);
  void draw(std::int64_t number, Drawn drawn);
  /// Runs a job with its coefficients, and returns its result summed over ranks.
  Vector run(Job& job, double first = 0, double second = 0);
  /// The inner product of `product_` and `border` with each direction of the basis.
  Vector along_basis(const Vector& border);
  void load(const Vector& weights);
  Solution extend_basis(Index slot, std::int64_t iterations);
  /// Finds how the means follow each element of the border.
  Solution find_basis(std::int64_t number, std::int64_t iterations);
  /// Nothing if the precision is not positive even with the variances held.
  std::optional<Matrix> covariance_along_basis();

  const Problem* problem_;
  ControlPanel* panel_;
  Sparsity whole_;
  /// The border's part of each direction. The parts of the others lie in the guide's responses.
  Matrix basis_;

  Field solution_, residual_, direction_, product_;
  Tensor coefficients_, weights_, mixing_, last_move_;
  Pass hessian_pass_, gradient_pass_;
  JobHandle draw_job_;
  JobHandle curve_job_, advance_job_, turn_job_, project_job_, load_job_, store_job_, mix_job_,
      move_job_;
};

}  // namespace ppl::newton
