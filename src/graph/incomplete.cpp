#include "graph/incomplete.hpp"

#include <utility>

#include "graph/node.hpp"
#include "graph/shapes.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

Tensor in_float64(Fn fn, Tensors operands) {
  Shape shape;
  for (Tensor& operand : operands) {
    shape = broadcast_or_fail(info(fn).name, shape, operand.shape(), operand->origin);
    operand = cast(operand, DType::Float64);
  }
  return make_node(Op::Elementwise, DType::Float64, shape, std::move(operands), {.fn = fn});
}

/// These derivatives by a shape have no closed form. In float64 a difference has some eight digits.
Tensor central_difference(const Tensor& y, int operand) {
  const Tensor& shape = y->inputs[operand];
  const Tensor step = 1e-4 * stop_gradient(minimum(shape, sqrt(shape)));
  const auto at = [&](const Tensor& moved) {
    Tensors inputs = y->inputs;
    inputs[operand] = moved;
    return with_inputs(y, std::move(inputs));
  };
  return (at(shape + step) - at(shape - step)) / (2 * step);
}

/// The derivative of logit(P), given the logarithm of that of P.
Tensor logit_derivative(const Tensor& logit, const Tensor& log_density) {
  return exp(log_density + softplus(logit) + softplus(-logit));
}

}  // namespace

Tensor gamma_log_odds(const Tensor& shape, const Tensor& log_x) {
  return in_float64(Fn::GammaLogOdds, {shape, log_x});
}

Tensor gamma_slope(const Tensor& shape, const Tensor& log_x) {
  return in_float64(Fn::GammaSlope, {shape, log_x});
}

Tensor beta_log_odds(const Tensor& a, const Tensor& b, const Tensor& logit_x) {
  return in_float64(Fn::BetaLogOdds, {a, b, logit_x});
}

Tensor incomplete_derivative(const Tensor& y, int operand) {
  const Tensor& a = y->inputs.front();
  const Tensor& point = y->inputs.back();
  const bool by_point = operand + 1 == std::ssize(y->inputs);
  if (y->is(Fn::GammaLogOdds)) {
    const Tensor along = logit_derivative(y, a * point - exp(point) - lgamma(a));
    return by_point ? along : -gamma_slope(a, point) * along;
  }
  if (!by_point) return central_difference(y, operand);
  if (y->is(Fn::GammaSlope)) return (exp(point) - a) * y + digamma(a) - point;
  const Tensor& b = y->inputs[1];
  const Tensor log_beta = lgamma(a) + lgamma(b) - lgamma(a + b);
  return logit_derivative(y, -a * softplus(-point) - b * softplus(point) - log_beta);
}

}  // namespace ppl
