// The method. Its programs are in response_programs.cpp.
#include "inference/newton/linear_response.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/engine/engine.hpp"
#include "inference/newton/constants.hpp"

namespace ppl::newton {

Vector LinearResponse::run(Job& job, double first, double second) {
  panel_->write(coefficients_, Eigen::Vector2d(first, second));
  panel_->run(job);
  if (job.graph.results.empty()) return {};
  Vector result = panel_->result(job, 0);
  if (Ranks* ranks = panel_->fit().ranks()) ranks->sum(span_of(result));
  return result;
}

void LinearResponse::draw(std::int64_t number, Drawn drawn) {
  Controls& controls = panel_->controls;
  controls.draw = number;
  controls.group_spread = drawn != Drawn::Nothing ? 1 : 0;
  controls.border_spread = drawn == Drawn::All ? 1 : 0;
  panel_->run(*draw_job_);
}

Vector LinearResponse::pass(const Pass& jobs) {
  FitEngine& fit = panel_->fit();
  panel_->controls.prior_weight = 1 / panel_->ranks();
  panel_->run(*jobs.priors);
  const auto add = [&](double share) {
    if (fit.heartbeat) fit.heartbeat();
    panel_->controls.row_weight = share;
    panel_->run(*jobs.rows);
  };
  for_each_minibatch(fit.minibatches(), add, RowScope::OwnRank);
  for (std::size_t unknown = 0; unknown < product_.size() && fit.ranks() != nullptr; ++unknown) {
    if (!problem_->locations[unknown]->plate)
      fit.machine().sum_over(*fit.ranks(), product_[unknown]);
  }
  Vector border(basis_.rows());
  for (const int member : whole_.border.members)
    border.segment(whole_.first_slot(member, whole_.border), product_[member].size()) =
        vector_of(fit.machine().read(product_[member]));
  return border;
}

Vector LinearResponse::multiply(const Vector& border, int parity) {
  panel_->controls.border_step = border;
  panel_->write(coefficients_, Eigen::Vector2d(parity, 0));
  return pass(hessian_pass_);
}

Vector LinearResponse::along_basis(const Vector& border) {
  return run(*project_job_) + inner_products(basis_, border);
}

void LinearResponse::load(const Vector& weights) {
  panel_->write(weights_, weights);
  run(*load_job_);
}

// Each direction is made conjugate to those before it, so that a ridge within the border, such as
// that of an intercept and a year, is never the small difference of two large numbers.
LinearResponse::Solution LinearResponse::extend_basis(Index slot, std::int64_t iterations) {
  const Vector none = Vector::Zero(basis_.rows());
  Vector border = Vector::Unit(basis_.rows(), slot);
  load(none);
  Vector pushed = multiply(border);
  double energy = border.dot(pushed);
  if (slot > 0) {
    const Vector overlap = -along_basis(pushed);
    border += product(basis_, overlap);
    load(overlap);
    pushed = multiply(border);
    energy = border.dot(pushed) + run(*curve_job_)[0];
  }

  const double least_energy = least_pivot_share * std::abs(energy) + tiny_precision;
  double residual = run(*advance_job_, 0, 1)[0];
  const auto is_solved = [&] {
    return residual <= response_tolerance * std::max(std::abs(energy), least_energy);
  };
  // At the means, a shared scale lacks the curvature that it has from the variances.
  const double floor = panel_->controls.group_spread > 0 ? -least_energy : -HUGE_VAL;
  if (!(energy > floor)) return Solution::Indefinite;
  for (double before = HUGE_VAL; iterations-- > 0 && !is_solved();) {
    run(*turn_job_, 1, residual / before);
    multiply(none);
    const double length = residual / run(*curve_job_)[0];
    energy -= length * residual;
    if (!(length > 0 && energy > floor)) return Solution::Indefinite;
    before = std::exchange(residual, run(*advance_job_, 1, length)[0]);
  }
  const double scale = 1 / std::sqrt(std::max(std::abs(energy), least_energy));
  basis_.col(slot) = scale * border;
  panel_->write(weights_, scale * Vector::Unit(basis_.rows(), slot));
  run(*store_job_);
  return is_solved() ? Solution::Converged : Solution::Inexact;
}

// Where a block is far from normal, its Hessian at one pair of draws can be indefinite although the
// expected one is not. The Hessian at the means then stands in. The error of a direction enters the
// precision along it only squared.
LinearResponse::Solution LinearResponse::find_basis(std::int64_t number, std::int64_t iterations) {
  for (const Drawn drawn : {Drawn::Groups, Drawn::Nothing}) {
    uncorrect();
    basis_.setZero();
    draw(number, drawn);
    Solution worst = drawn == Drawn::Groups ? Solution::Converged : Solution::Inexact;
    for (Index slot = 0; slot < basis_.rows() && worst != Solution::Indefinite; ++slot)
      worst = std::max(worst, extend_basis(slot, iterations));
    if (worst != Solution::Indefinite) return worst;
  }
  return Solution::Indefinite;
}

std::optional<Matrix> LinearResponse::covariance_along_basis() {
  const Index width = basis_.rows();
  Matrix held(width, width);
  Matrix lost = Matrix::Zero(width, width);
  for (Index slot = 0; slot < width; ++slot) {
    load(Vector::Unit(width, slot));
    held.col(slot) = along_basis(multiply(basis_.col(slot)));
    if (whole_.groups.empty()) continue;
    multiply(basis_.col(slot), -1);
    run(*advance_job_, 0, -1);
    run(*turn_job_, 1, 0);
    lost.col(slot) = along_basis(multiply(Vector::Zero(width), -1)) / 2;
  }
  const std::optional<Matrix> root = cholesky((held + held.transpose()) / 2);
  if (!root || !held.allFinite() || !lost.allFinite()) return std::nullopt;
  const Matrix whiten = inverse(*root);
  const auto [shares, axes] =
      spectrum(product(product(whiten, (lost + lost.transpose()) / 2), whiten.transpose()));
  // The share of the precision that is left when the variances follow is in (0, 1], but for noise.
  const Vector left = (1 - shares.array()).abs().max(least_response_precision).min(1);
  const Matrix factor =
      product(whiten.transpose(), axes) * left.cwiseSqrt().cwiseInverse().asDiagonal();
  return product(factor, factor.transpose());
}

LinearResponse::Marginal LinearResponse::measure(std::int64_t passes, std::int64_t first_draw,
                                                 bool with_step) {
  const Index width = basis_.rows();
  const Solution solution = find_basis(
      first_draw, std::clamp<std::int64_t>(passes / (2 * width), 2, most_response_iterations));
  if (solution == Solution::Indefinite) return {.is_solved = false};
  draw(first_draw, Drawn::Groups);
  const std::optional<Matrix> covariance = covariance_along_basis();
  if (!covariance) return {.is_solved = false};
  Marginal found{.is_solved = solution == Solution::Converged};
  const Matrix spread = product(basis_, *covariance);
  found.covariance = product(spread, basis_.transpose());
  if (!with_step || !found.is_solved) return found;

  // Draws are added until the step is known well, or is plainly a long one.
  const Vector sd = found.covariance.diagonal().cwiseSqrt();
  Vector sum = Vector::Zero(width);
  Vector squares = sum;
  for (std::int64_t count = 1;; ++count) {
    draw(first_draw + count, Drawn::All);
    const Vector step = -product(spread, along_basis(pass(gradient_pass_)));
    sum += step;
    squares += step.cwiseAbs2();
    const auto n = static_cast<double>(count);
    found.step = sum / n;
    found.error =
        ((squares / n - found.step.cwiseAbs2()).cwiseMax(0) / std::max(n - 1, 1.0)).cwiseSqrt();
    const double enough =
        std::max(border_tolerance / 2, found.step.cwiseQuotient(sd).cwiseAbs().maxCoeff() / 5);
    if (count >= fewest_border_draws &&
        (count >= passes / 2 || !(found.error.cwiseQuotient(sd).maxCoeff() > enough)))
      return found;
  }
}

void LinearResponse::move(const Vector& step) {
  load(product(inverse(basis_), step));
  panel_->controls.border_step = step;
  run(*move_job_);
  panel_->write(last_move_, step);
}

void LinearResponse::move_back() {
  load(Vector::Zero(basis_.rows()));
  panel_->controls.border_step = -vector_of(panel_->fit().machine().read(last_move_));
  run(*move_job_);
}

void LinearResponse::correct(const Matrix& covariance) {
  const Vector sd = covariance.diagonal().cwiseSqrt();
  const std::optional<Matrix> root =
      cholesky(sd.cwiseInverse().asDiagonal() * covariance * sd.cwiseInverse().asDiagonal());
  if (!root) return uncorrect();
  panel_->write(mixing_, inverse(basis_));
  run(*mix_job_, 1);
  const Matrix lower = sd.asDiagonal() * *root;
  const Vector scales = lower.diagonal();
  for (const int member : whole_.border.members) {
    const Tensor& log_scale = problem_->log_scales[member]->whole;
    panel_->write(log_scale,
                  scales.segment(whole_.first_slot(member, whole_.border), log_scale.size())
                      .array()
                      .log()
                      .matrix());
  }
  if (const Parameter* ties = problem_->regression(whole_.border, ParameterRole::Ties))
    panel_->write(ties->whole, lower * scales.cwiseInverse().asDiagonal());
}

void LinearResponse::uncorrect() {
  run(*mix_job_, 0);
  if (const Parameter* ties = problem_->regression(whole_.border, ParameterRole::Ties))
    panel_->write(ties->whole, Matrix::Zero(basis_.rows(), basis_.rows()));
}

}  // namespace ppl::newton
