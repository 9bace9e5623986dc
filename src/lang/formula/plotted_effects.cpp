#include "lang/formula/plotted_effects.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "lang/formula/response.hpp"

namespace ppl::spec::formula {
namespace {

constexpr std::size_t most_plots = 12;
/// A factor with more has no room for its labels, or too many curves to tell apart.
constexpr std::size_t most_levels = 12;

/// Terms whose variables act together on the location.
std::vector<Term> joint_terms(const Predictor& predictor) {
  std::vector<Term> terms = predictor.fixed.terms;
  for (const Expr& smooth : predictor.smooths) terms.push_back({smooth});
  for (const VaryingTerms& varying : predictor.varying)
    std::ranges::copy(varying.effects.terms, std::back_inserter(terms));
  return terms;
}

struct PlottedColumn {
  std::string name;
  bool is_factor = false;
  /// How it is asked for where each of its values gets a curve.
  std::string as_curves;
};

/// A number gets curves at its 10th, 50th and 90th percentiles.
std::string at_three_values(const std::string& name, Values values) {
  std::ranges::sort(values);
  std::set<double> chosen;
  for (const std::size_t tenths : {1, 5, 9}) chosen.insert(values[values.size() * tenths / 10]);
  if (chosen.size() == 1) chosen = {values.front(), values.back()};
  return fmt::format("{}={:.6g}", name, fmt::join(chosen, ","));
}

/// Numbers come first, since the first column of a plot runs across.
std::vector<PlottedColumn> columns_in(const Term& term, const Formula& formula, Frame& frame) {
  std::vector<PlottedColumn> columns;
  for (const Expr& name : formula.columns) {
    const auto has_it = [&](const Expr& variable) { return mentions(variable, name.text); };
    if (std::ranges::none_of(term, has_it) || frame.inputs().resolve(name)->plates.empty())
      continue;
    if (frame.inputs().resolve(name)->codes.empty()) {
      columns.push_back(
          {name.text, false, at_three_values(name.text, *frame.numbers(name).values)});
    } else if (frame.factor(name).levels.size() <= most_levels) {
      columns.push_back({name.text, true, name.text});
    }
  }
  std::ranges::stable_sort(columns, {}, &PlottedColumn::is_factor);
  return columns;
}

}  // namespace

std::vector<Names> plotted_effects(const Formula& formula, Frame& frame) {
  if (is_truncated(formula)) return {};
  std::vector<Names> plots;
  const auto add = [&](Names plot) {
    if (plots.size() < most_plots && std::ranges::count(plots, plot) == 0)
      plots.push_back(std::move(plot));
  };
  for (const Term& term : joint_terms(formula.predictors.front())) {
    if (plots.size() == most_plots) break;
    const std::vector<PlottedColumn> columns = columns_in(term, formula, frame);
    for (const PlottedColumn& column : columns) add({column.name});
    if (columns.size() == 2) add({columns[0].name, columns[1].as_curves});
  }
  return plots;
}

}  // namespace ppl::spec::formula
