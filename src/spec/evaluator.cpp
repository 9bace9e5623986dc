#include "spec/evaluator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ppl/ops.hpp"
#include "spec/builtins.hpp"
#include "spec/families.hpp"

namespace ppl::spec {
namespace {

void check_arguments(const Expr& call, std::size_t least, std::size_t most, std::string_view form) {
  for (const Expr& argument : call.operands) {
    if (!argument.keyword.empty()) {
      fail(argument.place,
           fmt::format("{} takes no keywords; write {}{}", call.text, call.text, form));
    }
  }
  if (call.operands.size() < least || call.operands.size() > most) {
    fail(call.place, fmt::format("wrong number of arguments; write {}{}", call.text, form));
  }
}

[[noreturn]] void fail_unknown_function(const Expr& call) {
  if (call.text == "prev") {
    unsupported(call.place, fmt::format("the function \"{}\"", call.text));
  }
  if (std::ranges::count(distribution_names(), call.text) > 0) {
    fail(call.place, fmt::format(R"({} is a distribution, which belongs after "~")", call.text));
  }
  Names known = elementwise_function_names();
  std::ranges::move(reduction_names(), std::back_inserter(known));
  known.insert(known.end(), {"softmax", "cumsum", "dot"});
  fail(call.place,
       fmt::format("unknown function \"{}\"{}", call.text, suggestion(call.text, known)));
}

[[noreturn]] void fail_subsampled(const Expr& call, std::string_view what, const PlateInfo& plate) {
  fail(call.place,
       fmt::format("{0} needs every row of \"{1}\", but a step has only a batch of {2}; "
                   "remove \"batch\" from plate \"{1}\"",
                   what, plate.name, plate.batch));
}

}  // namespace

const Statement* Context::declaration(std::string_view name) const {
  if (inputs.find_variable(name) != nullptr) return nullptr;
  for (const Statement& statement : statements) {
    const bool declares =
        statement.kind != Statement::Kind::Target && statement.kind != Statement::Kind::Report;
    if (declares && statement.subject.kind == Expr::Kind::Name && statement.subject.text == name) {
      return &statement;
    }
  }
  return nullptr;
}

PlateId Context::plate(const Expr& name) const {
  if (name.kind != Expr::Kind::Name) fail(name.place, "expected a plate's name here");
  if (const std::optional<PlateId> id = inputs.find_plate(spelling(name))) return *id;
  const std::string hint = did_you_mean(name.text, inputs.plate_names());
  fail(name.place, fmt::format("unknown plate \"{}\"{}", name.text,
                               hint.empty() ? "; plates come from [plates] and from dims" : hint));
}

PlateIds declared_plates(const Statement& statement, const Context& context) {
  PlateIds plates;
  for (const Expr& name : statement.plates) {
    const PlateId plate = context.plate(name);
    if (std::ranges::count(plates, plate) > 0) {
      fail(name.place, fmt::format("no array holds plate \"{0}\" twice; write the second as {0}'",
                                   spelling(name)));
    }
    plates.push_back(plate);
  }
  return plates;
}

Array Evaluator::evaluate(const Expr& expr) {
  return blaming(expr.place, [&] { return dispatch(expr); });
}

Array Evaluator::right_side(const Statement& statement) {
  Array value = evaluate(statement.value);
  if (statement.kind == Statement::Kind::Define && statement.plates.empty()) return value;

  const PlateIds plates = declared_plates(statement, *context_);
  for (const PlateId plate : value.plates()) {
    if (std::ranges::count(plates, plate) == 0) {
      fail(statement.subject.place,
           fmt::format("\"{}\" is declared over {}, but its value also varies over \"{}\"",
                       statement.subject.text, context_->inputs.describe(plates),
                       context_->inputs.plates[plate].name));
    }
  }
  const Shape shape = rows_->shape(plates);
  Tensor tensor = align(value, plates);
  if (tensor.shape() != shape) {
    if (tensor.rank() == 0) tensor = cast(tensor, context_->inputs.precision);
    tensor = broadcast_to(tensor, shape);
  }
  return {.tensor = tensor, .axes = plates, .latent = value.latent};
}

Array Evaluator::dispatch(const Expr& expr) {
  switch (expr.kind) {
    case Expr::Kind::Number: return {.tensor = expr.number};
    case Expr::Kind::Name: return lookup(expr);
    case Expr::Kind::Unary:
    case Expr::Kind::Binary: return elementwise(expr);
    case Expr::Kind::Call: return call(expr);
    case Expr::Kind::Text: unsupported(expr.place, "labels in expressions");
    case Expr::Kind::Column: unsupported(expr.place, "columns of tables");
    case Expr::Kind::Index:
      unsupported(expr.place, "indexing; arrays align by plate name with no brackets");
  }
  return {};
}

Array Evaluator::lookup(const Expr& name) {
  if (name.primes > 0) fail(name.place, "a prime marks a second axis over a plate, not a value");
  if (const auto found = values_.find(name.text); found != values_.end()) return found->second;

  if (const Variable* variable = context_->inputs.find_variable(name.text)) {
    if (variable->absent()) {
      fail(name.place, fmt::format("\"{}\" has no values to compute with; give it a file or values",
                                   name.text));
    }
    bind(name.text, rows_->select(*variable));
  } else if (defines_on_demand_) {
    bind(name.text, right_side(*context_->declaration(name.text)));
  } else {
    fail_unknown(name);
  }
  return values_.at(name.text);
}

void Evaluator::fail_unknown(const Expr& name) const {
  if (const Statement* later = context_->declaration(name.text)) {
    fail(name.place, fmt::format("\"{}\" is used before line {} gives it a value", name.text,
                                 later->subject.place.line()));
  }
  if (context_->inputs.find_plate(name.text)) {
    fail(name.place, fmt::format("\"{}\" is a plate, not a value", name.text));
  }
  Names known;
  for (const auto& entry : values_) known.push_back(entry.first);
  for (const Variable& variable : context_->inputs.variables) known.push_back(variable.name);
  fail(name.place, fmt::format("unknown name \"{}\"{}", name.text, did_you_mean(name.text, known)));
}

Array Evaluator::elementwise(const Expr& expr) {
  const Elementwise* function = expr.kind == Expr::Kind::Call
                                    ? find_function(expr.text)
                                    : find_operator(expr.text, expr.operands.size());
  std::vector<Array> operands;
  operands.reserve(expr.operands.size());
  for (const Expr& operand : expr.operands) operands.push_back(evaluate(operand));
  Array result = joint_layout(operands);

  Tensors aligned;
  for (const Array& operand : operands) aligned.push_back(align(operand, result.axes));
  result.tensor = function->apply(aligned);
  // The language has numbers alone: a comparison is 0 or 1.
  if (result.tensor.dtype() < DType::Float32) {
    result.tensor = cast(result.tensor, context_->inputs.precision);
  }
  return result;
}

Array Evaluator::call(const Expr& call) {
  if (const Elementwise* function = find_function(call.text)) {
    check_arguments(call, function->arity, function->arity,
                    function->arity == 1 ? "(x)" : "(condition, a, b)");
    return elementwise(call);
  }
  if (const std::optional<Reduction> how = find_reduction(call.text)) return reduction(call, *how);
  if (call.text == "softmax") return along_plate(call, ppl::softmax);
  if (call.text == "cumsum") return along_plate(call, ppl::cumsum);
  if (call.text == "dot") return dot(call);
  fail_unknown_function(call);
}

PlateId Evaluator::plate_argument(const Expr& argument, const Expr& operand,
                                  const Array& value) const {
  const PlateId plate = context_->plate(argument);
  if (!value.has(plate)) {
    fail(argument.place,
         fmt::format("{} does not vary over \"{}\"; its plates are {}", to_string(operand),
                     argument.text, context_->inputs.describe(value.plates())));
  }
  return plate;
}

Array Evaluator::reduction(const Expr& call, Reduction how) {
  check_arguments(call, 2, 2, "(x, plate)");
  const Expr& operand = call.operands[0];
  const Inputs& inputs = context_->inputs;

  const Variable* data =
      operand.kind == Expr::Kind::Name ? inputs.find_variable(operand.text) : nullptr;
  if (how == Reduction::Sum && data != nullptr && data->absent()) {
    Array total{.axes = data->plates};
    std::erase(total.axes, plate_argument(call.operands[1], operand, total));
    total.tensor = full(rows_->shape(total.axes), inputs.absent_total, inputs.precision);
    return total;
  }

  const Array x = evaluate(operand);
  const PlateId plate = plate_argument(call.operands[1], operand, x);
  const PlateInfo& info = inputs.plates[plate];
  if (how == Reduction::Sd && info.size() == 1) {
    fail(call.place, fmt::format("sd divides by n - 1, and plate \"{}\" has size 1", info.name));
  }
  if (!info.subsampled()) return reduce(how, x, plate);
  if (x.latent) fail_subsampled(call, fmt::format("{} of a latent", call.text), info);
  return over_all_rows(call, how, plate, [&](Evaluator& block) { return block.evaluate(operand); });
}

Array Evaluator::along_plate(const Expr& call, Tensor (*apply)(const Operand&, int)) {
  check_arguments(call, 2, 2, "(x, plate)");
  Array x = evaluate(call.operands[0]);
  const PlateId plate = plate_argument(call.operands[1], call.operands[0], x);
  const PlateInfo& info = context_->inputs.plates[plate];
  if (info.subsampled()) fail_subsampled(call, call.text, info);
  x.tensor = apply(x.tensor, x.axis_of(plate));
  return x;
}

Array Evaluator::dot(const Expr& call) {
  check_arguments(call, 2, 3, "(a, b) or dot(a, b, plate)");
  const std::vector<Expr>& arguments = call.operands;
  const Inputs& inputs = context_->inputs;
  const Array a = evaluate(arguments[0]);
  const Array b = evaluate(arguments[1]);

  PlateIds shared = a.plates();
  std::erase_if(shared, [&](PlateId plate) { return !b.has(plate); });
  if (arguments.size() == 3) {
    plate_argument(arguments[2], arguments[0], a);
    shared = {plate_argument(arguments[2], arguments[1], b)};
  } else if (shared.empty()) {
    fail(call.place, fmt::format("dot sums over a shared plate, but {} and {} share none",
                                 inputs.describe(a.plates()), inputs.describe(b.plates())));
  } else if (shared.size() > 1) {
    fail(call.place, fmt::format("the two sides share {}; say which to sum over: dot(a, b, plate)",
                                 inputs.describe(shared)));
  }

  const PlateId plate = shared.front();
  if (!inputs.plates[plate].subsampled()) return spec::dot(a, b, plate);
  if (a.latent || b.latent) fail_subsampled(call, "dot of a latent", inputs.plates[plate]);
  return over_all_rows(call, Reduction::Sum, plate, [&](Evaluator& block) {
    return multiply(block.evaluate(arguments[0]), block.evaluate(arguments[1]));
  });
}

Array Evaluator::over_all_rows(const Expr& call, Reduction how, PlateId plate,
                               const Operands& operand) {
  if (!context_->totals.contains(&call)) {
    const RowFunction for_block = [&](Rows& rows) {
      Evaluator block(*context_, rows);
      block.defines_on_demand_ = true;
      return operand(block);
    };
    context_->totals.emplace(&call, reduce_all_rows(how, for_block, plate, context_->inputs));
  }
  return rows_->select(context_->totals.at(&call));
}

}  // namespace ppl::spec
