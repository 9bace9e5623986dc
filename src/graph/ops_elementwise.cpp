// The elementwise functions of ops.hpp: promotion and broadcasting in front of the primitives.
#include <algorithm>
#include <array>
#include <cmath>

#include "graph/node.hpp"
#include "graph/promotion.hpp"
#include "graph/shapes.hpp"
#include "graph/stirling.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

bool is_literal(const Tensor& x) { return x->attributes.literal; }

DType narrowest_for(const Tensor& literal) {
  if (is_real(literal.dtype())) return DType::Float32;
  return std::abs(constant_element(literal)) < 0x1p31 ? DType::Int32 : DType::Int64;
}

/// Arithmetic on literals alone gives a literal, so `2 * pi` still takes the type that it meets.
Tensor fold(const Tensor& x) {
  std::array<double, 3> values{};
  for (std::size_t i = 0; i < x->inputs.size(); ++i) values[i] = constant_element(x->inputs[i]);
  const double value = scalar_value(*x.node(), values[0], values[1], values[2]);
  if (x.dtype() == DType::Bool) return scalar(value, DType::Bool);
  return is_real(x.dtype()) ? Tensor(value) : Tensor(static_cast<std::int64_t>(value));
}

Tensor apply(Fn fn, std::initializer_list<Tensor> operands, DType at_least,
             std::source_location line) {
  const DType dtype = promoted(operands, at_least);
  Shape shape;
  Tensors inputs;
  for (const Tensor& operand : operands) {
    shape = broadcast_or_fail(info(fn).name, shape, operand.shape(), line);
    inputs.push_back(cast({operand, line}, dtype));
  }
  const bool compares = fn == Fn::Less || fn == Fn::LessEqual || fn == Fn::Equal;
  const Tensor result = make_node(Op::Elementwise, compares ? DType::Bool : dtype, std::move(shape),
                                  std::move(inputs), {.fn = fn}, line);
  return std::ranges::all_of(operands, is_literal) ? fold(result) : result;
}

Tensor arithmetic(Fn fn, const Operand& x) { return apply(fn, {x}, DType::Int32, x.line); }
Tensor real(Fn fn, const Operand& x) { return apply(fn, {x}, DType::Float32, x.line); }

Tensor binary(Fn fn, const Operand& a, const Operand& b, DType at_least = DType::Bool) {
  return apply(fn, {a, b}, at_least, a.line);
}

Operand truth(const Operand& x) { return {cast(x, DType::Bool), x.line}; }

}  // namespace

DType promoted(std::initializer_list<Tensor> operands, DType at_least) {
  DType dtype = at_least;
  for (const Tensor& operand : operands) {
    dtype = std::max(dtype, is_literal(operand) ? narrowest_for(operand) : operand.dtype());
  }
  if (!std::ranges::all_of(operands, is_literal)) return dtype;
  return is_real(dtype) ? DType::Float64 : DType::Int64;
}

Tensor operator-(const Operand& x) { return arithmetic(Fn::Neg, x); }
Tensor operator+(const Operand& a, const Operand& b) { return binary(Fn::Add, a, b, DType::Int32); }
Tensor operator-(const Operand& a, const Operand& b) { return binary(Fn::Sub, a, b, DType::Int32); }
Tensor operator*(const Operand& a, const Operand& b) { return binary(Fn::Mul, a, b, DType::Int32); }
Tensor operator/(const Operand& a, const Operand& b) {
  return binary(Fn::Div, a, b, DType::Float32);
}

Tensor operator<(const Operand& a, const Operand& b) { return binary(Fn::Less, a, b); }
Tensor operator<=(const Operand& a, const Operand& b) { return binary(Fn::LessEqual, a, b); }
Tensor operator>(const Operand& a, const Operand& b) { return b < a; }
Tensor operator>=(const Operand& a, const Operand& b) { return b <= a; }
Tensor equal(const Operand& a, const Operand& b) { return binary(Fn::Equal, a, b); }
Tensor not_equal(const Operand& a, const Operand& b) { return logical_not(equal(a, b)); }
Tensor logical_and(const Operand& a, const Operand& b) { return minimum(truth(a), truth(b)); }
Tensor logical_or(const Operand& a, const Operand& b) { return maximum(truth(a), truth(b)); }
Tensor logical_not(const Operand& x) { return equal(x, scalar(0, x.dtype())); }

