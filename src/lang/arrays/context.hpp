// A model's statements and data, which all its traces share.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "lang/arrays/array.hpp"
#include "lang/syntax/ast.hpp"
#include "lang/variables/inputs.hpp"

namespace ppl::spec {

/// The plate whose rows are the gaps of a variable that is imputed, and the latent that fills them.
inline std::string gap_plate_name(const std::string& variable) { return "missing " + variable; }
inline std::string imputed_name(const std::string& variable) { return variable + "_imputed"; }

struct Context {
  /// The statement that gives `name` its meaning, or null. Data have none.
  const Statement* declaration(std::string_view name) const;
  /// Whether `statement` is an observation: a "~" whose subject is known, and so not a latent.
  bool observes(const Statement& statement) const;
  /// The variable whose gaps `statement` imputes, or null. The reverse is `imputation`.
  const Variable* imputed_by(const Statement& statement) const;
  const Statement* imputation(const Variable& variable) const;
  /// The plate that `name` names.
  PlateId plate(const Expr& name) const;
  /// The plate that `name` stands for in an expression, where a plate's values are its labels.
  /// Empty if the name is that of data or of a statement's subject.
  std::optional<PlateId> plate_as_value(const Expr& name) const;
  /// The plates listed in a statement's brackets.
  PlateIds declared_plates(const Statement& statement) const;

  Statements statements;
  Inputs inputs;
  /// In a prediction for new data, the same model over the data that were fitted; otherwise null.
  Context* fitted = nullptr;
  /// Reductions over all the rows of a subsampled plate, kept so that the data are read once.
  std::map<const Expr*, Array> totals{};
  /// If set, it sees each value that is about to be rounded to float32.
  std::function<void(const Expr&, const Array&)> on_rounding{};
  /// Whether the new rows of a prediction have the fitted ones before them.
  bool holds_fitted_rows = false;
  /// Whether outcomes are drawn anew given the data, as in a prediction and not in a simulation.
  bool replicates = false;
  /// In a prediction, the statements of the series whose draws are fed forward.
  std::vector<const Statement*> forecast{};
  /// The columns in the slopes of ODEs that have been looked at, so that each is warned of once.
  std::set<std::string> checked_constants{};
};

}  // namespace ppl::spec
