#include "lang/arrays/recurrence.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "compile/simplify.hpp"
#include "distributions/markov_chain.hpp"
#include "graph/alignment.hpp"
#include "graph/shapes.hpp"
#include "ppl/grad.hpp"
#include "ppl/ops.hpp"
#include "ppl/scan.hpp"

namespace ppl::spec {

bool mentions(const Expr& expr, const std::string& name) {
  if (expr.kind == Expr::Kind::Column) return false;
  if (expr.kind == Expr::Kind::Name) return expr.text == name && expr.primes == 0;
  return std::ranges::any_of(expr.operands, [&](const Expr& part) { return mentions(part, name); });
}

namespace {

bool is_prev(const Expr& expr) { return find_function_of_kind<Lag>(expr) != nullptr; }

/// The calls of `prev` that look back at `name`, outer ones first.
void find_lags(const Expr& expr, const std::string& name, std::vector<const Expr*>& lags) {
  if (is_prev(expr) && !expr.operands.empty() && mentions(expr.operands[0], name)) {
    lags.push_back(&expr);
  }
  for (const Expr& operand : expr.operands) find_lags(operand, name, lags);
}

void check_looks_back(const Expr& expr, const std::string& name) {
  if (expr.kind == Expr::Kind::Name && mentions(expr, name)) {
    fail(expr.place,
         fmt::format(R"("{}" can refer to itself only as the first argument of prev)", name));
  }
  if (expr.kind == Expr::Kind::Column) return;
  for (std::size_t i = is_prev(expr) ? 1 : 0; i < expr.operands.size(); ++i) {
    check_looks_back(expr.operands[i], name);
  }
}

/// An evaluator that first offers each expression to a callback, which may supply its value.
class SubstitutingEvaluator : public Evaluator {
 public:
  using Substitution = std::function<std::optional<Array>(const Expr&, Evaluator&)>;

  SubstitutingEvaluator(Context& context, Rows& rows, Substitution substitution)
      : Evaluator(context, rows), substitution_(std::move(substitution)) {}

  Array evaluate_any(const Expr& expr) override {
    std::optional<Array> known = substitution_(expr, *this);
    return known ? *known : Evaluator::evaluate_any(expr);
  }

 private:
  Substitution substitution_;
};

/// The right side of a recurrent statement, split into the parts that depend on its subject and the
/// inputs, which do not. After one call of `all_steps` it holds the inputs' values and no longer
/// uses the outer evaluator, so a distribution may keep it.
class Recurrence {
 public:
  Recurrence(const Statement& statement, Evaluator& outer)
      : context_(&outer.context()), outer_(&outer), name_(statement.subject.text) {
    check_looks_back(statement.value, name_);
    find_lags(statement.value, name_, lags_);
    for (const Expr* lag : lags_) first_steps_[lag] = outer.first_step(*lag);
    time_ = context_->plate(lags_.front()->operands[1]);
    for (const Expr* lag : lags_) {
      if (context_->plate(lag->operands[1]) == time_) continue;
      fail(lag->place, fmt::format(R"("{}" can refer to itself along one plate only)", name_));
    }
  }

  PlateId time() const { return time_; }
  /// Whether each element of a step depends on that element of the step before, and on no other.
  bool is_first_order() const { return lags_.size() == 1 && !mixes_elements_; }

  /// Calls `use` with an evaluator in which the subject is `self`, for all steps at once.
  template <class Use>
  auto all_steps(const Array& self, const Use& use) {
    RowSlice rows(context_->inputs);
    SubstitutingEvaluator evaluator(*context_, rows, [&](const Expr& expr, Evaluator& inner) {
      return at_all_steps(expr, self, inner);
    });
    return use(evaluator);
  }

