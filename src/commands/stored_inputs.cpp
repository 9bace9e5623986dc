#include "commands/stored_inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>

#include "io/write/hdf5_output.hpp"
#include "lang/variables/rounding.hpp"
#include "lang/variables/selection.hpp"
#include "ppl/eval.hpp"
#include "workflow/stored_lists.hpp"

namespace ppl::spec {
namespace {

namespace hdf5 = io::hdf5;

constexpr std::int64_t most_nonzeros_kept = 1 << 18;

/// Members are numbered, since names in a spec may be anything.
template <class Item, class Write>
void write_each(const hdf5::Group& parent, const std::string& name, const std::vector<Item>& items,
                const Write& write) {
  const hdf5::Group list = parent.create_group(name);
  for (std::size_t i = 0; i < items.size(); ++i)
    write(list.create_group(std::to_string(i)), items[i]);
}

template <class Read>
void read_each(const hdf5::Group& parent, const std::string& name, const Read& read) {
  const hdf5::Group list = parent.group(name);
  for (std::size_t i = 0, count = list.members().size(); i < count; ++i) {
    read(list.group(std::to_string(i)));
  }
}

void store_labels(const hdf5::Group& group, const Labels& labels) {
  write_count(group, "size", labels.size());
  if (!labels.is_numbered()) io::write_labels(group, "labels", labels);
}

Labels load_labels(const hdf5::Group& group) {
  const std::int64_t size = count_attribute(group, "size");
  if (!group.has("labels")) return Labels::numbered(size);
  constexpr std::int64_t part = 4096;
  const hdf5::Dataset list = group.dataset("labels");
  LabelsBuilder labels;
  for (std::int64_t begin = 0; begin < size; begin += part) {
    for (const std::string& label : list.read_text(begin, std::min(begin + part, size)))
      labels.add(label);
  }
  return std::move(labels).finish();
}

void store_genes(const hdf5::Group& group, const GeneLabels& genes) {
  LabelsBuilder ids;
  LabelsBuilder labels;
  for (const auto& [id, label] : genes.by_id()) {
    ids.add(id);
    labels.add(label);
  }
  store_labels(group.create_group("ids"), std::move(ids).finish());
  store_labels(group, std::move(labels).finish());
  write_each(group, "lists", genes.lists(), [](const hdf5::Group& own, const Labels& list) {
    const std::set<std::string> repeats = LabelsBuilder::repeats_of(list);
    store_labels(own, list);
    store_labels(own.create_group("repeats"), Labels(Names(repeats.begin(), repeats.end())));
  });
}

GeneLabels load_genes(const hdf5::Group& group) {
  const Names ids = all_of(load_labels(group.group("ids")));
  const Names labels = all_of(load_labels(group));
  if (ids.size() != labels.size()) group.fail("its ids and its labels differ in number");
  std::map<std::string, std::string> by_id;
  for (std::size_t i = 0; i < ids.size(); ++i) by_id[ids[i]] = labels[i];
  std::vector<Labels> lists;
  if (group.has("lists")) {
    read_each(group, "lists", [&](const hdf5::Group& own) {
      const Names repeats = all_of(load_labels(own.group("repeats")));
      lists.push_back(with_repeats(all_of(load_labels(own)), {repeats.begin(), repeats.end()}));
    });
  }
  return {std::move(by_id), std::move(lists)};
}

void store_plates(const hdf5::Group& group, const PlateIds& plates) {
  write_reals(group, "plates", {plates.begin(), plates.end()}, hdf5::Element::Int32);
}

void store_matrix(const hdf5::Group& group, const Data& matrix, std::int64_t batch) {
  const DataInfo& info = matrix.info();
  const bool is_sparse = info.layout == Layout::Sparse;
  group.set_attribute("layout", is_sparse ? "sparse" : "dense");
  if (info.nonzeros > most_nonzeros_kept) {
    write_count(group, "nonzeros", info.nonzeros);
    write_count(group, "whole_numbers", info.whole_numbers ? 1 : 0);
    write_count(group, "capacity", is_sparse && batch > 0 ? matrix.source().capacity(batch) : 0);
    write_reals(group, "min", {info.min});
    write_reals(group, "max", {info.max});
    write_reals(group, "sum", {info.sum});
    return;
  }
  std::vector<double> places;
  std::vector<double> all;
  for_each_row(matrix, [&](std::int64_t row, auto columns, auto values) {
    for (const std::int32_t column : columns) {
      places.push_back(static_cast<double>(row * info.columns + column));
    }
    all.insert(all.end(), values.begin(), values.end());
  });
  write_reals(group, "places", places, hdf5::Element::Int64);
  write_reals(group, "values", all, hdf5::Element::Float32);
}

void store(const hdf5::Group& group, const WholeArray& stored, const Inputs& inputs) {
  store_plates(group, stored.plates);
  if (stored.matrix) {
    store_matrix(group, *stored.matrix, inputs.plates[stored.plates.front()].batch);
  } else {
    write_reals(group, "values", to_vector(stored.values), io::element_of(stored.values.dtype()));
  }
}

void store(const hdf5::Group& group, const Variable& variable, const Inputs& inputs) {
  group.set_attribute("name", variable.name);
  group.set_attribute("entry", variable.entry);
  write_count(group, "is_column", variable.is_column ? 1 : 0);
  store_plates(group, variable.plates);
  if (!variable.numbers.empty()) store(group.create_group("numbers"), variable.numbers, inputs);
  if (!variable.codes.empty()) store(group.create_group("codes"), variable.codes, inputs);
  if (variable.levels.plate) write_count(group, "indexes", std::int64_t(*variable.levels.plate));
  store_labels(group, variable.levels.texts);
  write_each(group, "gaps", variable.gaps,
             [&](const hdf5::Group& own, const WholeArray& gaps) { store(own, gaps, inputs); });
}

/// A matrix that was left in its file.
class Reopened : public Source {
 public:
  Reopened(DataInfo info, std::int64_t batch, std::int64_t capacity, std::function<Data()> open)
      : info_(std::move(info)), batch_(batch), capacity_(capacity), open_(std::move(open)) {}

