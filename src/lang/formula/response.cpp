#include "lang/formula/response.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "lang/variables/levels.hpp"

namespace ppl::spec::formula {
namespace {

const Expr* addition(const Formula& formula, std::string_view name) {
  const auto found = std::ranges::find(formula.additions, name, &Expr::text);
  return found == formula.additions.end() ? nullptr : &*found;
}

void check_additions(const Formula& formula) {
  const Names known{"trials", "weights", "cens", "trunc", "se"};
  for (const Expr& call : formula.additions) {
    if (call.kind != Expr::Kind::Call || std::ranges::count(known, call.text) == 0) {
      fail(call.place,
           fmt::format("after the response's bar, expected a call of {}", listed(known, "or")));
    }
    if (addition(formula, call.text) != &call) fail(call.place, "this is given twice");
  }
}

/// What each value of such a response must be, if `y` is not that.
std::optional<const char*> unmet_by(double y, const ChosenFamily& chosen) {
  const auto unless = [](bool holds, const char* text) {
    return holds ? std::nullopt : std::optional(text);
  };
  if (y == 0 && !chosen.zeros.empty()) return std::nullopt;
  switch (chosen.family.kind) {
    case ResponseKind::LogReal:
    case ResponseKind::Positive: return unless(y > 0, "above 0");
    case ResponseKind::Proportion: return unless(y > 0 && y < 1, "between 0 and 1");
    case ResponseKind::Binary: return unless(y == 0 || y == 1, "0 or 1");
    case ResponseKind::Count:
    case ResponseKind::OutOfTrials: return unless(y >= 0 && y == std::floor(y), "a count");
    default: return std::nullopt;
  }
}

void check_support(const Expr& written, const Values& values, const ChosenFamily& chosen,
                   const Frame& frame) {
  for (std::size_t row = 0; row < values.size(); ++row) {
    const std::optional<const char*> need = unmet_by(values[row], chosen);
    if (!need) continue;
    fail(written.place,
         fmt::format("under the family {0} the response must be {1}, but is {2} at {3}{4}",
                     chosen.family.name, *need, values[row], frame.row_name(row),
                     values[row] == 0 ? "; hurdle_" + chosen.family.name + " allows zeros" : ""));
  }
}

FrameVariable whole_numbers(const Expr& written, std::string_view what, Frame& frame) {
  FrameVariable counts = frame.numbers(written);
  for (std::size_t row = 0; row < frame.size(); ++row) {
    const double count = (*counts.values)[row];
    if (count >= 0 && count == std::floor(count)) continue;
    fail(written.place,
         fmt::format("{} must be a count, but are {} at {}", what, count, frame.row_name(row)));
  }
  return counts;
}

/// A column of a few words is no slip among numbers, but needs another family.
void refuse_classes(const Expr& written, const ChosenFamily& chosen, Frame& frame) {
  if (written.kind != Expr::Kind::Name || !frame.inputs().resolve(written)->numbers.empty()) return;
  const Names levels = frame.factor(written).levels;
  if (std::ranges::any_of(levels,
                          [](const std::string& each) { return number_in(each).has_value(); }))
    return;
  fail(written.place,
       fmt::format("the family {} needs numbers, but the response is {}; choose the family {}",
                   chosen.family.name, some_of(levels),
                   levels.size() == 2 ? "bernoulli" : "categorical or ordinal"));
}

/// As in R, the second of two levels is the success.
FrameVariable successes(const Expr& written, FrameVariable classes, Draft& draft) {
  if (classes.levels.size() != 2) {
    fail(written.place,
         fmt::format("a binary response needs two levels, but has {}", some_of(classes.levels)));
  }
  draft.declare_levels(classes);
  const std::string& success = classes.levels[1];
  return {draft.define(brms_spelling(deparsed(written) + success),
                       fmt::format("{} == {}", classes.code, label_in_code(success))),
          classes.values};
}

FrameVariable classes_in(const Expr& written, ResponseKind kind, Frame& frame, Draft& draft) {
  const Expr& column = is_factor_call(written) ? written.operands[0] : written;
  if (column.kind != Expr::Kind::Name) fail(written.place, "classes must be a column");
  FrameVariable classes = frame.factor(column);
  if (classes.levels.size() < 2) fail(written.place, "the response has only one class");
  const PlateInfo& plate = frame.inputs().plate(classes.plate);
  if (kind == ResponseKind::Ordinal && plate.alphabetical) {
    fail(written.place,
         fmt::format("the classes have no order; list them from the lowest in [plates], or with "
                     "--set 'plates.{}=[\"{}\"]'",
                     plate.name, fmt::join(classes.levels, "\", \"")));
  }
  draft.declare_levels(classes);
  // A class that the spec lists counts, even if no row has it.
  if (!plate.from_columns) classes.levels = plate.labels.slice(0, plate.size());
  return classes;
}

/// The code that says whether a row is censored in that way, for each way that some row is.
std::map<std::string, std::string> censoring_tests(const Expr& written, Frame& frame) {
  const Names ways{"left", "none", "right", "interval"};
  const FrameVariable flag = frame.variable(written);
  std::map<std::string, std::string> tests;
  for (std::size_t row = 0; row < frame.size(); ++row) {
    const double value = (*flag.values)[row];
    std::string way = flag.is_factor() ? flag.levels[static_cast<std::size_t>(value)] : "";
    for (std::size_t i = 0; i < ways.size() && !flag.is_factor(); ++i) {
      if (value + 1 == static_cast<double>(i)) way = ways[i];
    }
    if (tests.contains(way)) continue;
    const std::string text = flag.is_factor() ? label_in_code(way) : fmt::format("{}", value);
    if (std::ranges::count(ways, way) == 0) {
      fail(written.place, fmt::format("censoring must be {}, or -1, 0, 1 or 2, but is {} at {}",
                                      listed(ways, "or"), text, frame.row_name(row)));
    }
    tests[way] = fmt::format("{} == {}", flag.code, text);
  }
  tests.erase("none");
  return tests;
}

std::string censored(const std::string& distribution, const Expr& call, const Response& response,
                     Frame& frame) {
  const std::vector<const Expr*> arguments = arguments_of(call, {"x", "y2"}, 1);
  const std::map<std::string, std::string> tests = censoring_tests(*arguments[0], frame);
  if (tests.empty()) return distribution;
  if (!tests.contains("interval")) {
    std::string sides;
    for (const auto& [way, test] : tests) sides += fmt::format(", {} = {}", way, test);
    return fmt::format("Censored({}{})", distribution, sides);
  }
  if (arguments[1] == nullptr)
    fail(call.place, "intervals need their upper ends, as in cens(censored, upper)");
  if (tests.size() > 1)
    fail(call.place, "beside intervals, give each left- or right-censored row as a wide interval");
  return fmt::format("IntervalCensored({}, upper = where({}, {}, {}))", distribution,
                     tests.at("interval"), frame.code_of(*arguments[1]), response.variable.code);
}

}  // namespace

Response read_response(const Formula& formula, ChosenFamily& chosen, Frame& frame, Draft& draft) {
  check_additions(formula);
  Response response;
  Expr written = formula.response;
  if (is_call(written, "cbind")) {
    const auto counts = arguments_of(formula.response, {"successes", "failures"}, 2);
    response.trials = fmt::format("({} + {})", frame.numbers(*counts[0]).code,
                                  whole_numbers(*counts[1], "the failures", frame).code);
    written = *counts[0];
  } else if (const Expr* trials = addition(formula, "trials")) {
    response.trials = whole_numbers(*arguments_of(*trials, {"x"}, 1)[0], "the trials", frame).code;
  }
  if (chosen.family.name == "binomial" && response.trials.empty() && chosen.zeros.empty()) {
    const FrameVariable y = frame.variable(written);
    if (std::ranges::all_of(*y.values, [](double value) { return value == 0 || value == 1; })) {
      chosen.family =
          read_family(std::make_shared<SourceText>(SourceText{.text = "bernoulli"})).family;
    }
  }
  const ResponseKind kind = chosen.family.kind;
  if ((kind == ResponseKind::OutOfTrials) == response.trials.empty()) {
    fail(written.place, response.trials.empty()
                            ? "this family needs the number of trials, as in y | trials(n) ~ x"
                            : "trials are for the families binomial and beta_binomial");
  }
  if (const Expr* se = addition(formula, "se")) {
    if (kind != ResponseKind::Real) fail(se->place, "se is for the families gaussian and student");
    const std::vector<const Expr*> arguments = arguments_of(*se, {"x", "sigma"}, 1);
    response.standard_error = frame.numbers(*arguments[0]).code;
    response.has_sigma = arguments[1] != nullptr && truth_of(*arguments[1]);
  }

  if (kind == ResponseKind::Ordinal || kind == ResponseKind::Nominal) {
    response.variable = classes_in(written, kind, frame, draft);
    return response;
  }
  if (kind != ResponseKind::Binary) refuse_classes(written, chosen, frame);
  FrameVariable& y = response.variable;
  y = kind == ResponseKind::Binary ? frame.variable(written) : frame.numbers(written);
  if (y.is_factor()) {
    y = successes(written, y, draft);
  } else if (written.kind != Expr::Kind::Name) {
    y.code = draft.define(brms_spelling(deparsed(written)), y.code);
  }
  check_support(written, *y.values, chosen, frame);
  return response;
}

bool is_truncated(const Formula& formula) { return addition(formula, "trunc") != nullptr; }

std::string as_recorded(std::string distribution, const Formula& formula, const Response& response,
                        Frame& frame) {
  if (const Expr* call = addition(formula, "trunc")) {
    if (call->operands.empty()) fail(call->place, "trunc needs lb, ub or both");
    const std::vector<const Expr*> bounds = arguments_of(*call, {"lb", "ub"}, 0);
    if (bounds[0] != nullptr) distribution += ", low = " + frame.numbers(*bounds[0]).code;
    if (bounds[1] != nullptr) distribution += ", high = " + frame.numbers(*bounds[1]).code;
    distribution = fmt::format("Truncated({})", distribution);
  }
  if (const Expr* call = addition(formula, "cens"))
    distribution = censored(distribution, *call, response, frame);
  if (const Expr* call = addition(formula, "weights")) {
    distribution = fmt::format("Weighted({}, {})", distribution,
                               frame.numbers(*arguments_of(*call, {"x"}, 1)[0]).code);
  }
  return distribution;
}

}  // namespace ppl::spec::formula