Tensor abs(const Operand& x) { return arithmetic(Fn::Abs, x); }
Tensor floor(const Operand& x) { return is_real(x.dtype()) ? real(Fn::Floor, x) : Tensor(x); }
Tensor square(const Operand& x) { return x * x; }
Tensor sqrt(const Operand& x) { return real(Fn::Sqrt, x); }
Tensor exp(const Operand& x) { return real(Fn::Exp, x); }
Tensor expm1(const Operand& x) { return real(Fn::Expm1, x); }
Tensor log(const Operand& x) { return real(Fn::Log, x); }
Tensor log1p(const Operand& x) { return real(Fn::Log1p, x); }
Tensor sigmoid(const Operand& x) { return real(Fn::Sigmoid, x); }
Tensor softplus(const Operand& x) { return logaddexp(x, 0); }
Tensor tanh(const Operand& x) { return real(Fn::Tanh, x); }
Tensor sin(const Operand& x) { return real(Fn::Sin, x); }
Tensor cos(const Operand& x) { return real(Fn::Cos, x); }
Tensor atan(const Operand& x) { return real(Fn::Atan, x); }
Tensor erf(const Operand& x) { return real(Fn::Erf, x); }
Tensor erfcx(const Operand& x) { return real(Fn::Erfcx, x); }
Tensor lgamma(const Operand& x) { return real(Fn::Lgamma, x); }
Tensor digamma(const Operand& x) { return real(Fn::Digamma, x); }
Tensor stirling_error(const Operand& x) { return real(Fn::StirlingError, x); }
Tensor stirling_slope(const Operand& x) { return real(Fn::StirlingSlope, x); }
Tensor maximum(const Operand& a, const Operand& b) { return binary(Fn::Max, a, b); }
Tensor minimum(const Operand& a, const Operand& b) { return binary(Fn::Min, a, b); }

Tensor pow(const Operand& base, const Operand& exponent) {
  return binary(Fn::Pow, base, exponent, DType::Float32);
}

Tensor logaddexp(const Operand& a, const Operand& b) {
  return binary(Fn::LogAddExp, a, b, DType::Float32);
}

Tensor deviance(const Operand& u, const Operand& log_one_plus_u) {
  return binary(Fn::Deviance, u, log_one_plus_u, DType::Float32);
}

Tensor at_nonzeros(const Operand& x, const Operand& value) { return binary(Fn::Gate, x, value); }

Tensor guarded(const Tensor& factor, const Tensor& product) {
  return binary(Fn::Guard, factor, product);
}

Tensor where(const Operand& condition, const Operand& if_true, const Operand& if_false) {
  DType dtype = promoted({if_true, if_false});
  // Two literals have met nothing yet, and must not turn a float32 model into a float64 one.
  if (is_literal(if_true) && is_literal(if_false) && is_real(dtype)) dtype = DType::Float32;
  const std::source_location line = condition.line;
  Shape shape = broadcast_or_fail("where", if_true.shape(), if_false.shape(), line);
  shape = broadcast_or_fail("where", condition.shape(), shape, line);
  return make_node(Op::Elementwise, dtype, std::move(shape),
                   {truth(condition), cast(if_true, dtype), cast(if_false, dtype)},
                   {.fn = Fn::Where}, line);
}

Tensor cast(const Operand& x, DType dtype) {
  if (is_literal(x)) return scalar(constant_element(x), dtype);
  if (x.dtype() == dtype) return x;
  return make_node(Op::Elementwise, dtype, x.shape(), {x}, {.fn = Fn::Cast}, x.line);
}

Tensor stop_gradient(const Operand& x) { return apply(Fn::StopGradient, {x}, DType::Bool, x.line); }

}  // namespace ppl
