#include "lang/lower/rounding_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "lang/lower/density_term.hpp"
#include "lang/variables/rounding.hpp"

namespace ppl::spec {

std::optional<RoundingFault> rounding_fault(Context context) {
  const Inputs& inputs = context.inputs;
  const auto is_at_risk = [&](const Variable& variable) {
    RowSlice rows(inputs);
    return variable.numbers.values.defined() &&
           erased_by_float32(where_present(rows.select(variable), NAN));
  };
  if (inputs.precision == DType::Float64 || std::ranges::none_of(inputs.variables, is_at_risk))
    return std::nullopt;

  // Some rows of a plate with a batch show it as well as all would.
  constexpr std::int64_t enough_rows = 4096;
  const auto batched = std::ranges::find_if(inputs.plates, &PlateInfo::subsampled);
  RowSlice rows = batched == inputs.plates.end()
                      ? RowSlice(inputs)
                      : RowSlice(inputs, batched - inputs.plates.begin(),
                                 {0, std::min(batched->size(), enough_rows)});
  std::optional<RoundingFault> fault;
  context.on_rounding = [&](const Expr& expr, const Array& value) {
    if (fault || !is_known(value.tensor)) return;
    if (const std::optional<Erased> erased = erased_by_float32(where_present(value, NAN))) {
      fault = {expr.place,
               fmt::format("{} varies by {:.2g} around {:.10g}, which float32 cannot hold",
                           to_string(expr), erased->spread, erased->centre)};
    }
  };
  Evaluator evaluator(context, rows);
  for (const Statement& statement : context.statements) {
    const Variable* data = inputs.resolve(statement.subject);
    if (data != nullptr && data->absent()) continue;
    if (statement.kind == Statement::Kind::Draw || statement.kind == Statement::Kind::Target)
      density_term(statement, evaluator);
    if (statement.kind == Statement::Kind::Report) {
      evaluator.in_precision(statement.subject, evaluator.evaluate_any(statement.subject),
                             inputs.precision);
    }
  }
  return fault;
}

}  // namespace ppl::spec
