// Statements that refer to their own subjects through `prev`, as one scan over the steps.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "lang/arrays/evaluator.hpp"

namespace ppl::spec {

bool is_prev(const Expr& expr);

/// Splits the right sides into the parts that depend on the subjects and the inputs, which do not.
/// Once `all_steps` has seen each right side, it holds the inputs' values and no longer uses the
/// outer evaluator, so a distribution may keep it.
class SeriesLoop {
 public:
  struct Subject {
    /// Its values at all steps, or a placeholder for them.
    Array all;
    /// Values that are given where they are present, over the same axes. Undefined if none is.
    Array given{};
    /// For a subject that is drawn: the places of its noise.
    Tensor places{};
  };
  using Subjects = std::map<std::string, Subject>;
  /// Computes one step of the named subject, from that step of its places.
  using Step = std::function<Tensor(const std::string& name, Evaluator&, const Tensor& places)>;

  SeriesLoop(const std::vector<const Statement*>& statements, Evaluator& outer);

  PlateId time() const { return time_; }
  /// Whether each element of a step depends on that element of the step before, and on no other.
  bool is_first_order() const { return lags_.size() == 1 && !mixes_elements_; }

  /// Calls `use` with an evaluator that has the subjects at all steps at once.
  void all_steps(const Subjects& subjects, const std::function<void(Evaluator&)>& use);
  /// Scans over time. Each result has the axes of its subject.
  std::map<std::string, Tensor> step_by_step(const Subjects& subjects, const Step& step) const;

 private:
  bool varies(const Expr& expr) const;
  void find_lags(const Expr& expr);
  std::optional<Array> at_all_steps(const Expr& expr, const Subjects& subjects, Evaluator& inner);
  bool mixes_steps(const Expr& expr) const;
  Tensor as_carry(const Array& value, const Expr* lag) const;

  Context* context_;
  Evaluator* outer_;
  Names names_;
  PlateId time_ = 0;
  /// The calls of `prev` that look back at a subject, outer ones first.
  std::vector<const Expr*> lags_;
  bool mixes_elements_ = false;
  /// For each lag, its value at the first step, and at all steps.
  std::map<const Expr*, Array> first_steps_, lagged_;
  /// The inputs, which are the largest subexpressions that do not vary with a subject: as
  /// evaluated, and with their gaps filled.
  std::map<const Expr*, Array> inputs_with_gaps_, filled_inputs_;
  /// The inputs that vary over time, in an order that does not depend on their addresses.
  std::vector<const Expr*> time_varying_;
};

/// Whether `expr` takes the value of any of `names`. In a prediction, a reduction over new rows
/// does not, since it keeps its value from the fit.
bool varies_with(const Expr& expr, const Names& names, const Context& context);

}  // namespace ppl::spec