  const DataInfo& info() const override { return info_; }
  std::int64_t capacity(std::int64_t batch) const override {
    return batch == batch_ ? capacity_ : source().capacity(batch);
  }
  void read(std::span<const std::int64_t> rows, const RowBuffers& out) const override {
    source().read(rows, out);
  }
  std::optional<std::int64_t> nonzeros_in(std::span<const std::int64_t> rows) const override {
    return source().nonzeros_in(rows);
  }
  std::int64_t resident_bytes() const override { return data_ ? source().resident_bytes() : 0; }

 private:
  const Source& source() const {
    const std::scoped_lock lock(mutex_);
    return (data_ ? *data_ : data_.emplace(open_())).source();
  }

  DataInfo info_;
  std::int64_t batch_;
  std::int64_t capacity_;
  std::function<Data()> open_;
  mutable std::mutex mutex_;
  mutable std::optional<Data> data_;
};

class Loader {
 public:
  Loader(DType precision, std::function<Inputs()> reopen)
      : inputs_{.precision = precision},
        reopened_([reopen = std::move(reopen), kept = std::make_shared<std::optional<Inputs>>()] {
          return *kept ? &**kept : &kept->emplace(reopen());
        }) {}

  Inputs load(const hdf5::Group& group) && {
    read_each(group, "plates", [&](const hdf5::Group& own) {
      inputs_.plates.push_back({.name = read_text_attribute(own, "name"),
                                .labels = load_labels(own),
                                .batch = count_attribute(own, "batch"),
                                .base = static_cast<PlateId>(count_attribute(own, "base"))});
      if (own.has("dates")) inputs_.plates.back().dates = load_labels(own.group("dates"));
      if (own.has("step")) {
        inputs_.plates.back().stacked_step = {
            static_cast<Step::Unit>(count_attribute(own, "step_unit")), read_real(own, "step")};
      }
      if (own.has("genes")) inputs_.plates.back().genes = load_genes(own.group("genes"));
    });
    for (const PlateInfo& plate : inputs_.plates) checked(group, static_cast<double>(plate.base));
    read_each(group, "tables", [&](const hdf5::Group& own) {
      inputs_.columns[read_text_attribute(own, "entry")] = read_texts(own, "columns");
    });
    read_each(group, "variables",
              [&](const hdf5::Group& own) { inputs_.variables.push_back(variable(own)); });
    return std::move(inputs_);
  }

 private:
  /// Finds a part of a variable again.
  using Part = std::function<const WholeArray&(const Variable&)>;

  PlateId checked(const hdf5::Group& group, double plate) const {
    if (!(plate >= 0 && plate < static_cast<double>(inputs_.plates.size()))) {
      group.fail("it names a plate that the checkpoint lacks");
    }
    return static_cast<PlateId>(plate);
  }

  PlateIds plates(const hdf5::Group& group) const {
    PlateIds ids;
    for (const double plate : read_reals(group, "plates")) ids.push_back(checked(group, plate));
    return ids;
  }

  Variable variable(const hdf5::Group& group) const {
    Variable result{.name = read_text_attribute(group, "name"),
                    .entry = read_text_attribute(group, "entry"),
                    .is_column = count_attribute(group, "is_column") != 0,
                    .plates = plates(group),
                    .levels = {.texts = load_labels(group)}};
    if (group.has("numbers"))
      result.numbers = stored(group.group("numbers"), result, &Variable::numbers);
    if (group.has("codes")) result.codes = stored(group.group("codes"), result, &Variable::codes);
    if (group.has_attribute("indexes")) {
      result.levels.plate = checked(group, static_cast<double>(count_attribute(group, "indexes")));
    }
    read_each(group, "gaps", [&](const hdf5::Group& own) {
      const Part part = [i = result.gaps.size()](const Variable& whole) -> const WholeArray& {
        return whole.gaps.at(i);
      };
      result.gaps.push_back(stored(own, result, part));
    });
    return result;
  }

