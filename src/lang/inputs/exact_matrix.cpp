#include "lang/inputs/exact_matrix.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "data/for_each_row.hpp"
#include "io/read/array_reader.hpp"
#include "io/read/entries.hpp"
#include "io/read/readers.hpp"
#include "io/read/stacked.hpp"
#include "lang/toml/in_memory.hpp"
#include "lang/variables/rounding.hpp"
#include "ppl/log.hpp"

namespace ppl::spec {
namespace {

/// The greatest magnitude in any line along this axis that hardly varies, or else 0.
double largest_narrow_value(const Data& matrix, std::size_t axis) {
  const DataInfo& info = matrix.info();
  constexpr double largest_plain_count = 1 << 16;
  if (info.whole_numbers && std::max(-info.min, info.max) < largest_plain_count) return 0;
  if (!shows_variation({info.rows, info.columns}, axis)) return 0;

  struct Range {
    float low = HUGE_VALF;
    float high = -HUGE_VALF;
    std::int64_t count = 0;
  };
  std::vector<Range> ranges(axis == 0 ? info.columns : info.rows);
  for_each_row(matrix, [&](std::int64_t row, auto columns, auto values) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      Range& range = ranges[axis == 0 ? columns[i] : row];
      range = {std::min(range.low, values[i]), std::max(range.high, values[i]), range.count + 1};
    }
  });
  double largest = 0;
  for (const auto& [low, high, count] : ranges) {
    // A column of ones is an intercept, and one of mostly zeros varies by all of its size.
    if (2 * count > (axis == 0 ? info.rows : info.columns) && is_narrow(low, high) &&
        (low != 1 || high != 1))
      largest = std::max<double>({largest, -low, high});
  }
  return largest;
}

std::optional<std::vector<double>> read_again(const LabelledMatrix& matrix, const DataEntry& data) {
  if (data.held) {
    const auto* array = std::get_if<ArrayView>(&data.held->values);
    return array != nullptr ? std::optional(array->copy()) : std::nullopt;
  }
  if (!data.files.empty() || io::is_pattern(data.file)) return std::nullopt;
  const ThreadWarnings already_given([](std::string_view) {});
  if (matrix.origin.format == "text") {
    std::vector<double> values;
    io::read_text_matrix(data.file, data.options, Gaps::Keep, &values);
    if (!data.options.transpose) return values;
    return io::transposed({{matrix.columns, matrix.rows}, std::move(values)}).values;
  }
  if (!matrix.origin.storage.starts_with("dense") || matrix.origin.format == "loom")
    return std::nullopt;
  return io::read_array(data.file,
                        {.path = matrix.origin.dataset, .transpose = data.options.transpose})
      .values;
}

}  // namespace

std::optional<Numbers> exact_if_blurred(const LabelledMatrix& matrix, const DataEntry& data) {
  const double largest =
      std::max(largest_narrow_value(matrix.data, 0), largest_narrow_value(matrix.data, 1));
  const Numbers exact{{matrix.rows.size(), matrix.columns.size()},
                      largest > 0 ? read_again(matrix, data).value_or(std::vector<double>())
                                  : std::vector<double>()};
  if (std::ssize(exact.values) == exact.shape[0] * exact.shape[1]) {
    if (erased_by_float32(exact)) return exact;
  } else if (largest >= 1 << 24) {
    throw Error(fmt::format(
        "{} has a column that hardly varies around {:.7g}, which float32 cannot hold; subtract a "
        "number near it, or give the matrix as one dense array or CSV file",
        data.source(), largest));
  }
  io::warn_if_rounded(matrix.data, data.source());
  return std::nullopt;
}

}  // namespace ppl::spec
