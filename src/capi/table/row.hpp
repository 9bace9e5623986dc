// One call that another language can make. Its types are read from the C++ function.
//
//   row("softmax(x, axis=-1)", Use::Arithmetic, "exp(x), scaled to sum to one along the axis.",
//       [](const Tensor& x, int axis) { return softmax(x, axis); })
//
// "nn.Linear(...)" is in a module, and "Plate.take(self, ...)" is a method. A name without brackets
// is a property, and with "=" after it sets one. Parameters after "*" need their keywords. Rows of
// one name are tried in order.
#pragma once

#include <tuple>
#include <variant>

#include "capi/table/convert.hpp"

namespace ppl::table {

struct Parameter {
  std::string name;
  std::string type{};
  std::optional<Value> fallback{};
  bool needs_keyword = false;
};

struct Row {
  /// The position of an argument that has the wrong type.
  struct Mismatch {
    std::size_t position;
  };
  using Call = std::function<std::variant<Value, Mismatch>(const Values&, const Casting&)>;

  std::string name;
  bool is_property = false;
  /// Whether it summarises data as a mean does, so that a prediction keeps its fitted value.
  bool is_statistic = false;
  std::vector<Parameter> parameters{};
  std::string result{};
  std::string doc{};
  Use use = Use::Model;
  /// Whether it gives plain tensors, which inherit what is known of the data in its arguments.
  bool inherits = false;
  Call call{};
};

using Rows = std::vector<Row>;

/// A row without its function, from a signature and the types of its parameters.
Row parsed_row(std::string_view signature, const Names& types);

template <class Result, class... Arguments>
Row typed_row(std::string_view signature, Use use, std::string_view doc,
              std::function<Result(Arguments...)> function) {
  Row made = parsed_row(signature, {Convert<std::decay_t<Arguments>>::type()...});
  made.doc = doc;
  made.use = use;
  made.inherits = std::is_same_v<Result, Tensor> || std::is_same_v<Result, Tensors>;
  if constexpr (std::is_void_v<Result>) {
    made.result = "none";
  } else {
    made.result = Convert<Result>::type();
  }
  made.call = [function](const Values& values, [[maybe_unused]] const Casting& casting) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) -> std::variant<Value, Row::Mismatch> {
      [[maybe_unused]] const std::tuple converted{
          Convert<std::decay_t<Arguments>>::from(values[I], casting)...};
      std::size_t position = 0;
      if (!((std::get<I>(converted).has_value() && ++position > 0) && ...))
        return Row::Mismatch{position};
      if constexpr (std::is_void_v<Result>) {
        function(*std::get<I>(converted)...);
        return Value();
      } else {
        return to_value(function(*std::get<I>(converted)...));
      }
    }(std::index_sequence_for<Arguments...>());
  };
  return made;
}

template <class Function>
Row row(std::string_view signature, Use use, std::string_view doc, const Function& function) {
  // Through a pointer, all functions of one type share their code.
  if constexpr (requires { +function; }) {
    return typed_row(signature, use, doc, std::function(+function));
  } else {
    return typed_row(signature, use, doc, std::function(function));
  }
}

template <class Function>
Row row(std::string_view signature, std::string_view doc, const Function& function) {
  return row(signature, Use::Model, doc, function);
}

// The table, by subject.
Rows arithmetic_rows();
Rows layout_rows();
Rows indexing_rows();
Rows statement_rows();
Rows loop_rows();
Rows family_rows();
Rows handler_rows();
Rows layer_rows();
Rows fitting_rows();

/// Without an axis, NumPy works on all elements in order.
inline Tensor flat_unless(std::optional<int> axis, const Tensor& x) {
  return axis || x.rank() == 1 ? x : reshape(x, {x.size()});
}

/// Whether it is known while tracing.
bool can_be_computed(const Tensor& x);
/// For text: the positions of its labels among those of the plate that the axis stands for.
Tensor codes_along(const Quantity& text, const Axis& axis);
/// The minibatch of `x`, whose axis then ties the plate to the data.
Quantity taken(const Plate& plate, const Quantity& x, int axis);
/// Those that are active because the other language entered them, outermost first.
Plates plates_in_scope();

}  // namespace ppl::table
