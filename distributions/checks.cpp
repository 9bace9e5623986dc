#include "distributions/checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "distributions/family.hpp"
#include "distributions/matrices.hpp"
#include "graph/reference.hpp"
#include "graph/shapes.hpp"
#include "ppl/eval.hpp"

namespace ppl {
namespace {

constexpr std::int64_t deepest_check = 48;
/// Beyond this many elements, compiling a check is quicker than the reference evaluator.
constexpr std::int64_t largest_plain_check = 1 << 16;
constexpr std::int64_t longest_checked_loop = 32;

/// Whether it can be computed now, and at no more cost than reading its data.
bool is_quick_to_know(const Tensor& x) {
  if (x->op == Op::Variable || (x->op == Op::Elementwise && is_draw(x->fn()))) return false;
  if (x->op == Op::Scan) return x->body().steps.size <= longest_checked_loop;
  const auto varies = [](const Axis& axis) { return axis.extent != nullptr; };
  const std::int64_t terms = x->op == Op::Matmul ? x.size() * x->inputs[0].size(-1) : 0;
  return terms <= largest_plain_check && std::ranges::none_of(x.shape(), varies);
}

/// One way of leaving a support: what a value must be, and what it has.
struct Breach {
  std::string wanted;
  std::string found;
  /// The offending number, where it is known.
  std::optional<double> number{};
};

Breach breach_by(std::string wanted, double number) {
  return {std::move(wanted), fmt::format("the value {:g}", number), number};
}

std::optional<Breach> below_low(const Tensor& value, const Facts& facts, const Support& support) {
  const std::optional<Facts> low = facts_of(support.low);
  if (!low) return {};
  const bool is_one_number = low->min == low->max;
  if (!(support.open ? facts.min > low->min : facts.min >= low->min)) {
    if (support.open && low->min == 0) return breach_by("positive", facts.min);
    return breach_by(fmt::format("{} {:g}", support.open ? "above" : "at least", low->min),
                     facts.min);
  }
  if (is_one_number || !broadcast(value.shape(), support.low.shape()) ||
      !known_false(value >= support.low))
    return {};
  return Breach{"at least its lower bound", "values below their lower bounds"};
}

std::optional<Breach> above_high(const Tensor& value, const Facts& facts, const Support& support) {
  const std::optional<Facts> high = facts_of(support.high);
  if (!high) return {};
  const bool is_one_number = high->min == high->max;
  if (!(support.open ? facts.max < high->max : facts.max <= high->max)) {
    return breach_by(fmt::format("{} {:g}", support.open ? "below" : "at most", high->max),
                     facts.max);
  }
  if (is_one_number || !broadcast(value.shape(), support.high.shape()) ||
      !known_false(value <= support.high))
    return {};
  return Breach{"at most its upper bound", "values above their upper bounds"};
}

/// A bound written as a number, rounded as the value was: float32's 0.1 lies above float64's.
Tensor rounded_like(const Tensor& bound, const Tensor& value) {
  const bool rounds = bound.defined() && bound->attributes.literal && is_real(value.dtype());
  return rounds ? cast(bound, value.dtype()) : bound;
}

std::optional<Breach> breach_of_elements(const Tensor& value, Support support) {
  const std::optional<Facts> facts = facts_of(value);
  if (!facts) return {};
  support.low = rounded_like(support.low, value);
  support.high = rounded_like(support.high, value);
  std::optional<Breach> breach;
  if (support.low.defined()) breach = below_low(value, *facts, support);
  if (!breach && support.is_discrete() && !facts->whole_numbers) {
    breach = {"whole numbers", "values that are not whole numbers"};
  }
  if (!breach && support.high.defined()) breach = above_high(value, *facts, support);
  return breach;
}

std::optional<Breach> breach_of_cholesky(const Tensor& x, bool unit_rows) {
  if (x.size(-1) != x.size(-2)) return Breach{"square", "shape " + to_string(x.shape())};
  if (known_false(equal(x, lower_triangle(x)))) {
    return Breach{"lower triangular", "values above the diagonal"};
  }
  if (known_false(diagonal(x) > 0)) {
    return Breach{"positive on its diagonal", "a diagonal that is not positive"};
  }
  if (unit_rows && known_false(abs(sum(square(x), -1) - 1) < sum_tolerance)) {
    return Breach{"made of rows of length 1", "rows whose length is not 1"};
  }
  return {};
}

std::optional<Breach> breach_of_structure(const Tensor& x, Support::Kind kind) {
  using enum Support::Kind;
  if (kind == Simplex && known_false(abs(sum(x, -1) - 1) < sum_tolerance)) {
    return Breach{"a simplex", "vectors that do not sum to 1"};
  }
  if ((kind == ZeroSum || kind == Centred) &&
      known_false(abs(sum(x, -1)) <= sum_tolerance * sum(abs(x), -1))) {
    return Breach{"of sum 0", "vectors that do not sum to 0"};
  }
  if (kind == Ordered && known_false(gaps(x) > 0)) {
    return Breach{"increasing", "vectors that do not increase"};
  }
  if (kind != CovarianceCholesky && kind != CorrelationCholesky) return {};
  return breach_of_cholesky(x, kind == CorrelationCholesky);
}

std::optional<Breach> breach_of(const Tensor& value, const Support& support) {
  if (value.size() == 0) return {};
  if (value.rank() < support.event_rank()) {
    return Breach{support.describe(), "shape " + to_string(value.shape())};
  }
  const std::optional<Breach> breach = breach_of_elements(value, support);
  return breach ? breach : breach_of_structure(value, support.kind);
}

}  // namespace

bool known_false(const Tensor& condition) {
  if (condition->depth > deepest_check) return false;
  const Tensors nodes = topological_order({condition});
  if (!std::ranges::all_of(nodes, is_quick_to_know)) return false;
  if (std::ranges::any_of(nodes, [](const Tensor& x) { return x.size() > largest_plain_check; }))
    return item(eval({max(where(condition, 0, 1))}, {.threads = 1, .device = "cpu"}).front()) > 0;
  return std::ranges::count(reference::evaluate({condition}).front(), 0.0) > 0;
}

bool known_asymmetric(const Tensor& matrix) {
  const Tensor tolerance = 1e-4 * max(abs(matrix), {-2, -1}, keepdims);
  return known_false(abs(matrix - transpose(matrix)) <= tolerance);
}

void check_parameter(std::string_view family, std::string_view name, const Tensor& value,
                     const Support& range) {
  if (range.is_unconstrained()) return;
  if (const std::optional<Breach> breach = breach_of(value, range)) {
    refuse(family, fmt::format("{} must be {}, but has {}", name, breach->wanted, breach->found));
  }
}

std::optional<std::string> Support::violation(const Tensor& value) const {
  const std::optional<Facts> facts = facts_of(value);
  if (facts && !(std::isfinite(facts->min) && std::isfinite(facts->max))) {
    return "values that are not finite";
  }
  const std::optional<Breach> breach = breach_of(value, *this);
  if (!breach) return std::nullopt;
  const bool is_negative = breach->number && *breach->number < 0;
  return is_negative ? fmt::format("the negative value {:g}", *breach->number) : breach->found;
}

}  // namespace ppl