  /// Scans over time. `step` computes one step of the subject from that step of `extra`, and the
  /// result has the axes of `self`.
  Tensor step_by_step(const Array& self, const Tensor& extra,
                      const std::function<Tensor(Evaluator&, const Tensor&)>& step) const {
    const int axis = self.axis_of(time_);
    Tensors sequences{move_axis(extra, axis, 0)};
    for (const Expr* expr : time_varying_) {
      const Array& input = filled_inputs_.at(expr);
      mapped(input, [&](const Tensor& part) {
        return sequences.emplace_back(move_axis(part, input.axis_of(time_), 0));
      });
    }
    Tensors initial;
    for (const Expr* lag : lags_) initial.push_back(as_carry(filled(first_steps_.at(lag)), lag));

    const auto body = [&](const Tensors& carries, const Tensors& slices) {
      std::map<const Expr*, Array> known = at_one_step(carries, slices);
      Array now = self;
      RowSlice rows(context_->inputs);
      SubstitutingEvaluator evaluator(
          *context_, rows, [&](const Expr& expr, Evaluator&) -> std::optional<Array> {
            if (known.contains(&expr)) return known.at(&expr);
            return expr.kind == Expr::Kind::Name ? std::optional(now) : std::nullopt;
          });
      const Shape shape = with_axis(self.tensor.shape(), axis, 1);
      now.tensor = broadcast_to(step(evaluator, expand_dims(slices[0], axis)), shape);
      ScanResult result{.outputs = {reshape(now.tensor, without_axis(shape, axis))}};
      for (const Expr* lag : lags_) {
        result.carry.push_back(as_carry(evaluator.evaluate(lag->operands[0]), lag));
      }
      return result;
    };
    return move_axis(scan(body, initial, sequences).outputs[0], 0, axis);
  }

 private:
  std::optional<Array> at_all_steps(const Expr& expr, const Array& self, Evaluator& inner) {
    if (!mentions(expr, name_)) {
      if (!filled_inputs_.contains(&expr)) {
        inputs_with_gaps_[&expr] = outer_->evaluate_any(expr);
        (filled_inputs_[&expr] = filled(inputs_with_gaps_[&expr])).present = {};
        if (filled_inputs_[&expr].has(time_)) time_varying_.push_back(&expr);
      }
      return inputs_with_gaps_.at(&expr);
    }
    if (expr.kind == Expr::Kind::Name) return self;
    if (is_prev(expr)) {
      return lagged_[&expr] = shifted(inner.evaluate(expr.operands[0]), first_steps_.at(&expr),
                                      time_, context_->inputs);
    }
    Array value = inner.Evaluator::evaluate_any(expr);
    mixes_elements_ |=
        expr.kind == Expr::Kind::Index ||
        (find_function(expr) != nullptr && find_function_of_kind<Elementwise>(expr) == nullptr);
    if (!value.has(time_) || mixes_steps(expr)) {
      fail(expr.place,
           fmt::format(R"(this would make a step of "{}" depend on later ones)", name_));
    }
    return value;
  }

  bool mixes_steps(const Expr& expr) const {
    if (find_function_of_kind<Normalization>(expr) != nullptr ||
        find_function_of_kind<Cumulative>(expr) != nullptr) {
      return context_->plate(expr.operands[1]) == time_;
    }
    return expr.kind == Expr::Kind::Index &&
           std::ranges::any_of(expr.operands, [&](const Expr& index) {
             return filled_inputs_.contains(&index) &&
                    filled_inputs_.at(&index).levels.plate == time_;
           });
  }

  /// The values of the inputs and the lags inside the scan. The axis of time stays, with length 1,
  /// so that expressions align as they do outside.
  std::map<const Expr*, Array> at_one_step(const Tensors& carries, const Tensors& slices) const {
    std::map<const Expr*, Array> known = filled_inputs_;
    std::size_t next = 1;
    for (const Expr* expr : time_varying_) {
      Array& input = known.at(expr);
      const int axis = input.axis_of(time_);
      input = mapped(input, [&](const Tensor&) { return expand_dims(slices[next++], axis); });
    }
    for (std::size_t i = 0; i < lags_.size(); ++i) {
      const Array& all = lagged_.at(lags_[i]);
      known[lags_[i]] = {.tensor = carries[i], .axes = all.axes, .latent = all.latent};
    }
    return known;
  }

