#include "capi/table/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <ranges>
#include <stdexcept>

#include "capi/table/row.hpp"
#include "traced/tracing.hpp"

namespace ppl::table {
namespace {

using Json = nlohmann::ordered_json;
using Table = std::map<std::string, Rows, std::less<>>;

const Table& all_rows() {
  static const Table table = [] {
    Table rows;
    for (const auto subject : {arithmetic_rows, layout_rows, indexing_rows, statement_rows,
                               loop_rows, family_rows, handler_rows, layer_rows, fitting_rows}) {
      for (Row& each : subject()) rows[each.name].push_back(std::move(each));
    }
    return rows;
  }();
  return table;
}

Value literal(const std::string& text) {
  if (text == "none") return {};
  if (text == "[]") return Value::of(Values());
  if (text == "true" || text == "false") return Value::of(text == "true");
  if (text.front() == '\'') return Value::of(text.substr(1, text.size() - 2));
  const Json number = Json::parse(text);
  return number.is_number_integer() ? Value::of(number.get<std::int64_t>())
                                    : Value::of(number.get<double>());
}

Json to_json(const Value& value) {
  if (const auto* truth = value.as<bool>()) return *truth;
  if (const auto* integer = value.as<std::int64_t>()) return *integer;
  if (const auto* real = value.as<double>()) return *real;
  if (const auto* text = value.as<std::string>()) return *text;
  return value.is_none() ? Json() : Json::array();
}

/// As the user wrote it: without the module, and without the mark of a row that a binding wraps.
std::string_view short_name(const Row& row) {
  const std::string_view name = std::string_view(row.name).substr(row.name.rfind('.') + 1);
  return name == "new" ? std::string_view(row.name).substr(0, row.name.find('.'))
                       : name.substr(name.starts_with('_') ? 1 : 0);
}

std::string call_text(const Row& row) {
  Names words;
  for (const Parameter& parameter : row.parameters) {
    const std::string word = parameter.name + (parameter.needs_keyword ? "=..." : "");
    if (parameter.name != "self") words.push_back(parameter.fallback ? "[" + word + "]" : word);
  }
  return fmt::format("{}({})", short_name(row), fmt::join(words, ", "));
}

/// One for each parameter, or nothing if the arguments do not fit. An argument without a keyword
/// goes to the first parameter that is still free.
std::optional<Values> in_order(const Row& row, const Fields& arguments) {
  const std::vector<Parameter>& parameters = row.parameters;
  std::vector<const Value*> given(parameters.size());
  for (const auto& [keyword, value] : arguments) {
    const std::ptrdiff_t position =
        keyword.empty()
            ? std::ranges::find(given, nullptr) - given.begin()
            : std::ranges::find(parameters, keyword, &Parameter::name) - parameters.begin();
    if (position == std::ssize(given) || given[position] != nullptr ||
        (keyword.empty() && parameters[position].needs_keyword))
      return std::nullopt;
    given[position] = &value;
  }
  Values values;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i] == nullptr && !parameters[i].fallback) return std::nullopt;
    values.push_back(given[i] != nullptr ? *given[i] : *parameters[i].fallback);
  }
  return values;
}

void collect(const Values& values, std::vector<const Quantity*>& tensors) {
  for (const Value& value : values) {
    if (const auto* x = value.as<Quantity>()) tensors.push_back(x);
    if (const auto* list = value.as<Values>()) collect(*list, tensors);
  }
}

/// What is known of the data in `operands` holds for a result that is made of them.
Value inheriting(const Value& result, const std::vector<const Quantity*>& operands, Use use) {
  if (const auto* list = result.as<Values>()) {
    Values items;
    for (const Value& item : *list) items.push_back(inheriting(item, operands, use));
    return Value::of(items);
  }
  Quantity x = *result.as<Quantity>();
  x.is_weak = std::ranges::all_of(operands, &Quantity::is_weak);
  x.has_gaps = x.is_weak && std::ranges::any_of(operands, &Quantity::has_gaps);
  x.is_absent = x.is_weak && std::ranges::any_of(operands, &Quantity::is_absent);
  for (const Quantity* operand : operands) {
    if (use == Use::Arithmetic && x.axes.empty() && operand->shape() == x.shape())
      x.axes = operand->axes;
  }
  if (use == Use::Layout && !operands.empty()) x.levels = operands.front()->levels;
  return Value::of(x);
}

/// NaN in a statistic over rows would pass for a gap in all that is made of it.
void check_statistic(const Row& row, const Quantity& result,
                     const std::vector<const Quantity*>& operands) {
  const auto is_summarised = [&](const Quantity* x) {
    return x->has_gaps && !x->is_absent && element_count(x->shape()) > result.values.size() &&
           (result.shape().empty() || result.shape().front() != x->shape().front());
  };
  if (!is_real(result.dtype()) || std::ranges::none_of(operands, is_summarised) ||
      !can_be_computed(result.values))
    return;
  if (std::ranges::any_of(to_vector(result.values), [](double x) { return std::isnan(x); })) {
    throw Error(fmt::format(
        "{}: the data have missing values, so this is NaN; leave them out, as np.nanmean does",
        short_name(row)));
  }
}

