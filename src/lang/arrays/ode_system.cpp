#include "lang/arrays/ode_system.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "lang/arrays/families.hpp"
#include "ppl/eval.hpp"
#include "ppl/log.hpp"
#include "ppl/ode.hpp"
#include "ppl/ops.hpp"

namespace ppl::spec {
namespace {

class OdeSystem {
 public:
  OdeSystem(const std::vector<const Statement*>& statements, Evaluator& outer)
      : statements_(statements), outer_(&outer), context_(&outer.context()) {
    const Expr& first = statements.front()->value;
    for (const Statement* statement : statements) {
      const Expr& call = statement->value;
      checked_function(call);
      names_.push_back(statement->subject.text);
      if (call.text == first.text && to_string(call.operands[1]) == to_string(first.operands[1]))
        continue;
      fail(call.place,
           fmt::format(
               R"("{}" and "{}" are one system, so they need the same solver and the same time)",
               names_.front(), names_.back()));
    }
    clock_ = &first.operands[1];
    if (clock_->kind != Expr::Kind::Name && clock_->kind != Expr::Kind::Column)
      fail(clock_->place, "the time of an ODE is a name; define one above, as in t = year - 1900");
    times_ = rounded(*clock_);
    for (const Statement* statement : statements)
      starts_.push_back(rounded(statement->value.operands[2]));
    lay_out_states(times_.plates());
    for (const Statement* statement : statements) check_constants(statement->value.operands[0]);
  }

  std::map<std::string, Array> solved() {
    std::vector<Array> sources = starts_;
    for (const auto& [expr, value] : inputs_) sources.push_back(value);
    const auto follows_rows = [&](const Array& source) {
      return std::ranges::any_of(times_.plates(), [&](PlateId plate) { return source.has(plate); });
    };
    const Tensor times = filled(times_).tensor;
    const std::vector<double> known = is_known(times) && std::ranges::none_of(sources, follows_rows)
                                          ? to_vector(computed(times))
                                          : std::vector<double>();
    const std::vector<Array> values =
        !known.empty() && std::ranges::min(known) >= 0 ? along_one_path(known) : side_by_side();

    sources.push_back(times_);
    std::map<std::string, Array> results;
    for (std::size_t i = 0; i < values.size(); ++i) {
      Array& result = results[names_[i]] = values[i];
      for (const Array& source : sources) {
        PlateIds foreign = source.plates();
        std::erase_if(foreign, [&](PlateId plate) { return result.has(plate); });
        inherit_gaps(result, std::array{presence(source, foreign)});
        result.latent |= source.latent;
      }
    }
    return results;
  }

 private:
  /// `speed` is how much of the model's time passes in one unit of `times`.
  Tensors path_through(const Tensor& times, const Array& speed) {
    const DType precision = context_->inputs.precision;
    const bool is_stiff = statements_.front()->value.text == "stiff_ode";
    Tensors first;
    for (std::size_t i = 0; i < states_.size(); ++i)
      first.push_back(broadcast_to(cast(align(filled(starts_[i]), states_[i].axes), precision),
                                   states_[i].tensor.shape()));
    const SystemDynamics dynamics = [&](const Tensor& t, const Tensors& y) {
      std::vector<Array> now = states_;
      for (std::size_t i = 0; i < y.size(); ++i) now[i].tensor = y[i];
      const std::vector<Array> slopes =
          slopes_at(now, {.tensor = t * speed.tensor, .axes = speed.axes, .latent = true});
      Tensors scaled;
      for (std::size_t i = 0; i < y.size(); ++i)
        scaled.push_back(align(speed, states_[i].axes) * align(filled(slopes[i]), states_[i].axes));
      return scaled;
    };
    return odeint(dynamics, first, cast(times, precision),
                  {.method = is_stiff ? OdeMethod::Rosenbrock : OdeMethod::DormandPrince,
                   .batch_axes = batch_axes_});
  }

  std::vector<Array> side_by_side() {
    const Tensors path = path_through(arange(2), filled(times_));
    std::vector<Array> values;
    values.reserve(path.size());
    for (std::size_t i = 0; i < path.size(); ++i)
      values.push_back({.tensor = take(path[i], 1), .axes = states_[i].axes});
    return values;
  }