  Tensor as_carry(const Array& value, const Expr* lag) const {
    const Array& all = lagged_.at(lag);
    const DType precision = context_->inputs.precision;
    return broadcast_to(cast(align(value, all.axes), precision),
                        with_axis(all.tensor.shape(), all.axis_of(time_), 1));
  }

  Context* context_;
  Evaluator* outer_;
  std::string name_;
  PlateId time_ = 0;
  std::vector<const Expr*> lags_;
  bool mixes_elements_ = false;
  /// For each lag, its value at the first step, and at all steps.
  std::map<const Expr*, Array> first_steps_, lagged_;
  /// The inputs, which are the largest subexpressions that do not mention the subject: as
  /// evaluated, and with their gaps filled.
  std::map<const Expr*, Array> inputs_with_gaps_, filled_inputs_;
  /// The inputs that vary over time, in an order that does not depend on their addresses.
  std::vector<const Expr*> time_varying_;
};

class AutoregressiveDensity : public Distribution::Density {
 public:
  AutoregressiveDensity(std::shared_ptr<Recurrence> recurrence, const Expr& call, Array self,
                        PlateIds batch)
      : recurrence_(std::move(recurrence)),
        call_(&call),
        self_(std::move(self)),
        batch_(std::move(batch)),
        prototype_(conditional(self_.tensor)) {}

  std::string name() const override { return prototype_.name(); }
  Support support() const override { return prototype_.support(); }
  Shape shape() const override { return self_.tensor.shape(); }
  int event_rank() const override { return prototype_.event_rank(); }
  DistributionTraits traits() const override { return prototype_.traits(); }
  bool reparameterized() const override { return prototype_.reparameterized(); }
  Tensor log_prob(const Tensor& value) const override { return conditional(value).log_prob(value); }

  Tensor sample(const Noise& noise) const override {
    return recurrence_->step_by_step(
        self_, noise.places, [&](Evaluator& step, const Tensor& places) {
          Noise own = noise;
          own.places = places;
          return DistributionCall(*call_, step).over(batch_).sample(own);
        });
  }

  std::optional<Transform> noncentring(const GaussianMessage& message) const override {
    if (!recurrence_->is_first_order() || event_rank() > 0 || !support().is_unconstrained())
      return std::nullopt;
    const Tensor& values = message.mean;
    const std::optional<Standardized> form = conditional(values).density().standardized();
    if (!form || !form->transform->is_affine()) return std::nullopt;
    const Tensor origin = zeros(values.shape(), values.dtype());
    const Tensor scale = origin + exp(form->transform->log_jacobian(origin));
    const Tensor onward = simplify({grad(sum(form->transform(origin)), values)}).front();
    if (depends_on(onward, values) || depends_on(scale, values)) return std::nullopt;

    const int axis = self_.axis_of(recurrence_->time());
    const Tensor slope = slice(pad(onward, axis, 1, 0), axis, 0, values.size(axis));
    const Tensor intercept = conditional(origin).density().standardized().value().transform(origin);
    return onto_product(LinearChain{slope, intercept, scale, axis}, message);
  }

 private:
  /// The distribution of each step, given all the steps before it.
  Distribution conditional(const Tensor& value) const {
    const Array self{.tensor = value, .axes = self_.axes, .latent = true};
    return recurrence_->all_steps(
        self, [&](Evaluator& all) { return DistributionCall(*call_, all).over(batch_); });
  }