std::variant<Value, Row::Mismatch> run(const Row& row, const Values& values) {
  std::vector<const Quantity*> operands;
  collect(values, operands);
  const bool of_data = std::ranges::all_of(operands, &Quantity::is_weak);
  const auto is_text = [](const Quantity* x) { return x->levels.has_value(); };
  if (row.use == Use::Arithmetic && std::ranges::any_of(operands, is_text)) {
    throw Error(
        fmt::format("{}: one operand is text or categories, which can index, be compared with a "
                    "label, or go through one_hot",
                    short_name(row)));
  }
  Casting casting = Casting::for_use(row.use, of_data);
  auto outcome = row.call(values, casting);
  const Value* result = std::get_if<Value>(&outcome);
  if (result == nullptr || !row.inherits || (row.use != Use::Arithmetic && row.use != Use::Layout))
    return outcome;

  const auto is_float32 = [](const Quantity* x) {
    return x != nullptr && x->dtype() == DType::Float32;
  };
  const bool was_narrowed =
      is_float32(result->as<Quantity>()) && std::ranges::none_of(operands, is_float32);
  if (was_narrowed && row.use == Use::Arithmetic &&
      (of_data || current_precision() == DType::Float64)) {
    casting.widens_integers = true;
    outcome = row.call(values, casting);
  }
  const Value& made = std::get<Value>(outcome);
  if (row.use == Use::Arithmetic && made.as<Quantity>() != nullptr)
    check_statistic(row, *made.as<Quantity>(), operands);
  Value whole = inheriting(made, operands, row.use);
  if (!row.is_statistic || !of_data || operands.empty() || !traced::current_tracing() ||
      !can_be_computed(whole.as<Quantity>()->values))
    return whole;
  const std::optional<Quantity> fitted = traced::current_tracing()->note_statistic(
      row.name, operands.front()->shape(), *whole.as<Quantity>());
  return fitted ? Value::of(*fitted) : whole;
}

}  // namespace

Row parsed_row(std::string_view signature, const Names& types) {
  const std::size_t bracket = signature.find('(');
  Row row{.name = std::string(signature.substr(0, bracket)),
          .is_property = bracket == std::string_view::npos};
  std::string list =
      row.is_property ? (row.name.ends_with('=') ? "self,value" : "self")
                      : std::string(signature.substr(bracket + 1, signature.size() - bracket - 2));
  std::erase(list, ' ');
  bool needs_keyword = false;
  for (const auto part : std::views::split(list, ',')) {
    const std::string word(part.begin(), part.end());
    if (word == "*") {
      needs_keyword = true;
      continue;
    }
    const std::size_t equals = word.find('=');
    Parameter parameter{word.substr(0, equals), types.at(row.parameters.size()), std::nullopt,
                        needs_keyword};
    if (equals != std::string::npos) parameter.fallback = literal(word.substr(equals + 1));
    row.parameters.push_back(std::move(parameter));
  }
  if (row.parameters.size() != types.size())
    throw std::logic_error(fmt::format("{} lacks a parameter", signature));
  return row;
}

Value invoke(std::string_view name, const Fields& arguments) {
  const auto found = all_rows().find(name);
  if (found == all_rows().end()) throw Error(fmt::format(R"(the catalogue has no "{}")", name));
  std::string mismatch;
  for (const Row& row : found->second) {
    const std::optional<Values> values = in_order(row, arguments);
    if (!values) continue;
    auto outcome = run(row, *values);
    if (auto* result = std::get_if<Value>(&outcome)) return std::move(*result);
    const std::size_t position = std::get<Row::Mismatch>(outcome).position;
    const Parameter& parameter = row.parameters[position];
    if (!mismatch.empty()) continue;
    mismatch = fmt::format(R"({}: "{}" must be {}, but is {})", short_name(row), parameter.name,
                           described(parameter.type), described((*values)[position].type()));
  }
  if (!mismatch.empty()) throw Error(mismatch);
  Names valid;
  for (const Row& row : found->second) valid.push_back(call_text(row));
  throw Error(fmt::format("these arguments do not fit {}", listed(valid, "or")));
}

std::string catalogue() {
  Json json = Json::array();
  for (const Rows& overloads : std::views::values(all_rows())) {
    for (const Row& row : overloads) {
      Json parameters = Json::array();
      for (const auto& [name, type, fallback, needs_keyword] : row.parameters) {
        parameters.push_back({{"name", name}, {"type", type}, {"needs_keyword", needs_keyword}});
        if (fallback) parameters.back()["default"] = to_json(*fallback);
      }
      json.push_back({{"name", row.name},
                      {"is_property", row.is_property},
                      {"parameters", parameters},
                      {"result", row.result},
                      {"doc", row.doc}});
    }
  }
  return json.dump();
}

}  // namespace ppl::table