  WholeArray stored(const hdf5::Group& group, const Variable& owner, const Part& part) const {
    WholeArray result{.plates = plates(group)};
    Numbers numbers;
    for (const PlateId plate : result.plates) numbers.shape.push_back(inputs_.plates[plate].size());
    if (const std::optional<std::string> layout = group.text_attribute("layout")) {
      if (numbers.shape.size() != 2) group.fail("a matrix must have two plates");
      const DataInfo info{.name = owner.name,
                          .rows = numbers.shape[0],
                          .columns = numbers.shape[1],
                          .layout = layout == "sparse" ? Layout::Sparse : Layout::Dense};
      result.matrix = group.has("values") ? kept_matrix(group, info)
                                          : left_matrix(group, info, result.plates[0], part);
      return result;
    }
    numbers.values = read_reals(group, "values");
    const Shape shape(numbers.shape.begin(), numbers.shape.end());
    if (std::ssize(numbers.values) != element_count(shape))
      group.fail("its values do not fill its plates");
    result.values =
        group.dataset("values").holds_integers()
            ? tensor(std::vector<std::int32_t>(numbers.values.begin(), numbers.values.end()), shape)
            : to_exact_tensor(numbers, inputs_.precision);
    return result;
  }

  static Data kept_matrix(const hdf5::Group& group, const DataInfo& info) {
    const std::vector<double> places = read_reals(group, "places");
    const std::vector<double> all = read_reals(group, "values");
    if (places.size() != all.size()) group.fail("its places and its values differ in number");
    DataBuilder builder(info.name, info.columns, info.layout);
    std::size_t next = 0;
    for (std::int64_t row = 0; row < info.rows; ++row) {
      const auto first = static_cast<double>(row * info.columns);
      std::vector<std::int32_t> columns;
      std::vector<float> values;
      for (; next < all.size() && places[next] - first < static_cast<double>(info.columns);
           ++next) {
        columns.push_back(static_cast<std::int32_t>(places[next] - first));
        values.push_back(static_cast<float>(all[next]));
      }
      builder.add_row(columns, values);
    }
    return std::move(builder).finish();
  }

  Data left_matrix(const hdf5::Group& group, DataInfo info, PlateId rows, const Part& part) const {
    info.nonzeros = count_attribute(group, "nonzeros");
    info.whole_numbers = count_attribute(group, "whole_numbers") != 0;
    info.min = read_real(group, "min");
    info.max = read_real(group, "max");
    info.sum = read_real(group, "sum");
    const auto open = [reopened = reopened_, number = inputs_.variables.size(), part] {
      return *part(reopened()->variables.at(number)).matrix;
    };
    return Data(std::make_shared<Reopened>(std::move(info), inputs_.plates[rows].batch,
                                           count_attribute(group, "capacity"), open));
  }

  Inputs inputs_;
  std::function<const Inputs*()> reopened_;
};

}  // namespace

void store_inputs(const hdf5::Group& group, const Inputs& inputs) {
  write_each(group, "plates", inputs.plates, [](const hdf5::Group& own, const PlateInfo& plate) {
    own.set_attribute("name", plate.name);
    write_count(own, "batch", plate.batch);
    write_count(own, "base", static_cast<std::int64_t>(plate.base));
    store_labels(own, plate.labels);
    if (plate.dates.size() > 0) store_labels(own.create_group("dates"), plate.dates);
    if (plate.stacked_step) {
      write_count(own, "step_unit", static_cast<std::int64_t>(plate.stacked_step->unit));
      write_reals(own, "step", {plate.stacked_step->size});
    }
    if (!plate.genes.lists().empty()) store_genes(own.create_group("genes"), plate.genes);
  });
  const std::vector<std::pair<std::string, Names>> tables(inputs.columns.begin(),
                                                          inputs.columns.end());
  write_each(group, "tables", tables, [](const hdf5::Group& own, const auto& table) {
    own.set_attribute("entry", table.first);
    write_texts(own, "columns", table.second);
  });
  write_each(
      group, "variables", inputs.variables,
      [&](const hdf5::Group& own, const Variable& variable) { store(own, variable, inputs); });
}

Inputs load_inputs(const hdf5::Group& group, DType precision, std::function<Inputs()> reopen) {
  return Loader(precision, std::move(reopen)).load(group);
}

}  // namespace ppl::spec
