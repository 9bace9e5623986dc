// The method. Its programs are in response_programs.cpp.
#include "inference/newton/linear_response.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/engine/engine.hpp"
#include "inference/newton/border.hpp"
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

void LinearResponse::draw(std::int64_t number, bool with_border) {
  Controls& controls = panel_->controls;
  controls.draw = number;
  controls.border_spread = with_border ? 1 : 0;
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
bool LinearResponse::extend_basis(Index slot, std::int64_t iterations) {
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
  for (double before = HUGE_VAL; iterations-- > 0 && !is_solved();) {
    run(*turn_job_, 1, residual / before);
    multiply(none);
    const double length = residual / run(*curve_job_)[0];
    if (!(length > 0 && length < HUGE_VAL)) break;
    energy -= length * residual;
    before = std::exchange(residual, run(*advance_job_, 1, length)[0]);
  }
  const double scale = 1 / std::sqrt(std::max(std::abs(energy), least_energy));
  basis_.col(slot) = scale * border;
  panel_->write(weights_, scale * Vector::Unit(basis_.rows(), slot));
  run(*store_job_);
  return is_solved();
}

Matrix LinearResponse::precision_along_basis() {
  const Index width = basis_.rows();
  Matrix precision(width, width);
  for (Index slot = 0; slot < width; ++slot) {
    load(Vector::Unit(width, slot));
    precision.col(slot) = along_basis(multiply(basis_.col(slot)));
    if (whole_.groups.empty()) continue;
    multiply(basis_.col(slot), -1);
    run(*advance_job_, 0, -1);
    run(*turn_job_, 1, 0);
    precision.col(slot) -= along_basis(multiply(Vector::Zero(width), -1)) / 2;
  }
  return precision;
}

LinearResponse::Marginal LinearResponse::measure(std::int64_t passes, std::int64_t first_draw,
                                                 bool with_step) {
  const Index width = basis_.rows();
  uncorrect();
  basis_.setZero();
  draw(first_draw, /*with_border=*/false);
  Marginal found;
  for (Index slot = 0; slot < width; ++slot)
    found.is_solved &= extend_basis(
        slot, std::clamp<std::int64_t>(passes / (2 * width), 2, most_response_iterations));
  const Matrix precision = precision_along_basis();
  if (!precision.allFinite()) return {.is_solved = false};
  const Matrix spread = product(
      basis_, inverse(made_definite(precision, Vector::Ones(width), least_response_precision)));
  found.covariance = product(spread, basis_.transpose());
  if (!with_step || !found.is_solved) return found;

  // Draws are added until the step is known well, or is plainly a long one.
  const Vector sd = found.covariance.diagonal().cwiseSqrt();
  Vector sum = Vector::Zero(width);
  Vector squares = sum;
  for (std::int64_t count = 1;; ++count) {
    draw(first_draw + count, /*with_border=*/true);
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
