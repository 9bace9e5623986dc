#include "lang/inputs/series_calls.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <span>

#include "lang/arrays/evaluator.hpp"
#include "ppl/eval.hpp"

namespace ppl::spec {
namespace {

bool is_plate_argument(const Expr& call, std::size_t position) {
  const BuiltinFunction* function = find_function(call);
  return function != nullptr && function->takes_plate_at(position);
}

void find_calls(const Expr& expr, const std::string& plate, std::vector<const Expr*>& calls) {
  for (std::size_t i = 0; i < expr.operands.size(); ++i) {
    if (is_plate_argument(expr, i) && expr.operands[i].text == plate) calls.push_back(&expr);
    find_calls(expr.operands[i], plate, calls);
  }
}

std::vector<double> differences(const std::vector<double>& values) {
  std::vector<double> all(values.size());
  std::adjacent_difference(values.begin(), values.end(), all.begin());
  return {all.begin() + 1, all.end()};
}

bool is_in_proportion(std::span<const double> values, const std::vector<double>& gaps) {
  const double ratio = values[0] / gaps[0];
  return ratio != 0 && std::ranges::equal(values, gaps, [&](double value, double gap) {
           return std::abs(value / gap - ratio) <= 0.12 * std::abs(ratio);
         });
}

/// Where `expr`, or a definition that it uses, has `name` as a value.
const Expr* use_as_value(const Expr& expr, const std::string& name, const Statements& statements,
                         std::set<std::string>& followed) {
  if (expr.kind == Expr::Kind::Column) return nullptr;
  if (expr.kind == Expr::Kind::Name) {
    if (mentions(expr, name)) return &expr;
    const auto defines = [&](const Statement& statement) {
      return statement.kind == Statement::Kind::Define && mentions(statement.subject, expr.text);
    };
    const auto definition = std::ranges::find_if(statements, defines);
    if (definition == statements.end() || !followed.insert(expr.text).second) return nullptr;
    return use_as_value(definition->value, name, statements, followed);
  }
  for (std::size_t i = 0; i < (expr.kind == Expr::Kind::Index ? 1 : expr.operands.size()); ++i) {
    if (is_plate_argument(expr, i)) continue;
    if (const Expr* use = use_as_value(expr.operands[i], name, statements, followed)) return use;
  }
  return nullptr;
}

}  // namespace

std::vector<const Expr*> calls_along(const Statements& statements, const std::string& plate) {
  std::vector<const Expr*> calls;
  for (const Statement& statement : statements) find_calls(statement.value, plate, calls);
  return calls;
}

bool uses_spacing(const Statements& statements, const Inputs& inputs, PlateId plate,
                  const Timeline& times) {
  std::vector<double> moments;
  for (const Timeline::Moment& moment : times.moments) moments.push_back(moment.time);
  const std::vector<double> gaps = differences(moments);
  for (const Variable& variable : inputs.variables) {
    if (variable.plates != PlateIds{plate} || !variable.numbers.values.defined()) continue;
    const auto observes_it = [&](const Statement& each) {
      return each.subject.text == variable.name;
    };
    if (std::ranges::any_of(statements, observes_it)) continue;
    const std::vector<double> values = to_vector(variable.numbers.values);
    if (is_in_proportion(std::span(values).last(gaps.size()), gaps) ||
        is_in_proportion(std::span(values).first(gaps.size()), gaps))
      return true;
  }
  Context context{statements, inputs};
  RowSlice rows(context.inputs);
  return std::ranges::any_of(
      calls_along(context.statements, inputs.plates[plate].name), [&](const Expr* call) {
        if (find_function_of_kind<Lag>(*call) == nullptr) return false;
        const Array lagged = Evaluator(context, rows).evaluate(call->operands[0]);
        return lagged.plates() == PlateIds{plate} && is_known(lagged.tensor) &&
               is_in_proportion(differences(to_vector(computed(lagged.tensor))), gaps);
      });
}

void check_unshadowed(const Statements& statements, const Inputs& inputs) {
  for (const Variable& column : inputs.variables) {
    const std::optional<PlateId> plate = inputs.find_plate(column.name);
    if (!plate || column.levels.plate != plate || column.numbers.empty()) continue;
    for (const Expr* call : calls_along(statements, column.name)) {
      std::set<std::string> followed;
      const Expr* use = use_as_value(*call, column.name, statements, followed);
      if (use == nullptr) continue;
      fail(
          use->place,
          fmt::format(
              R"("{0}" is ambiguous: it is a column of "{1}", and the plate that {2} runs along. For the column, write {1}.{0}. For the plate's labels, give the column another name with "rename", and list that in the plate's "from")",
              column.name, column.entry, call->text));
    }
  }
}

}  // namespace ppl::spec
