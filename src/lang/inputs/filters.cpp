#include "lang/inputs/filters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "lang/arrays/evaluator.hpp"
#include "lang/variables/selection.hpp"
#include "ppl/eval.hpp"
#include "ppl/ops.hpp"

namespace ppl::spec {
namespace {

using Flags = std::vector<bool>;

Flags failing(const Expr& condition, PlateId plate, Context context) {
  const Inputs& inputs = context.inputs;
  Flags dropped;
  const auto evaluate = [&](RowSlice& rows) {
    const Array value = Evaluator(context, rows).evaluate(condition);
    if (value.latent) fail(condition.place, "\"keep\" must be computed from the data alone");
    if (value.plates() != PlateIds{plate}) {
      fail(condition.place, fmt::format(R"("keep" must have the plates {}, but has {})",
                                        inputs.describe({plate}), inputs.describe(value.plates())));
    }
    return where_present(value, 0);
  };
  for_each_slice(inputs, {plate}, [&](RowSlice& rows) {
    for (const double kept : to_vector(computed(evaluate(rows)))) dropped.push_back(kept == 0);
  });
  return dropped;
}

struct MatrixAxis {
  const Variable* variable;
  Data matrix;
  std::size_t axis;
};

MatrixAxis first_matrix(const Inputs& inputs, PlateId plate, const PlateEntry& entry,
                        const char* key) {
  for (const Variable& variable : inputs.variables) {
    const auto axis = std::ranges::find(variable.plates, plate);
    if (!variable.numbers.matrix || axis == variable.plates.end()) continue;
    return {&variable, *variable.numbers.matrix,
            static_cast<std::size_t>(axis - variable.plates.begin())};
  }
  fail(entry.place, fmt::format(R"("{}" needs a matrix from a file along plate "{}"; for other )"
                                R"(data, use "keep")",
                                key, entry.name));
}

/// How many values are present in each row of the plate.
std::vector<double> present_counts(const MatrixAxis& along) {
  const DataInfo& info = along.matrix.info();
  std::vector<double> counts(along.axis == 0 ? info.rows : info.columns);
  Flags absent(along.axis == 0 ? info.columns : info.rows);
  for (const WholeArray& gaps : along.variable->gaps) {
    if (gaps.matrix) {
      std::ranges::transform(counts, totals_along(*gaps.matrix, along.axis), counts.begin(),
                             std::minus<>());
    } else if (gaps.plates == PlateIds{along.variable->plates[1 - along.axis]}) {
      const std::vector<double> flags = to_vector(gaps.values);
      for (std::size_t i = 0; i < flags.size(); ++i) absent[i] = absent[i] || flags[i] != 0;
    }
  }
  const auto others = static_cast<double>(std::ranges::count(absent, false));
  for (double& count : counts) count += others;
  return counts;
}

/// The variance of each row of the plate. Counts are first scaled to equal totals and passed
/// through log1p, or the largest would always vary most.
std::vector<double> variances(const MatrixAxis& along) {
  const DataInfo& info = along.matrix.info();
  const bool are_counts = info.whole_numbers && info.min >= 0;
  const std::vector<double> depths = totals_along(along.matrix, 1 - along.axis);
  const std::vector<double> counts = present_counts(along);
  const double mean_depth = info.sum / std::ranges::max(counts);
  std::vector<double> sums(counts.size());
  std::vector<double> squares(sums.size());
  for_each_row(along.matrix, [&](std::int64_t row, auto columns, auto values) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::int64_t own = along.axis == 0 ? row : columns[i];
      const double depth = depths[along.axis == 0 ? columns[i] : row];
      const double x = are_counts ? std::log1p(values[i] * mean_depth / depth) : values[i];
      sums[own] += x;
      squares[own] += x * x;
    }
  });
  for (std::size_t i = 0; i < sums.size(); ++i) {
    squares[i] = counts[i] < 2 ? 0 : (squares[i] - sums[i] * sums[i] / counts[i]) / (counts[i] - 1);
  }
  return squares;
}

