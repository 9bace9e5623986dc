// Elementwise functions, reductions, products and linear algebra, under NumPy's names.
#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "capi/table/row.hpp"
#include "lang/arrays/functions.hpp"
#include "lang/variables/selection.hpp"
#include "traced/tracing.hpp"

namespace ppl::table {
namespace {

using X = const Tensor&;
using Along = const std::optional<std::vector<int>>&;
constexpr Use arithmetic = Use::Arithmetic;

/// The functions of the model language that need no plate but an axis.
void add_language_functions(Rows& rows) {
  for (const spec::BuiltinFunction& function : spec::builtin_functions()) {
    const std::string signature =
        fmt::format("{}({})", function.name, fmt::join(function.parameters, ", "));
    const std::string doc = fmt::format("The model language's {}, of each element.", function.name);
    const auto* each = std::get_if<spec::Elementwise>(&function.kind);
    const std::size_t operands = each != nullptr ? function.parameters.size() : 0;
    if (operands == 1)
      rows.push_back(row(signature, arithmetic, doc, [each](X a) { return each->apply({a}); }));
    if (operands == 2)
      rows.push_back(
          row(signature, arithmetic, doc, [each](X a, X b) { return each->apply({a, b}); }));
    if (operands == 3)
      rows.push_back(row(signature, arithmetic, doc,
                         [each](X a, X b, X c) { return each->apply({a, b, c}); }));
    if (const auto* whole = std::get_if<spec::Normalization>(&function.kind)) {
      rows.push_back(row(fmt::format("{}(x, axis=-1)", function.name), arithmetic,
                         fmt::format("The model language's {}, along an axis.", function.name),
                         whole->apply));
    }
    if (const auto* running = std::get_if<spec::Cumulative>(&function.kind)) {
      rows.push_back(
          row(fmt::format("{}(x, axis=none)", function.name), arithmetic,
              fmt::format("The model language's {}, along an axis or over all elements in order.",
                          function.name),
              [running, name = std::string(function.name)](X x, std::optional<int> axis) {
                if (const auto& tracing = traced::current_tracing())
                  tracing->note_series(name, axis ? x.size(*axis) : x.size());
                return running->apply(flat_unless(axis, x), axis.value_or(0));
              }));
    }
  }
}

Axes axes_of(X x, Along axes) {
  std::vector<int> all(x.rank());
  std::iota(all.begin(), all.end(), 0);
  return axes.value_or(all);
}

Row reduction(std::string_view name, std::string_view doc,
              Tensor (*reduce)(const Operand&, const Axes&, KeepDims)) {
  return row(fmt::format("{}(x, axis=none, keepdims=false)", name), arithmetic, doc,
             [reduce](X x, Along axes, bool keep) {
               return x.rank() == 0 ? x : reduce(x, axes_of(x, axes), KeepDims{keep});
             });
}

Tensor variance(X x, Along given, double ddof, bool keep) {
  const Axes axes = axes_of(x, given);
  const Tensor squares = square(x - mean(x, axes, keepdims));
  return sum(squares, axes, KeepDims{keep}) /
         (sum(ones(x.shape(), squares.dtype()), axes, KeepDims{keep}) - ddof);
}

Tensor place_of_largest(X x, std::optional<int> axis, bool keep) {
  return argmax(flat_unless(axis, x), axis.value_or(0), KeepDims{keep});
}

Tensor is_label(const Quantity& x, const std::string& label) {
  if (!x.levels)
    throw Error(fmt::format(R"(a tensor of numbers cannot be compared with "{}")", label));
  const std::optional<std::int64_t> code = x.levels->find(label);
  if (!code)
    throw Error(fmt::format(R"(there is no label "{}"{})", label,
                            suggestion(label, spec::all_of(*x.levels))));
  return equal(x.tensor(), *code);
}

/// Categories that are numbers would be compared by their positions, so only their labels may be.
Rows comparisons_of_labels() {
  const auto weak = [](const Quantity& x, Tensor result) {
    return Quantity{.values = std::move(result), .is_weak = x.is_weak, .axes = x.axes};
  };
  return {
      row("equal(a, b)", Use::Exact, "Where a column of text has that label.",
          [weak](const Quantity& x, const std::string& label) {
            return weak(x, is_label(x, label));
          }),
      row("not_equal(a, b)", Use::Exact, "Where a column of text has another label.",
          [weak](const Quantity& x, const std::string& label) {
            return weak(x, logical_not(is_label(x, label)));
          }),
  };
}

Rows elementwise() {
  return {
      row("add(a, b)", arithmetic, "a + b.", [](X a, X b) { return a + b; }),
      row("subtract(a, b)", arithmetic, "a - b.", [](X a, X b) { return a - b; }),
      row("multiply(a, b)", arithmetic, "a * b.", [](X a, X b) { return a * b; }),
      row("divide(a, b)", arithmetic, "a / b.", [](X a, X b) { return a / b; }),
      row("floor_divide(a, b)", arithmetic, "a // b.", [](X a, X b) { return floor(a / b); }),
      row("remainder(a, b)", arithmetic, "a % b, with the sign of b.",
          [](X a, X b) { return a - floor(a / b) * b; }),
      row("power(a, b)", arithmetic, "a ** b.", [](X a, X b) { return pow(a, b); }),
      row("negative(x)", arithmetic, "-x.", [](X x) { return -x; }),
      row("less(a, b)", arithmetic, "a < b.", [](X a, X b) { return a < b; }),
      row("less_equal(a, b)", arithmetic, "a <= b.", [](X a, X b) { return a <= b; }),
      row("greater(a, b)", arithmetic, "a > b.", [](X a, X b) { return a > b; }),
      row("greater_equal(a, b)", arithmetic, "a >= b.", [](X a, X b) { return a >= b; }),
      row("equal(a, b)", arithmetic, "a == b.", [](X a, X b) { return equal(a, b); }),
      row("not_equal(a, b)", arithmetic, "a != b.", [](X a, X b) { return not_equal(a, b); }),
      row("logical_and(a, b)", arithmetic, "a & b.", [](X a, X b) { return logical_and(a, b); }),
      row("logical_or(a, b)", arithmetic, "a | b.", [](X a, X b) { return logical_or(a, b); }),
      row("logical_not(x)", arithmetic, "~x.", [](X x) { return logical_not(x); }),
      row("isnan(x)", arithmetic, "Where x is NaN, as missing data are.",
          [](X x) { return logical_not(abs(x) <= HUGE_VAL); }),
      row("isfinite(x)", arithmetic, "Where x is neither infinite nor NaN.",
          [](X x) { return abs(x) < HUGE_VAL; }),
      row("square(x)", arithmetic, "x * x.", [](X x) { return square(x); }),
      row("sign(x)", arithmetic, "-1, 0 or 1.",
          [](X x) { return where(x > 0, 1, where(x < 0, -1, 0)); }),
      row("ceil(x)", arithmetic, "The least whole number that is not below x.",
          [](X x) { return -floor(-x); }),
      row("log2(x)", arithmetic, "The logarithm to base 2.",
          [](X x) { return log(x) * std::numbers::log2e; }),
      row("tan(x)", arithmetic, "The tangent.", [](X x) { return sin(x) / cos(x); }),
      row("sinh(x)", arithmetic, "The hyperbolic sine.",
          [](X x) { return (expm1(x) - expm1(-x)) / 2; }),
      row("cosh(x)", arithmetic, "The hyperbolic cosine.",
          [](X x) { return (exp(x) + exp(-x)) / 2; }),
      row("erfcx(x)", arithmetic, "exp(x * x) * (1 - erf(x)), which does not underflow.",
          [](X x) { return erfcx(x); }),
      row("logaddexp(a, b)", arithmetic, "log(exp(a) + exp(b)), which does not overflow.",
          [](X a, X b) { return logaddexp(a, b); }),
      row("clip(x, min=none, max=none)", arithmetic,
          "x, moved to the nearer bound where it lies beyond one.",
          [](X x, const std::optional<Tensor>& low, const std::optional<Tensor>& high) {
            const Tensor raised = low ? maximum(x, *low) : x;
            return high ? minimum(raised, *high) : raised;
          }),
      row("at_nonzeros(x, value)", arithmetic,
          "value where x is not zero, and else zero. Of a sparse x, it is computed only there.",
          [](X x, X value) { return at_nonzeros(x, value); }),
      row("stop_gradient(x)", arithmetic, "x, through which no gradient passes.",
          [](X x) { return stop_gradient(x); }),
      row("spike(x, sharpness)", arithmetic,
          "1 where x is at least 0 and else 0, with the slope of sigmoid(sharpness * x).",
          [](X x, X sharpness) { return spike(x, sharpness); }),
  };
}

Rows statistics() {
  Rows rows{
      reduction("sum", "The sum along some axes, or of everything.", sum),
      reduction("mean", "The mean along some axes, or of everything.", mean),
      reduction("max", "The largest along some axes, or of everything.", max),
      reduction("min", "The least along some axes, or of everything.", min),
      reduction("logsumexp", "log(sum(exp(x))), which does not overflow.", logsumexp),
      row("var(x, axis=none, *, ddof=0, keepdims=false)", arithmetic, "The variance.", variance),
      row("std(x, axis=none, *, ddof=0, keepdims=false)", arithmetic, "The standard deviation.",
          [](X x, Along axes, double ddof, bool keep) {
            return sqrt(variance(x, axes, ddof, keep));
          }),
      row("linalg.norm(x, *, axis=none, keepdims=false)", arithmetic,
          "The root of the sum of squares.",
          [](X x, Along axes, bool keep) {
            return sqrt(sum(square(x), axes_of(x, axes), KeepDims{keep}));
          }),
  };
  for (Row& each : rows) each.is_statistic = true;
  rows.push_back(row("_statistic(function, data, result)", Use::Exact,
                     "Notes a statistic that the binding has computed. In a prediction it gives "
                     "that of the fit, and else nothing.",
                     [](const std::string& function, const Quantity& data, const Quantity& result) {
                       const auto& tracing = traced::current_tracing();
                       const auto fitted =
                           tracing ? tracing->note_statistic(function, data.shape(), result)
                                   : std::nullopt;
                       return fitted ? Value::of(*fitted) : Value();
                     }));
  rows.push_back(row("_note_read(data)", Use::Exact,
                     "Notes that the binding takes these values, and may summarise them unseen.",
                     [](const Quantity& data) {
                       const auto& tracing = traced::current_tracing();
                       if (tracing && !data.shape().empty())
                         tracing->note_series("an array of the data", data.shape().front().size);
                       return Value();
                     }));
  return rows;
}

Rows reductions() {
  return {
      reduction("any", "Whether any is not zero.",
                [](const Operand& x, const Axes& axes, KeepDims keep) {
                  return sum(where(not_equal(x, 0), 1, 0), axes, keep) > 0;
                }),
      reduction("all", "Whether none is zero.",
                [](const Operand& x, const Axes& axes, KeepDims keep) {
                  return equal(sum(where(equal(x, 0), 1, 0), axes, keep), 0);
                }),
      row("argmax(x, axis=none, keepdims=false)", arithmetic,
          "The position of the first of the largest.", place_of_largest),
      row("argmin(x, axis=none, keepdims=false)", arithmetic,
          "The position of the first of the least.",
          [](X x, std::optional<int> axis, bool keep) { return place_of_largest(-x, axis, keep); }),
      row("top_k(x, k, axis=-1)", arithmetic, "The k largest, largest first, and their positions.",
          [](X x, std::int64_t k, int axis) {
            const auto [values, indices] = top_k(x, k, axis);
            return Tensors{values, indices};
          }),
  };
}

Rows linear_algebra() {
  return {
      row("matmul(a, b)", arithmetic,
          "a @ b. Leading axes broadcast, and a vector stands for a row or a column.",
          [](X a, X b) { return matmul(a, b); }),
      row("dot(a, b)", arithmetic, "The product of vectors and matrices.",
          [](X a, X b) {
            if (b.rank() > 2) throw Error("dot: the second operand has over two axes; use matmul");
            return a.rank() == 0 || b.rank() == 0 ? a * b : matmul(a, b);
          }),
      row("outer(a, b)", arithmetic, "The matrix of the products of two vectors' elements.",
          [](X a, X b) { return expand_dims(a, -1) * expand_dims(b, -2); }),
      row("linalg.cholesky(a)", arithmetic, "The lower factor of a positive definite matrix.",
          [](X a) { return cholesky(a); }),
      row("linalg.cholesky_inverse(lower)", arithmetic,
          "The inverse of the matrix with this Cholesky factor.",
          [](X a) { return cholesky_inverse(a); }),
      row("linalg.solve(a, b)", arithmetic, "x such that a @ x is b.",
          [](X a, X b) { return solve(a, b); }),
      row("linalg.solve_triangular(a, b, lower=true)", arithmetic,
          "x such that a @ x is b, reading one triangle of a.",
          [](X a, X b, bool lower) {
            return solve_triangular(a, b, lower ? Triangle::Lower : Triangle::Upper);
          }),
      row("linalg.inv(a)", arithmetic, "The inverse.",
          [](X a) { return solve(a, eye(a.size(-1), a.dtype())); }),
      row("linalg.pinv(a, rtol=none)", arithmetic,
          "The pseudo-inverse. Singular values up to rtol times the largest count as zero.",
          [](X a, std::optional<double> tolerance) { return pinv(a, tolerance); }),
      row("linalg.log_abs_det(a)", arithmetic, "The logarithm of the determinant's absolute value.",
          [](X a) { return log_abs_det(a); }),
      row("linalg.diagonal(a)", arithmetic, "The diagonal of the last two axes.",
          [](X a) { return diagonal(a); }),
      row("diag(x)", arithmetic,
          "The matrix with a vector as its diagonal, or the diagonal of a matrix.",
          [](X x) { return x.rank() == 1 ? diagonal_matrix(x) : diagonal(x); }),
      row("tril(a)", arithmetic, "The matrix with zeros above its diagonal.",
          [](X a) { return lower_triangle(a); }),
  };
}

Rows gradients() {
  return {
      row("grad(output, inputs)", Use::Exact,
          "The gradient of one number by each of the tensors that it was made from.",
          [](X output, const Tensors& inputs) { return grad(output, inputs); }),
      row("grad(output, inputs)", Use::Exact,
          "The gradient of one number by a tensor that it was made from.",
          [](X output, X input) { return grad(output, input); }),
      row("custom_gradient(value, inputs, backward)", Use::Exact,
          "value, but its gradient goes to the inputs alone. backward takes that of the result, "
          "and gives a list with one for each input.",
          [](X value, const Tensors& inputs, const Callback& backward) {
            return custom_gradient(
                value, inputs, [&](X gradient) { return call_back<Tensors>(backward, gradient); });
          }),
  };
}

}  // namespace

Rows arithmetic_rows() {
  Rows rows;
  add_language_functions(rows);
  for (const auto part :
       {comparisons_of_labels, elementwise, statistics, reductions, linear_algebra, gradients})
    std::ranges::move(part(), std::back_inserter(rows));
  return rows;
}

}  // namespace ppl::table
