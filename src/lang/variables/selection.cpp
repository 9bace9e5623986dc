#include "lang/variables/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "graph/shapes.hpp"
#include "lang/variables/join.hpp"
#include "ppl/eval.hpp"
#include "ppl/log.hpp"
#include "ppl/ops.hpp"

namespace ppl::spec {
namespace {

template <class Integer>
Tensor vector_of(const std::vector<Integer>& values) {
  return tensor(values, {values.size()});
}

Data selected(const Data& matrix, const Selection& rows, const Selection& columns) {
  std::vector<std::int32_t> places(matrix.columns(), no_row);
  if (columns.empty()) std::iota(places.begin(), places.end(), 0);
  for (std::int32_t place = 0; place < std::ssize(columns); ++place) {
    if (columns[place] != no_row) places[columns[place]] = place;
  }
  const DataInfo& info = matrix.info();
  DataBuilder builder(info.name, columns.empty() ? info.columns : std::ssize(columns), info.layout);
  std::vector<std::int32_t> kept_columns;
  std::vector<float> kept_values;
  const RowVisitor add = [&](std::int64_t, auto old_columns, auto values) {
    kept_columns.clear();
    kept_values.clear();
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (places[old_columns[i]] == no_row) continue;
      kept_columns.push_back(places[old_columns[i]]);
      kept_values.push_back(values[i]);
    }
    builder.add_row(kept_columns, kept_values);
  };
  for_each_row(matrix, add, rows);
  return std::move(builder).finish();
}

void select(WholeArray& stored, const Selections& selections) {
  const auto changes = [&](PlateId plate) { return !selections(plate).empty(); };
  if (stored.empty() || std::ranges::none_of(stored.plates, changes)) return;
  if (stored.matrix) {
    stored.matrix =
        selected(*stored.matrix, selections(stored.plates[0]), selections(stored.plates[1]));
    return;
  }
  for (int axis = 0; axis < std::ssize(stored.plates); ++axis) {
    const Selection& rows = selections(stored.plates[axis]);
    if (!rows.empty()) stored.values = take(stored.values, maximum(vector_of(rows), 0), axis);
  }
  stored.values = computed(stored.values);
}

bool is_zero(const WholeArray& stored) {
  return stored.matrix ? stored.matrix->info().nonzeros == 0
                       : item(computed(max(stored.values))) == 0;
}

void select(Inputs& inputs, PlateId plate, const Selection& rows) {
  static const Selection all;
  for (Variable& variable : inputs.variables) {
    select(variable, [&](PlateId axis) -> const Selection& {
      return inputs.plates[axis].base == plate ? rows : all;
    });
  }
}

}  // namespace

void select(Variable& variable, const Selections& selections) {
  select(variable.numbers, selections);
  select(variable.codes, selections);
  for (WholeArray& gaps : variable.gaps) select(gaps, selections);
  for (const PlateId plate : variable.plates) {
    const Selection& rows = selections(plate);
    if (std::ranges::count(rows, no_row) == 0) continue;
    const Tensor absent = cast(equal(vector_of(rows), no_row), DType::Int32);
    variable.gaps.push_back({.plates = {plate}, .values = computed(absent)});
  }
  std::erase_if(variable.gaps, is_zero);
}

void recode(Variable& variable, const std::vector<std::int32_t>& table) {
  if (table.empty()) return;  // Every element is missing.
  variable.codes.values = computed(take(vector_of(table), variable.codes.values));
}

void extend_plate(Inputs& inputs, PlateId plate, const Names& labels) {
  Names all = all_of(inputs.plates[plate].labels);
  Selection rows(all.size());
  std::iota(rows.begin(), rows.end(), 0);
  all.insert(all.end(), labels.begin(), labels.end());
  rows.resize(all.size(), no_row);
  select(inputs, plate, rows);
  inputs.set_labels(plate, Labels(all));
}

void rearrange_plate(Inputs& inputs, PlateId plate, const Names& labels) {
  const Names old = all_of(inputs.plates[plate].labels);
  if (old == labels) return;
  const Positions places = positions_of(labels);
  Selection rows(labels.size(), no_row);
  std::vector<std::int32_t> new_codes;
  for (const std::string& label : old) {
    rows[places.at(label)] = std::ssize(new_codes);
    new_codes.push_back(static_cast<std::int32_t>(places.at(label)));
  }
  select(inputs, plate, rows);
  inputs.set_labels(plate, Labels(labels));
  for (Variable& index : inputs.variables) {
    if (index.levels.plate == plate) recode(index, new_codes);
  }
}

void drop_rows(Inputs& inputs, PlateId plate, const std::vector<bool>& dropped,
               const std::string& reason) {
  const PlateInfo& info = inputs.plates[plate];
  const Names labels = all_of(info.labels);
  Selection rows;
  Names kept;
  std::vector<std::int32_t> new_codes(labels.size());
  for (std::int64_t row = 0; row < std::ssize(labels); ++row) {
    if (dropped[row]) continue;
    kept.push_back(labels[row]);
    new_codes[row] = static_cast<std::int32_t>(rows.size());
    rows.push_back(row);
  }
  const std::size_t lost = labels.size() - kept.size();
  if (lost == 0) return;
  if (kept.empty())
    throw Error(fmt::format("plate \"{}\" has no rows left: {}", info.name, reason));
  // The warning is kept with the results, which must not name those who were excluded.
  warn(fmt::format("plate \"{}\" loses {} of its {} rows, {}", info.name, lost, labels.size(),
                   reason));
  select(inputs, plate, rows);
  inputs.set_labels(plate, Labels(kept));

  // Every indexing column is recoded before any more rows are dropped, since plates may index one
  // another.
  std::map<PlateId, std::vector<bool>> orphans;
  for (Variable& index : inputs.variables) {
    if (index.levels.plate != plate) continue;
    const std::vector<std::int64_t> codes = codes_of(index);
    const PlateId own = inputs.plates[index.plates.front()].base;
    std::vector<bool>& orphaned = orphans.try_emplace(own, inputs.plates[own].size()).first->second;
    for (std::size_t i = 0; i < codes.size(); ++i) {
      if (codes[i] != no_row && dropped[codes[i]])
        orphaned[i * orphaned.size() / codes.size()] = true;
    }
    recode(index, new_codes);
  }
  for (const auto& [own, orphaned] : orphans) {
    if (std::ssize(orphaned) != inputs.plates[own].size()) {
      throw Error(fmt::format("plates \"{}\" and \"{}\" index each other, so neither can lose rows",
                              info.name, inputs.plates[own].name));
    }
    drop_rows(inputs, own, orphaned, fmt::format("as their {} is gone", info.name));
  }
}

std::vector<std::int64_t> codes_of(const Variable& variable) {
  Tensor codes = variable.codes.values;
  for (const WholeArray& gaps : variable.gaps) {
    Tensor missing = gaps.values;
    if (gaps.plates.size() == 1) {
      const auto axis =
          std::ranges::find(variable.plates, gaps.plates[0]) - variable.plates.begin();
      missing = along_axis(missing, static_cast<int>(axis), codes.rank());
    }
    codes = where(not_equal(missing, 0), no_row, codes);
  }
  const std::vector<double> values = to_vector(computed(codes));
  return {values.begin(), values.end()};
}

Names all_of(const Labels& labels) { return labels.slice(0, labels.size()); }

}  // namespace ppl::spec
