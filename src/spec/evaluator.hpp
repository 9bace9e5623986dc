// Turns expressions into arrays, for one choice of rows.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "spec/array.hpp"
#include "spec/ast.hpp"
#include "spec/inputs.hpp"
#include "spec/reductions.hpp"
#include "spec/rows.hpp"

namespace ppl::spec {

/// What every trace of one model shares.
struct Context {
  /// The statement that gives `name` its meaning, or null. Data have none.
  const Statement* declaration(std::string_view name) const;
  /// The plate that `name` names.
  PlateId plate(const Expr& name) const;

  Statements statements;
  Inputs inputs;
  /// Reductions over all the rows of a subsampled plate, kept so that the data are read once.
  std::map<const Expr*, Array> totals{};
};

class Evaluator {
 public:
  Evaluator(Context& context, Rows& rows) : context_(&context), rows_(&rows) {}

  Array evaluate(const Expr& expr);
  /// The right side of a definition or a param, which must keep to any plates listed on the left.
  Array right_side(const Statement& statement);

  void bind(const std::string& name, Array value) { values_.emplace(name, std::move(value)); }

 private:
  using Operands = std::function<Array(Evaluator&)>;

  Array dispatch(const Expr& expr);
  Array lookup(const Expr& name);
  [[noreturn]] void fail_unknown(const Expr& name) const;
  Array elementwise(const Expr& expr);
  Array call(const Expr& call);
  Array reduction(const Expr& call, Reduction how);
  Array along_plate(const Expr& call, Tensor (*apply)(const Operand&, int));
  Array dot(const Expr& call);
  PlateId plate_argument(const Expr& argument, const Expr& operand, const Array& value) const;
  Array over_all_rows(const Expr& call, Reduction how, PlateId plate, const Operands& operand);

  Context* context_;
  Rows* rows_;
  std::map<std::string, Array, std::less<>> values_;
  /// Set for a block of rows. It runs no statements, so it works out the definitions that it meets.
  bool defines_on_demand_ = false;
};

/// The plates listed in a statement's brackets.
PlateIds declared_plates(const Statement& statement, const Context& context);

}  // namespace ppl::spec