  std::vector<Array> along_one_path(const std::vector<double>& times) {
    std::set<double> distinct(times.begin(), times.end());
    distinct.insert(0);
    const std::vector<double> sorted(distinct.begin(), distinct.end());
    std::vector<std::int64_t> places;
    places.reserve(times.size());
    for (const double time : times)
      places.push_back(std::ranges::lower_bound(sorted, time) - sorted.begin());
    lay_out_states({});
    const Tensors path = path_through(tensor(sorted, {sorted.size()}), {.tensor = 1.0});
    std::vector<Array> values(path.size(), {.axes = times_.axes});
    for (std::size_t i = 0; i < path.size(); ++i) {
      values[i].tensor = take(path[i], tensor(places, times_.tensor.shape()));
      values[i].axes.insert(values[i].axes.end(), states_[i].axes.begin(), states_[i].axes.end());
    }
    return values;
  }

  Array rounded(const Expr& expr) const {
    return outer_->in_precision(expr, outer_->evaluate(expr), context_->inputs.precision);
  }

  /// A state has the plates of its slope, which depends on the states, so this iterates to a fixed
  /// point. The plates along which the system falls apart then come first.
  void lay_out_states(const PlateIds& of_time) {
    states_.clear();
    for (std::size_t i = 0; i < names_.size(); ++i) {
      Array declared{.axes = context_->declared_plates(*statements_[i])};
      std::erase_if(declared.axes, [&](PlateId plate) { return times_.has(plate); });
      states_.push_back(outer_->placeholder(
          joint_layout(std::array{declared, Array{.axes = of_time}, starts_[i]}).axes, true));
    }
    for (bool has_grown = true; std::exchange(has_grown, false);) {
      const std::vector<Array> slopes = slopes_at(states_, outer_->placeholder(of_time, true));
      for (std::size_t i = 0; i < states_.size(); ++i) {
        const PlateIds plates = joint_layout(std::array{states_[i], slopes[i]}).axes;
        has_grown |= plates.size() > states_[i].axes.size();
        states_[i] = outer_->placeholder(plates, true);
      }
    }
    PlateIds batch = states_.front().axes;
    std::erase_if(batch, [&](PlateId plate) {
      return mixed_.contains(plate) ||
             std::ranges::any_of(states_, [&](const Array& state) { return !state.has(plate); });
    });
    for (const PlateId plate : times_.plates()) {
      if (!mixed_.contains(plate)) continue;
      fail(clock_->place,
           fmt::format(R"(the rows of "{}" are at different times, so a slope cannot mix them)",
                       context_->inputs.plates[plate].name));
    }
    batch_axes_ = static_cast<int>(batch.size());
    for (Array& state : states_) {
      PlateIds plates = batch;
      std::ranges::copy_if(state.axes, std::back_inserter(plates),
                           [&](PlateId plate) { return std::ranges::count(batch, plate) == 0; });
      state = outer_->placeholder(plates, true);
    }
  }

  /// A column is a constant of each row's own solution. One that changes while the time runs on
  /// from row to row is more likely meant as an input.
  void check_constants(const Expr& expr) const {
    if (is_clock(expr) || !is_known(times_.tensor) || times_.axes.size() != 1) return;
    if (const Expr* meaning = meaning_of(expr)) return check_constants(*meaning);
    if (expr.kind != Expr::Kind::Name && expr.kind != Expr::Kind::Column) {
      const BuiltinFunction* function = find_function(expr);
      if (expr.kind == Expr::Kind::Index ||
          (function != nullptr && !std::holds_alternative<Elementwise>(function->kind)))
        return;
      for (const Expr& operand : expr.operands) check_constants(operand);
      return;
    }
    const Variable* column = context_->inputs.resolve(expr);
    if (column == nullptr || !column->numbers.values.defined() || column->plates != times_.axes ||
        !context_->checked_constants.insert(column->name).second)
      return;
    const std::vector<double> times = to_vector(computed(times_.tensor));
    const std::vector<double> values = to_vector(column->numbers.values);
    std::size_t rises = 0;
    bool changes = false;
    for (std::size_t i = 1; i < std::min(times.size(), values.size()); ++i) {
      rises += times[i] > times[i - 1] ? 1 : 0;
      changes |= times[i] > times[i - 1] && std::abs(values[i] - values[i - 1]) > 0;
    }
    if (!changes || 3 * rises < 2 * (times.size() - 1)) return;
    warn(fmt::format(
        R"("{0}" changes as "{1}" runs on, but the ODE holds each row's value from time 0 to that row's time. If it is an input that changes on the way, write it as a function of the time, as in where({1} < 5, 1, 0))",
        column->name, to_string(*clock_)));
  }

  bool is_clock(const Expr& expr) const {
    return expr.kind == clock_->kind && to_string(expr) == to_string(*clock_);
  }

