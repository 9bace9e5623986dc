#include "distributions/checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <utility>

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

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
thread_local DeferredChecks* deferred_checks = nullptr;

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

std::optional<Breach> below_low(const Facts& facts, const Support& support) {
  const std::optional<Facts> low = facts_of(support.low);
  if (!low || (support.open ? facts.min > low->min : facts.min >= low->min)) return {};
  if (support.open && low->min == 0) return breach_by("positive", facts.min);
  return breach_by(fmt::format("{} {:g}", support.open ? "above" : "at least", low->min),
                   facts.min);
}

std::optional<Breach> above_high(const Facts& facts, const Support& support) {
  const std::optional<Facts> high = facts_of(support.high);
  if (!high || (support.open ? facts.max < high->max : facts.max <= high->max)) return {};
  return breach_by(fmt::format("{} {:g}", support.open ? "below" : "at most", high->max),
                   facts.max);
}

/// A bound written as a number, rounded as the value was: float32's 0.1 lies above float64's.
Tensor rounded_like(const Tensor& bound, const Tensor& value) {
  const bool rounds = bound.defined() && bound->attributes.literal && is_real(value.dtype());
  return rounds ? cast(bound, value.dtype()) : bound;
}

/// Compares each element with its own bound, unless their ranges have settled the matter. Missing
/// or crossed bounds pass, since a mask may leave their element out.
std::optional<Breach> breach_of_bounds(const Tensor& value, const Support& support,
                                       Checked subject) {
  const std::optional<Facts> facts = facts_of(value);
  const bool has_both = support.low.defined() && support.high.defined();
  const auto passes = [&](const Tensor& bound, const auto& is_beyond) {
    if (!bound.defined() || !broadcast(value.shape(), bound.shape())) return true;
    const std::optional<Facts> range = facts_of(bound);
    if (facts && range && range->min == range->max) return true;
    const Tensor is_inside = logical_not(is_beyond(value, bound));
    return !known_false(has_both ? logical_or(is_inside, support.low > support.high) : is_inside,
                        subject);
  };
  if (!passes(support.low, std::less()))
    return Breach{"at least its lower bound", "values below their lower bounds"};
  if (!passes(support.high, std::greater()))
    return Breach{"at most its upper bound", "values above their upper bounds"};
  return {};
}

std::optional<Breach> breach_of_elements(const Tensor& value, Support support, Checked subject) {
  const std::optional<Facts> facts = facts_of(value);
  support.low = rounded_like(support.low, value);
  support.high = rounded_like(support.high, value);
  std::optional<Breach> breach;
  if (facts && support.low.defined()) breach = below_low(*facts, support);
  if (!breach && support.is_discrete() && is_real(value.dtype()) &&
      (facts ? !facts->whole_numbers : known_false(equal(value, floor(value)), subject))) {
    breach = {"whole numbers", "values that are not whole numbers"};
  }
  if (!breach && facts && support.high.defined()) breach = above_high(*facts, support);
  return breach ? breach : breach_of_bounds(value, support, subject);
}

std::optional<Breach> breach_of_cholesky(const Tensor& x, bool unit_rows, Checked subject) {
  if (x.size(-1) != x.size(-2)) return Breach{"square", "shape " + to_string(x.shape())};
  if (known_false(equal(x, lower_triangle(x)), subject)) {
    return Breach{"lower triangular", "values above the diagonal"};
  }
  if (known_false(diagonal(x) > 0, subject)) {
    return Breach{"positive on its diagonal", "a diagonal that is not positive"};
  }
  if (unit_rows && known_false(abs(sum(square(x), -1) - 1) < sum_tolerance, subject)) {
    return Breach{"made of rows of length 1", "rows whose length is not 1"};
  }
  return {};
}

std::optional<Breach> breach_of_structure(const Tensor& x, Support::Kind kind, Checked subject) {
  using enum Support::Kind;
  if (kind == Simplex && known_false(abs(sum(x, -1) - 1) < sum_tolerance, subject)) {
    return Breach{"a simplex", "vectors that do not sum to 1"};
  }
  if ((kind == ZeroSum || kind == Centred) &&
      known_false(abs(sum(x, -1)) <= sum_tolerance * sum(abs(x), -1), subject)) {
    return Breach{"of sum 0", "vectors that do not sum to 0"};
  }
  if (kind == Ordered && known_false(gaps(x) > 0, subject)) {
    return Breach{"increasing", "vectors that do not increase"};
  }
  if (kind != CovarianceCholesky && kind != CorrelationCholesky) return {};
  return breach_of_cholesky(x, kind == CorrelationCholesky, subject);
}

std::optional<Breach> breach_of(const Tensor& value, const Support& support, Checked subject) {
  if (value.size() == 0) return {};
  if (value.rank() < support.event_rank()) {
    return Breach{support.describe(), "shape " + to_string(value.shape())};
  }
  const std::optional<Breach> breach = subject == Checked::Data || facts_of(value)
                                           ? breach_of_elements(value, support, subject)
                                           : std::nullopt;
  return breach ? breach : breach_of_structure(value, support.kind, subject);
}

}  // namespace

bool known_false(const Tensor& condition, Checked subject) {
  const Tensors nodes =
      condition->depth <= deepest_check ? topological_order({condition}) : Tensors();
  if (nodes.empty() || !std::ranges::all_of(nodes, is_quick_to_know))
    return deferred_checks != nullptr && deferred_checks->defer({condition, subject});
  if (std::ranges::any_of(nodes, [](const Tensor& x) { return x.size() > largest_plain_check; }))
    return item(eval({max(where(condition, 0, 1))}, {.threads = 1, .device = "cpu"}).front()) > 0;
  return std::ranges::count(reference::evaluate({condition}).front(), 0.0) > 0;
}

DeferredChecks::DeferredChecks(std::optional<std::size_t> failed)
    : failed_(failed), outer_(std::exchange(deferred_checks, this)) {}

DeferredChecks::~DeferredChecks() { deferred_checks = outer_; }

bool DeferredChecks::defer(Check check) {
  checks_.push_back(std::move(check));
  return failed_ == checks_.size() - 1;
}

void DeferredChecks::attribute_latest_to(
    const std::shared_ptr<const Distribution::Density>& density) {
  if (deferred_checks == nullptr) return;
  std::vector<Check>& checks = deferred_checks->checks_;
  for (auto check = checks.rbegin(); check != checks.rend() && !check->density; ++check)
    check->density = density;
}

bool known_asymmetric(const Tensor& matrix) {
  const Tensor tolerance = 1e-4 * max(abs(matrix), {-2, -1}, keepdims);
  return known_false(abs(matrix - transpose(matrix)) <= tolerance);
}

void check_parameter(std::string_view family, std::string_view name, const Tensor& value,
                     const Support& range) {
  if (range.is_unconstrained()) return;
  if (const std::optional<Breach> breach = breach_of(value, range, Checked::Parameter)) {
    refuse(family, fmt::format("{} must be {}, but has {}", name, breach->wanted, breach->found));
  }
}

std::optional<std::string> Support::violation(const Tensor& value) const {
  const std::optional<Facts> facts = facts_of(value);
  if (facts && !(std::isfinite(facts->min) && std::isfinite(facts->max))) {
    return "values that are not finite";
  }
  const std::optional<Breach> breach = breach_of(value, *this, Checked::Data);
  if (!breach) return std::nullopt;
  const bool is_negative = breach->number && *breach->number < 0;
  return is_negative ? fmt::format("the negative value {:g}", *breach->number) : breach->found;
}

}  // namespace ppl
