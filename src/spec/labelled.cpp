#include "spec/labelled.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <functional>

#include "ppl/ops.hpp"
#include "spec/data/join.hpp"
#include "spec/data/levels.hpp"

namespace ppl::spec {
namespace {

std::optional<std::vector<double>> as_numbers(const io::Labels& labels) {
  if (!number_in(labels[0])) return std::nullopt;
  std::vector<double> numbers;
  for (const std::string& label : all_of(labels)) {
    const std::optional<double> number = number_in(label);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

Array label_to_compare(const Expr& label, const Expr& other, const Array& value,
                       const Context& context) {
  if (!value.codes.defined()) {
    fail(label.place, fmt::format("{} is numbers, so it cannot be compared with a label in quotes",
                                  to_string(other)));
  }
  const io::Labels& labels = context.inputs.labels_of(value.levels);
  const std::optional<std::int64_t> code = labels.find(label.text);
  // New rows need not have every label, and the fit has shown that this one is no slip.
  if (!code && !context.fitted) {
    fail(label.place, fmt::format(R"({} is never "{}"{})", to_string(other), label.text,
                                  suggestion(label.text, all_of(labels))));
  }
  return {.tensor = code.value_or(-1)};
}

Array codes_alone(Array x) {
  x.tensor = x.codes;
  x.is_text = true;
  return x;
}

using Key = std::vector<double>;

/// The numbers in a date and its time, such as "2024-03-01 12:30", "2024-Q1" or "1/3/2024".
std::optional<Key> parts_of_date(const std::string& label) {
  Key parts;
  std::vector<std::size_t> lengths;
  for (std::size_t at = 0; at < label.size();) {
    const std::size_t end = std::min(label.find_first_not_of("0123456789", at), label.size());
    if (end > at) {
      parts.push_back(number_in(label.substr(at, end - at)).value_or(0));
      lengths.push_back(end - at);
    } else if (std::string_view("-/.: TZQW+").find(label[at]) == std::string_view::npos) {
      return std::nullopt;
    }
    at = std::max(end, at + 1);
  }
  if (parts.size() < 2) return std::nullopt;
  if (lengths[0] == 4) return parts;
  if (parts.size() < 3 || lengths[0] > 2 || lengths[1] > 2) return std::nullopt;
  // The year goes first, and -1 notes that either of the next two may be the month.
  std::rotate(parts.begin(), parts.begin() + 2, parts.begin() + 3);
  parts.insert(parts.begin(), -1);
  return parts;
}

/// The first position that is not above the one before it, or the size.
std::size_t end_of_order(const std::vector<Key>& keys) {
  const auto last = std::ranges::adjacent_find(keys, std::greater_equal<>());
  return last == keys.end() ? keys.size() : last - keys.begin() + 1;
}

std::size_t end_of_date_order(std::vector<Key> keys) {
  if (!std::ranges::all_of(keys, [](const Key& key) { return key[0] < 0; }))
    return end_of_order(keys);
  std::size_t best = 0;
  for (int reading = 0; reading < 2; ++reading) {
    const bool has_months = std::ranges::all_of(keys, [](const Key& key) { return key[2] <= 12; });
    if (has_months) best = std::max(best, end_of_order(keys));
    for (Key& key : keys) std::swap(key[2], key[3]);
  }
  return best == 0 ? keys.size() : best;
}

}  // namespace

Array labels_as_values(PlateId plate, const Inputs& inputs) {
  const PlateInfo& info = inputs.plates[plate];
  const Tensor rows = arange(info.size());
  Array result{
      .tensor = rows, .axes = {plate}, .codes = rows, .levels = {info.base}, .is_text = true};
  if (info.labels.is_numbered()) return result;
  if (std::optional<std::vector<double>> numbers = as_numbers(info.labels)) {
    result.tensor = to_tensor({{info.size()}, std::move(*numbers)}, inputs.precision);
    result.is_text = false;
  }
  return result;
}

std::vector<Array> comparable(const Expr& comparison, Evaluator& evaluator) {
  const Context& context = evaluator.context();
  const bool label_first = comparison.operands[0].kind == Expr::Kind::Text;
  const Expr& left = comparison.operands[label_first ? 1 : 0];
  const Expr& right = comparison.operands[label_first ? 0 : 1];
  const Array a = evaluator.evaluate_any(left);
  if (right.kind == Expr::Kind::Text) {
    const Array label = label_to_compare(right, left, a, context);
    return {codes_alone(a), label};
  }
  const Array b = evaluator.evaluate_any(right);
  if (!a.is_text && !b.is_text) return {a, b};
  if (!a.codes.defined() || !b.codes.defined()) evaluator.evaluate(a.is_text ? left : right);
  return {codes_alone(a), positions_in(b, context.inputs.labels_of(a.levels), context.inputs)};
}

Array positions_in(const Array& x, const io::Labels& labels, const Inputs& inputs) {
  Array result = codes_alone(x);
  if (!x.codes.defined()) {
    result.tensor = full(x.tensor.shape(), -1, DType::Int32);
    for (std::int32_t position = 0; position < labels.size(); ++position) {
      const std::optional<double> number = number_in(labels[position]);
      if (number) result.tensor = where(equal(x.tensor, *number), position, result.tensor);
    }
  } else if (const io::Labels& own = inputs.labels_of(x.levels); own != labels) {
    const Positions positions = positions_of(all_of(labels));
    std::vector<std::int32_t> table;
    for (const std::string& label : all_of(own)) {
      table.push_back(positions.contains(label) ? static_cast<std::int32_t>(positions.at(label))
                                                : -1);
    }
    result.tensor = take(tensor(table, {table.size()}), x.codes);
  }
  return result;
}

Array one_hot(const Array& positions, PlateId classes, const Inputs& inputs) {
  const Tensor flags =
      equal(expand_dims(positions.tensor, -1), arange(inputs.plates[classes].size()));
  Array result{.tensor = flags, .axes = positions.axes, .latent = positions.latent};
  result.axes.push_back(classes);
  return result;
}

std::optional<std::string> disorder(const io::Labels& labels) {
  if (labels.is_numbered()) return std::nullopt;
  const Names all = all_of(labels);
  std::vector<Key> keys;
  std::size_t end = 0;
  if (const std::optional<std::vector<double>> numbers = as_numbers(labels)) {
    for (const double number : *numbers) keys.push_back({number});
    end = end_of_order(keys);
  } else {
    for (const std::string& label : all) {
      std::optional<Key> date = parts_of_date(label);
      if (!date) return std::nullopt;
      keys.push_back(std::move(*date));
    }
    end = end_of_date_order(std::move(keys));
  }
  if (end == all.size()) return std::nullopt;
  return fmt::format(R"("{}" comes after "{}")", all[end], all[end - 1]);
}

}  // namespace ppl::spec