  /// The right side, if `expr` names a definition.
  const Expr* meaning_of(const Expr& expr) const {
    const Statement* found =
        expr.kind == Expr::Kind::Name ? context_->declaration(expr.text) : nullptr;
    const bool is_earlier = found != nullptr && found < statements_.front();
    return is_earlier && found->kind == Statement::Kind::Define &&
                   !mentions(found->value, expr.text) && found->series.empty()
               ? &found->value
               : nullptr;
  }

  /// Whether it changes along the way, with a state or with the time.
  bool varies(const Expr& expr) const {
    if (is_clock(expr) ||
        (expr.kind == Expr::Kind::Name && std::ranges::count(names_, spelling(expr)) > 0))
      return true;
    if (const Expr* meaning = meaning_of(expr)) return varies(*meaning);
    const Expr* time = meaning_of(*clock_);
    if (time != nullptr && mentions(*time, expr.text) && expr.kind == Expr::Kind::Name) {
      const Variable* data = context_->inputs.resolve(expr);
      if (data != nullptr && !data->plates.empty()) {
        fail(
            expr.place,
            fmt::format(
                R"(within the ODE only "{}" moves with time, and "{}" would stand still; write the slope in terms of "{}")",
                clock_->text, expr.text, clock_->text));
      }
    }
    const BuiltinFunction* function = find_function(expr);
    // A summary of the times, such as their mean, is that of the data.
    if (function != nullptr && std::holds_alternative<Reduction>(function->kind) &&
        is_clock(expr.operands.at(0)))
      return false;
    for (std::size_t i = 0; i < expr.operands.size() && expr.kind != Expr::Kind::Column; ++i) {
      const bool is_label = function != nullptr ? function->takes_plate_at(expr, i)
                                                : expr.kind == Expr::Kind::Index && i > 0;
      if (!is_label && varies(expr.operands[i])) return true;
    }
    return false;
  }

  std::vector<Array> slopes_at(const std::vector<Array>& states, const Array& time) {
    const auto substitute = [&](const Expr& expr, Evaluator& inner) -> std::optional<Array> {
      if (!varies(expr)) {
        if (!inputs_.contains(&expr)) inputs_[&expr] = outer_->evaluate_any(expr);
        return inputs_.at(&expr);
      }
      if (is_clock(expr)) return time;
      if (const Expr* meaning = meaning_of(expr)) return inner.evaluate_any(*meaning);
      if (expr.kind == Expr::Kind::Name)
        return states.at(std::ranges::find(names_, expr.text) - names_.begin());
      Array value = inner.Evaluator::evaluate_any(expr);
      note_mixing(expr, value, inner);
      return value;
    };
    SubstitutingEvaluator evaluator(*context_, outer_->rows(), substitute);
    std::vector<Array> slopes;
    slopes.reserve(statements_.size());
    for (const Statement* statement : statements_)
      slopes.push_back(evaluator.evaluate(statement->value.operands[0]));
    return slopes;
  }

  void note_mixing(const Expr& expr, const Array& value, Evaluator& inner) {
    const BuiltinFunction* function = find_function(expr);
    if (expr.kind != Expr::Kind::Index &&
        (function == nullptr || std::holds_alternative<Elementwise>(function->kind)))
      return;
    for (std::size_t i = 0; i < expr.operands.size(); ++i) {
      const Expr& operand = expr.operands[i];
      if (function != nullptr && function->takes_plate_at(expr, i)) {
        mixed_.insert(context_->plate(operand));
      } else if (find_family(operand) == nullptr && (function != nullptr || i == 0) &&
                 varies(operand)) {
        for (const PlateId plate : inner.evaluate_any(operand).plates()) {
          if (!value.has(plate)) mixed_.insert(plate);
        }
      }
    }
    // A lookup may also lead back into its own plate.
    for (const Expr& index :
         std::span(expr.operands).subspan(function == nullptr ? 1 : expr.operands.size())) {
      const Variable* column = context_->inputs.resolve(index);
      if (column != nullptr && column->levels.plate) mixed_.insert(*column->levels.plate);
    }
  }

  std::vector<const Statement*> statements_;
  Evaluator* outer_;
  Context* context_;
  Names names_;
  const Expr* clock_ = nullptr;
  Array times_;
  std::vector<Array> starts_;
  /// Placeholders, whose first `batch_axes_` plates are the same.
  std::vector<Array> states_;
  int batch_axes_ = 0;
  /// The plates along which a slope takes several elements of a state together.
  std::set<PlateId> mixed_;
  /// The largest parts of the slopes that stand still.
  std::map<const Expr*, Array> inputs_;
};

}  // namespace

std::map<std::string, Array> solved_system(const std::vector<const Statement*>& statements,
                                           Evaluator& evaluator) {
  return OdeSystem(statements, evaluator).solved();
}

}  // namespace ppl::spec
