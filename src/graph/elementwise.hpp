// The elementwise primitives. To add one: list it here, give it a rule in elementwise.cpp and a
// formula in device/formulas.inl, and offer it in ops.hpp. Leaving out a step does not compile.
#pragma once

#include <cstdint>
#include <string_view>

#include "ppl/tensor.hpp"

// X(enumerator, formula, arity, rough cost in additions)

/// Operands and result share one type, which may be an integer.
#define PPL_ARITHMETIC(X) \
  X(Neg, negate, 1, 1)    \
  X(Abs, absolute, 1, 1)  \
  X(Add, add, 2, 1)       \
  X(Sub, subtract, 2, 1)  \
  X(Mul, multiply, 2, 1)  \
  X(Max, larger, 2, 1)    \
  X(Min, smaller, 2, 1)   \
  X(Gate, gate, 2, 1)     \
  X(Guard, gate, 2, 1)    \
  X(MulAdd, multiply_add, 3, 1)

/// Operands and result share one real type.
#define PPL_REAL_FUNCTIONS(X)             \
  X(Floor, round_down, 1, 1)              \
  X(Sqrt, square_root, 1, 4)              \
  X(Exp, exponential, 1, 8)               \
  X(Expm1, exp_minus_one, 1, 12)          \
  X(Log, logarithm, 1, 10)                \
  X(Log1p, log_one_plus, 1, 14)           \
  X(Sigmoid, logistic, 1, 12)             \
  X(Tanh, hyperbolic_tan, 1, 16)          \
  X(Sin, sine, 1, 40)                     \
  X(Cos, cosine, 1, 40)                   \
  X(Atan, arc_tangent, 1, 40)             \
  X(Erf, error_function, 1, 40)           \
  X(Erfcx, scaled_erfc, 1, 30)            \
  X(Lgamma, log_gamma, 1, 40)             \
  X(Digamma, digamma, 1, 40)              \
  X(StirlingError, stirling_error, 1, 40) \
  X(StirlingSlope, stirling_slope, 1, 40) \
  X(Deviance, deviance, 2, 12)            \
  X(Div, divide, 2, 3)                    \
  X(Pow, power, 2, 60)                    \
  X(LogAddExp, log_add_exp, 2, 24)

/// Float64 alone, and one number at a time, since each loops until it is done: iterative.inl.
#define PPL_ITERATIVE(X)                  \
  X(GammaLogOdds, gamma_log_odds, 2, 800) \
  X(GammaSlope, gamma_slope, 2, 800)      \
  X(BetaLogOdds, beta_log_odds, 3, 1200)  \
  X(Binomial, binomial, 3, 600)

/// Operands share one type, and the result is Bool.
#define PPL_COMPARISONS(X)          \
  X(Less, less, 2, 1)               \
  X(LessEqual, less_or_equal, 2, 1) \
  X(Equal, same, 2, 1)

/// Each back end handles these itself. Draws take a stream and a place, and some a parameter too.
#define PPL_IRREGULAR(X)               \
  X(Copy, copy, 1, 0)                  \
  X(StopGradient, stop_gradient, 1, 0) \
  X(Cast, cast, 1, 1)                  \
  X(Where, where, 3, 1)                \
  X(Uniform, uniform, 2, 15)           \
  X(Normal, normal, 2, 25)             \
  X(Poisson, poisson, 3, 400)          \
  X(LogGamma, log_gamma_draw, 3, 400)

#define PPL_ELEMENTWISE(X) \
  PPL_ARITHMETIC(X) PPL_REAL_FUNCTIONS(X) PPL_ITERATIVE(X) PPL_COMPARISONS(X) PPL_IRREGULAR(X)

namespace ppl {

enum class Fn : std::uint8_t {
#define PPL_ENUMERATOR(name, formula, arity, cost) name,
  PPL_ELEMENTWISE(PPL_ENUMERATOR)
#undef PPL_ENUMERATOR
};

struct FnInfo {
  std::string_view name;
  int arity;
  int cost;
};

const FnInfo& info(Fn fn);

inline bool is_draw(Fn fn) {
  return fn == Fn::Uniform || fn == Fn::Normal || fn == Fn::Poisson || fn == Fn::LogGamma;
}

/// Whether it loops until it is done, as the draws by rejection do too.
inline bool is_iterative(Fn fn) {
#define PPL_OR_IS(name, formula, arity, cost) || fn == Fn::name
  return fn == Fn::Poisson || fn == Fn::LogGamma PPL_ITERATIVE(PPL_OR_IS);
#undef PPL_OR_IS
}

/// What `combine` leaves unchanged, for the functions that reduce: Add, Max and LogAddExp.
double identity(Fn combine);

/// One element of an elementwise node, in float64 by the standard library.
double scalar_value(const Node& node, double a, double b = 0, double c = 0);

/// The cotangent of one operand of the elementwise node `y`, before any broadcast is summed out.
/// Undefined where no gradient flows.
Tensor elementwise_vjp(const Tensor& y, int operand, const Tensor& cotangent);

}  // namespace ppl