Flags below_top(const std::vector<double>& scores, std::int64_t count) {
  std::vector<std::size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(-scores[i], i); });
  Flags dropped(scores.size());
  for (std::size_t rank = count; rank < order.size(); ++rank) dropped[order[rank]] = true;
  return dropped;
}

/// For each plate whose labels come from columns, the sorted levels that some row holds.
std::map<PlateId, Names> levels_in_use(const Inputs& inputs) {
  std::map<PlateId, Flags> flags;
  for (const Variable& column : inputs.variables) {
    const std::optional<PlateId> plate = column.levels.plate;
    if (!plate || !inputs.plates[*plate].from_columns) continue;
    Flags& used = flags.try_emplace(*plate, inputs.plates[*plate].size()).first->second;
    for (const std::int64_t code : codes_of(column)) {
      if (code != no_row) used[code] = true;
    }
  }
  std::map<PlateId, Names> levels;
  for (const auto& [plate, used] : flags) {
    const Names labels = all_of(inputs.plates[plate].labels);
    Names& held = levels[plate];
    for (std::size_t i = 0; i < labels.size(); ++i) {
      if (used[i]) held.push_back(labels[i]);
    }
    std::ranges::sort(held);
  }
  return levels;
}

void drop_emptied_levels(Inputs& inputs, const std::map<PlateId, Names>& before) {
  for (const auto& [plate, held] : levels_in_use(inputs)) {
    Flags emptied;
    for (const std::string& label : all_of(inputs.plates[plate].labels)) {
      emptied.push_back(std::ranges::binary_search(before.at(plate), label) &&
                        !std::ranges::binary_search(held, label));
    }
    drop_rows(inputs, plate, emptied, "as no row that is left has them");
  }
}

}  // namespace

void apply_filters(const std::vector<PlateEntry>& plates, const Statements& statements,
                   Inputs& inputs) {
  const auto filters = [](const PlateEntry& entry) {
    return entry.keep || entry.min_total > 0 || entry.top_variable > 0;
  };
  if (std::ranges::none_of(plates, filters)) return;
  const std::map<PlateId, Names> in_use = levels_in_use(inputs);
  const auto for_each_plate = [&](const auto& filter) {
    for (const PlateEntry& entry : plates) {
      blaming(entry.place, [&] { filter(entry, *inputs.find_plate(entry.name)); });
    }
  };

  for_each_plate([&](const PlateEntry& entry, PlateId plate) {
    if (!entry.keep) return;
    drop_rows(inputs, plate, failing(*entry.keep, plate, {statements, inputs}),
              fmt::format("which fail {}", to_string(*entry.keep)));
  });
  for_each_plate([&](const PlateEntry& entry, PlateId plate) {
    if (entry.min_total == 0) return;
    const MatrixAxis along = first_matrix(inputs, plate, entry, "min_total");
    Flags dropped;
    for (const double total : totals_along(along.matrix, along.axis)) {
      dropped.push_back(total < entry.min_total);
    }
    drop_rows(
        inputs, plate, dropped,
        fmt::format(R"(whose total in "{}" is below {})", along.variable->name, entry.min_total));
  });
  for_each_plate([&](const PlateEntry& entry, PlateId plate) {
    if (entry.top_variable == 0) return;
    const MatrixAxis along = first_matrix(inputs, plate, entry, "top_variable");
    drop_rows(inputs, plate, below_top(variances(along), entry.top_variable),
              fmt::format(R"(which vary least in "{}")", along.variable->name));
  });
  drop_emptied_levels(inputs, in_use);
}

std::vector<double> totals_along(const Data& matrix, std::size_t axis) {
  std::vector<double> totals(axis == 0 ? matrix.rows() : matrix.columns());
  for_each_row(matrix, [&](std::int64_t row, auto columns, auto values) {
    for (std::size_t i = 0; i < values.size(); ++i)
      totals[axis == 0 ? row : columns[i]] += values[i];
  });
  return totals;
}

}  // namespace ppl::spec
