#include "io/write/draws_writer.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>
#include <set>
#include <utility>

namespace ppl::io {
namespace {

/// A variable's own axes come after "chain" and "draw".
constexpr std::size_t first_own_axis = 2;
/// A call into HDF5 costs as much as thousands of values, so small blocks are gathered.
constexpr std::size_t values_worth_a_call = 1 << 14;

class Namespace {
 public:
  /// The nearest name that NetCDF allows and that is still free.
  std::string claim(std::string name) {
    std::ranges::replace_if(
        name, [](unsigned char c) { return c == '/' || std::iscntrl(c) != 0; }, '_');
    const auto first = static_cast<unsigned char>(name.empty() ? ' ' : name.front());
    const bool starts_well = std::isalnum(first) != 0 || first == '_' || first >= 0x80;
    if (!starts_well) name.insert(name.begin(), '_');
    while (name.back() == ' ' || taken_.contains(name)) name += '_';
    taken_.insert(name);
    return name;
  }

 private:
  std::set<std::string> taken_;
};

hdf5::Dataset write_counting(const hdf5::Group& group, const std::string& name, std::int64_t first,
                             std::int64_t count) {
  constexpr std::int64_t part = 1 << 14;
  hdf5::Dataset dataset = group.create_dataset(name, hdf5::Element::Int64, {count});
  std::vector<std::int64_t> numbers;
  for (std::int64_t begin = 0; begin < count; begin += part) {
    numbers.resize(std::min(part, count - begin));
    std::iota(numbers.begin(), numbers.end(), first + begin);
    dataset.write({{begin}, {std::ssize(numbers)}}, numbers);
  }
  make_scale(dataset, name);
  return dataset;
}

/// Nothing unless each label is an integer in its one plain spelling, so "007" stays text.
std::optional<std::vector<std::int64_t>> as_integers(const Labels& labels) {
  constexpr std::int64_t part = 1 << 12;
  std::vector<std::int64_t> integers;
  for (std::int64_t begin = 0; begin < labels.size(); begin += part) {
    for (const std::string& label : labels.slice(begin, std::min(begin + part, labels.size()))) {
      std::from_chars(label.data(), label.data() + label.size(), integers.emplace_back());
      if (std::to_string(integers.back()) != label) return std::nullopt;
    }
  }
  return integers;
}

hdf5::Dataset write_coordinate(const hdf5::Group& group, const std::string& name,
                               const Labels& labels) {
  if (labels.is_numbered()) return write_counting(group, name, 1, labels.size());
  const std::optional<std::vector<std::int64_t>> integers = as_integers(labels);
  hdf5::Dataset dataset = integers
                              ? group.create_dataset(name, hdf5::Element::Int64, {labels.size()})
                              : write_labels(group, name, labels);
  if (integers) dataset.write({{0}, {labels.size()}}, *integers);
  make_scale(dataset, name);
  return dataset;
}

bool continues(const hdf5::Hyperslab& earlier, const hdf5::Hyperslab& later) {
  if (earlier.start.size() <= first_own_axis) return false;
  hdf5::Hyperslab expected = earlier;
  expected.start[first_own_axis] += earlier.shape[first_own_axis];
  expected.shape[first_own_axis] = later.shape[first_own_axis];
  return later.start == expected.start && later.shape == expected.shape;
}

}  // namespace

DrawsWriter::StoredNames::StoredNames(const std::vector<Variable>& variables, bool has_draws) {
  Namespace names;
  if (has_draws) {
    names.claim("chain");
    names.claim("draw");
  }
  for (const Variable& variable : variables)
    of_variables[variable.name] = names.claim(variable.name);
  for (const Variable& variable : variables) {
    for (const Dimension& dimension : variable.dimensions) {
      if (!of_dimensions.contains(dimension.name))
        of_dimensions[dimension.name] = names.claim(dimension.name);
    }
  }
}

void DrawsWriter::begin_group(const std::string& name, Length length,
                              const std::vector<Variable>& variables) {
  end_group();
  const hdf5::Group& group = group_.emplace(create_ordered_group(file_.root(), name));
  const StoredNames names(variables, length.draws > 0);
  std::vector<hdf5::Dataset> leading;
  length_ = length;
  const auto [chains, draws] = length;
  if (draws > 0) {
    leading.push_back(write_counting(group, "chain", 0, chains));
    leading.push_back(write_counting(group, "draw", 0, draws));
  }

  for (const Variable& variable : variables) {
    hdf5::Extents shape = draws > 0 ? hdf5::Extents{chains, draws} : hdf5::Extents{};
    std::size_t& size = sizes_[variable.name] = 1;
    for (const Dimension& dimension : variable.dimensions)
      size *= shape.emplace_back(dimension.labels.size());
    const std::string& claimed = names.of_variables.at(variable.name);
    hdf5::Dataset dataset = group.create_dataset(claimed, element_of(variable.stored_as), shape);
    if (claimed != variable.name) dataset.set_attribute("long_name", variable.name);
    // NetCDF has no booleans, and this is how xarray marks them.
    if (variable.stored_as == DType::Bool) dataset.set_attribute("dtype", "bool");
    variables_.emplace(variable.name, std::move(dataset));
  }

  std::map<std::string, hdf5::Dataset> coordinates;
  for (const Variable& variable : variables) {
    const hdf5::Dataset& dataset = variables_.at(variable.name);
    int axis = 0;
    for (const hdf5::Dataset& scale : leading) attach_scale(dataset, axis++, scale);
    for (const auto& [dimension, labels] : variable.dimensions) {
      if (!coordinates.contains(dimension)) {
        const std::string& claimed = names.of_dimensions.at(dimension);
        hdf5::Dataset coordinate = write_coordinate(group, claimed, labels);
        if (claimed != dimension) coordinate.set_attribute("long_name", dimension);
        coordinates.emplace(dimension, std::move(coordinate));
      }
      attach_scale(dataset, axis++, coordinates.at(dimension));
    }
  }
  // Closing the coordinates would write out what they have buffered too, but hide a failure.
  group.flush();
}

void DrawsWriter::annotate(const std::string& key, const std::string& text) {
  (group_ ? *group_ : file_.root()).set_attribute(key, text);
}

void DrawsWriter::write(const std::string& variable, int draw, const hdf5::Extents& start,
                        const hdf5::Extents& shape, std::span<const double> values) {
  if (length_.draws == 0) {
    variables_.at(variable).write({start, shape}, values);
    return;
  }
  if (values.size() == sizes_.at(variable) && values.size() < values_worth_a_call) {
    PendingDraws& run = pending_draws_;
    if (variable != run.variable || draw != run.first + run.count ||
        run.values.size() >= length_.chains * values_worth_a_call) {
      write_pending_draws();
      run = {variable, shape, draw};
    }
    run.values.insert(run.values.end(), values.begin(), values.end());
    ++run.count;
    return;
  }
  hdf5::Hyperslab block{{draw % length_.chains, draw / length_.chains}, {1, 1}};
  block.start.insert(block.start.end(), start.begin(), start.end());
  block.shape.insert(block.shape.end(), shape.begin(), shape.end());
  if (values.size() >= values_worth_a_call) {
    variables_.at(variable).write(block, values);
    return;
  }
  if (variable == pending_.variable && continues(pending_.block, block)) {
    pending_.block.shape[first_own_axis] += block.shape[first_own_axis];
    pending_.values.insert(pending_.values.end(), values.begin(), values.end());
  } else {
    write_pending();
    pending_ = {variable, std::move(block), {values.begin(), values.end()}};
  }
  if (pending_.values.size() >= values_worth_a_call) write_pending();
}

void DrawsWriter::write_pending() {
  const Pending ready = std::exchange(pending_, {});
  if (!ready.values.empty()) variables_.at(ready.variable).write(ready.block, ready.values);
}

void DrawsWriter::write_pending_draws() {
  const PendingDraws run = std::exchange(pending_draws_, {});
  const int chains = length_.chains;
  for (int lead = 0; lead < std::min(chains, run.count); ++lead) {
    const std::int64_t size = std::ssize(run.values) / run.count;
    hdf5::Hyperslab block{{(run.first + lead) % chains, (run.first + lead) / chains}, {1, 0}};
    std::vector<double> values;
    for (int i = lead; i < run.count; i += chains, ++block.shape[1])
      std::copy_n(run.values.begin() + i * size, size, std::back_inserter(values));
    block.start.resize(first_own_axis + run.shape.size());
    block.shape.insert(block.shape.end(), run.shape.begin(), run.shape.end());
    variables_.at(run.variable).write(block, values);
  }
}

void DrawsWriter::end_group() {
  write_pending();
  write_pending_draws();
  file_.root().flush();
  variables_.clear();
  group_.reset();
}

void DrawsWriter::commit() {
  end_group();
  file_.commit();
}

}  // namespace ppl::io