  std::shared_ptr<Recurrence> recurrence_;
  const Expr* call_;
  Array self_;
  PlateIds batch_;
  /// The conditional distribution given a placeholder, which tells the family's name and support.
  Distribution prototype_;
};

void check_declared_over(const Statement& statement, const PlateIds& plates, PlateId time,
                         const Inputs& inputs) {
  if (std::ranges::count(plates, time) > 0) return;
  fail(statement.subject.place,
       fmt::format(R"("{}" refers to itself along "{}", so list that plate in its brackets)",
                   statement.subject.text, inputs.plates[time].name));
}

}  // namespace

Array shifted(const Array& x, const Array& first, PlateId time, const Inputs& inputs) {
  const std::int64_t steps = inputs.plates[time].size();
  const Array clock{.tensor = zeros({steps}, inputs.precision), .axes = {time}};
  const std::array parts{x, first, clock};
  Array result = joint_layout(parts);
  Shape shape;
  for (const PlateId plate : result.axes) {
    const Array& part = *std::ranges::find_if(parts, [&](const Array& p) { return p.has(plate); });
    shape.push_back(part.tensor.shape()[part.axis_of(plate)]);
  }
  const int axis = result.axis_of(time);
  const auto shift = [&](const Array& later, const Array& start, DType dtype) {
    const Tensor head =
        broadcast_to(cast(align(start, result.axes), dtype), with_axis(shape, axis, 1));
    const Tensor all = broadcast_to(cast(align(later, result.axes), dtype), shape);
    return steps == 1 ? head : concatenate({head, slice(all, axis, 0, steps - 1)}, axis);
  };
  result.tensor = shift(filled(x), filled(first), inputs.precision);
  if (x.present.defined() || first.present.defined()) {
    const auto mask = [](const Array& part) {
      return part.present.defined() ? presence(part) : Array{.tensor = 1.0};
    };
    result.present = shift(mask(x), mask(first), DType::Float32) > 0;
  }
  return result;
}

bool is_recurrent(const Statement& statement) {
  std::vector<const Expr*> lags;
  find_lags(statement.value, statement.subject.text, lags);
  return !lags.empty();
}

Array recurrent_definition(const Statement& statement, Evaluator& evaluator) {
  const Context& context = evaluator.context();
  Recurrence recurrence(statement, evaluator);
  PlateIds plates = context.declared_plates(statement);
  if (plates.empty()) plates = {recurrence.time()};
  check_declared_over(statement, plates, recurrence.time(), context.inputs);

  // The subject has the plates of its right side, which depends on the subject, so iterate to a
  // fixed point.
  Array self = evaluator.placeholder(plates, false);
  Array value;
  for (;;) {
    value =
        recurrence.all_steps(self, [&](Evaluator& all) { return all.evaluate(statement.value); });
    const Array joint = joint_layout(std::array{self, value});
    if (joint.axes.size() == self.axes.size() && joint.latent == self.latent) break;
    self = evaluator.placeholder(joint.axes, joint.latent);
  }
  const Tensor unused = zeros(self.tensor.shape());
  Array result = self;
  result.tensor = recurrence.step_by_step(self, unused, [&](Evaluator& step, const Tensor&) {
    return align(step.evaluate(statement.value), self.axes);
  });
  inherit_gaps(result, {&value, 1});
  carry_gaps_forward(result, recurrence.time());
  return result;
}

RecurrentLatent recurrent_latent(const Statement& statement, Evaluator& evaluator) {
  const Context& context = evaluator.context();
  const auto recurrence = std::make_shared<Recurrence>(statement, evaluator);
  const Array self = evaluator.placeholder(context.declared_plates(statement), true);
  check_declared_over(statement, self.axes, recurrence->time(), context.inputs);

  const auto over = [recurrence, self, &statement](const PlateIds& batch) {
    const auto refuse = [&](std::string_view cause) {
      fail(statement.value.place,
           fmt::format(R"("{}" cannot refer to itself, as {})", statement.subject.text, cause));
    };
    if (std::ranges::count(batch, recurrence->time()) == 0) refuse("one value spans all its steps");
    Distribution distribution =
        make_distribution<AutoregressiveDensity>(recurrence, statement.value, self, batch);
    const Support support = distribution.support();
    if (support.is_discrete()) refuse("it is discrete; sum its states out in a definition");
    for (const Tensor& bound : {support.low, support.high}) {
      if (bound.defined() && depends_on(bound, self.tensor))
        refuse("its bounds would depend on it");
    }
    return distribution;
  };
  return {recurrence->all_steps(
              self, [&](Evaluator& all) { return DistributionCall(statement.value, all); }),
          over};
}

}  // namespace ppl::spec
