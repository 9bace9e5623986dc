#include "spec/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "io/matrix.hpp"

namespace ppl::spec {
namespace {

/// The plates, named and in their order, but not yet sized.
std::vector<PlateInfo> list_plates(const Spec& spec) {
  std::vector<PlateInfo> plates;
  const auto add = [&](const std::string& name) -> PlateInfo& {
    const auto found = std::ranges::find(plates, name, &PlateInfo::name);
    return found != plates.end() ? *found : plates.emplace_back(PlateInfo{.name = name});
  };
  for (const DataEntry& data : spec.data) {
    if (data.dims.size() > 1) add(data.dims.front());
  }
  for (const PlateEntry& plate : spec.plates) {
    if (plate.batch > 0) add(plate.name).batch = plate.batch;
  }
  for (const DataEntry& data : spec.data) {
    for (const std::string& name : data.dims) add(name);
  }
  for (const PlateEntry& plate : spec.plates) add(plate.name);
  return plates;
}

class Opener {
 public:
  Opener(const Spec& spec, AbsentData absent)
      : spec_(&spec),
        absent_(absent),
        inputs_{.plates = list_plates(spec),
                .precision = spec.fit.precision,
                .absent_total = spec.simulate.total} {}

  Inputs open() && {
    for (const PlateEntry& plate : spec_->plates) {
      if (plate.size == 0) continue;
      settle(plate.name,
             plate.labels.empty() ? io::Labels::numbered(plate.size) : io::Labels(plate.labels),
             "[plates]", plate.place);
    }
    for (const DataEntry& data : spec_->data) inputs_.variables.push_back(open(data));
    check_sizes();
    return std::move(inputs_);
  }

 private:
  PlateId id(std::string_view name) const {
    return static_cast<PlateId>(&inputs_.plate(name) - inputs_.plates.data());
  }

  Variable open(const DataEntry& data) {
    Variable variable{.name = data.name};
    for (const std::string& name : data.dims) variable.plates.push_back(id(name));
    const std::string witness = fmt::format("\"{}\"", data.name);

    std::error_code ignored;
    if (data.numbers) {
      variable.values = to_tensor(*data.numbers, inputs_.precision);
      for (std::size_t axis = 0; axis < data.dims.size(); ++axis) {
        settle(data.dims[axis], io::Labels::numbered(data.numbers->shape[axis]), witness,
               data.place);
      }
    } else if (absent_ == AbsentData::Allow && !std::filesystem::exists(data.file, ignored)) {
      return variable;
    } else if (data.file.empty()) {
      fail(data.place, fmt::format(R"({} has no "file" or "values"; give it one, or draw it with )"
                                   "ppl simulate",
                                   witness));
    } else {
      ReadOptions options = data.options;
      options.name = data.name;
      const io::Matrix matrix =
          blaming(data.place, [&] { return io::read_matrix(data.file, options); });
      variable.matrix = matrix.data;
      variable.layers = matrix.origin.layers;
      std::erase(variable.layers, options.layer);
      settle(data.dims[0], matrix.rows, witness, data.place);
      settle(data.dims[1], matrix.columns, witness, data.place);
    }
    return variable;
  }

  /// Takes what `witness` says of a plate, which must agree with what was said before.
  void settle(const std::string& name, const io::Labels& labels, const std::string& witness,
              const Place& place) {
    PlateInfo& plate = inputs_.plates[id(name)];
    if (plate.size() != 0 && plate.size() != labels.size()) {
      fail(place, fmt::format("plate \"{}\" has size {} in {}, but {} in {}", name, labels.size(),
                              witness, plate.size(), witnesses_[name]));
    }
    if (plate.size() == 0 || (plate.labels.is_numbered() && !labels.is_numbered())) {
      plate.labels = labels;
      witnesses_[name] = witness;
    } else if (!labels.is_numbered() && labels != plate.labels) {
      unsupported(place, fmt::format("joining by label: {} and {} must list the same labels of "
                                     "plate \"{}\" in the same order",
                                     witnesses_[name], witness, name));
    }
  }

  void check_sizes() const {
    for (const DataEntry& data : spec_->data) {
      for (const std::string& name : data.dims) {
        if (inputs_.plate(name).size() != 0) continue;
        const std::string cause = data.file.empty()
                                      ? fmt::format("\"{}\" has no values", data.name)
                                      : fmt::format("{} does not exist", data.file.string());
        fail(data.place, fmt::format("{0}, so plate \"{1}\" needs a size; give one in [plates] or "
                                     "with --set plates.{1}.size=100",
                                     cause, name));
      }
    }
    for (const PlateEntry& plate : spec_->plates) {
      if (inputs_.plate(plate.name).size() != 0) continue;
      Names others = inputs_.plate_names();
      std::erase(others, plate.name);
      fail(plate.place, fmt::format("plate \"{}\" has no size, and no data lie along it{}",
                                    plate.name, did_you_mean(plate.name, others)));
    }
  }

  const Spec* spec_;
  AbsentData absent_;
  Inputs inputs_;
  /// Who gave each plate its labels.
  std::map<std::string, std::string> witnesses_;
};

/// A primed plate has the labels of the plate, and all its rows in every step.
void add_primed_plates(const Expr& expr, Inputs& inputs) {
  for (const Expr& operand : expr.operands) add_primed_plates(operand, inputs);
  const std::optional<PlateId> plain = inputs.find_plate(expr.text);
  if (expr.primes == 0 || !plain) return;
  const PlateInfo primed{spelling(expr), inputs.plates[*plain].labels};
  const std::optional<PlateId> known = inputs.find_plate(primed.name);
  if (!known) {
    inputs.plates.push_back(primed);
  } else if (inputs.plates[*known].size() != primed.size()) {
    fail(expr.place, fmt::format("plate \"{}\" has {} rows, but \"{}\" has {}", primed.name,
                                 inputs.plates[*known].size(), expr.text, primed.size()));
  }
}

}  // namespace

const Variable* Inputs::find_variable(std::string_view name) const {
  const auto found = std::ranges::find(variables, name, &Variable::name);
  return found == variables.end() ? nullptr : &*found;
}

std::optional<PlateId> Inputs::find_plate(std::string_view name) const {
  const auto found = std::ranges::find(plates, name, &PlateInfo::name);
  if (found == plates.end()) return std::nullopt;
  return static_cast<PlateId>(found - plates.begin());
}

const PlateInfo& Inputs::plate(std::string_view name) const {
  return plates.at(find_plate(name).value_or(plates.size()));
}

Names Inputs::plate_names() const {
  Names names;
  for (const PlateInfo& each : plates) names.push_back(each.name);
  return names;
}

std::string Inputs::describe(const PlateIds& ids) const {
  Names names;
  for (const PlateId id : ids) names.push_back(plates[id].name);
  return fmt::format("[{}]", fmt::join(names, ", "));
}

Inputs open_inputs(const Spec& spec, AbsentData absent) {
  Inputs inputs = Opener(spec, absent).open();
  for (const Statement& statement : spec.statements) {
    for (const Expr& plate : statement.plates) add_primed_plates(plate, inputs);
    add_primed_plates(statement.value, inputs);
  }
  return inputs;
}

Tensor to_tensor(const Numbers& numbers, DType precision) {
  if (numbers.shape.empty()) return numbers.values.front();
  const Shape shape(numbers.shape.begin(), numbers.shape.end());
  if (precision == DType::Float64) return tensor(std::span(numbers.values), shape);
  const std::vector<float> narrow(numbers.values.begin(), numbers.values.end());
  return tensor(std::span(narrow), shape);
}

}  // namespace ppl::spec
