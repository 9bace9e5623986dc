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

/// Up to here, float32 has all integers and two decimals.
constexpr double largest_plain = 1 << 16;
constexpr double largest_exact_integer = 1 << 24;

struct Range {
  /// Whether it shows by itself that digits were lost.
  bool is_blurred() const {
    return std::max(-low, high) >= largest_exact_integer || (low != high && !is_whole);
  }

  float low = HUGE_VALF;
  float high = -HUGE_VALF;
  std::int64_t count = 0;
  bool is_whole = true;
};

/// Adds the lines along this axis that hardly vary.
void find_narrow(const Data& matrix, std::size_t axis, std::vector<Range>& found) {
  const DataInfo& info = matrix.info();
  if (info.whole_numbers && std::max(-info.min, info.max) < largest_plain) return;
  if (!shows_variation({info.rows, info.columns}, axis)) return;
  std::vector<Range> ranges(axis == 0 ? info.columns : info.rows);
  for_each_row(matrix, [&](std::int64_t row, auto columns, auto values) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      Range& range = ranges[axis == 0 ? columns[i] : row];
      range = {std::min(range.low, values[i]), std::max(range.high, values[i]), range.count + 1,
               range.is_whole && values[i] == std::floor(values[i])};
    }
  });
  // A column of ones is an intercept, and one of mostly zeros varies by all of its size.
  std::ranges::copy_if(ranges, std::back_inserter(found), [&](const Range& range) {
    return 2 * range.count > (axis == 0 ? info.rows : info.columns) &&
           is_narrow(range.low, range.high) && (range.low != 1 || range.high != 1);
  });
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

std::optional<Numbers> exact_values(const LabelledMatrix& matrix, const DataEntry& data,
                                    Digits needed) {
  const DataInfo& info = matrix.data.info();
  const double largest = std::max(-info.min, info.max);
  const bool needs_all =
      needed == Digits::All || (needed == Digits::OfDifferences && largest >= largest_plain);
  std::vector<Range> narrow;
  for (const std::size_t axis : {0, 1}) find_narrow(matrix.data, axis, narrow);

  Numbers exact{{info.rows, info.columns}, {}};
  if (needs_all || !narrow.empty()) exact.values = read_again(matrix, data).value_or(exact.values);
  const auto is_rounded = [](double x) { return std::isfinite(x) && static_cast<float>(x) != x; };
  if (std::ssize(exact.values) == info.rows * info.columns) {
    if (needs_all ? std::ranges::any_of(exact.values, is_rounded)
                  : erased_by_float32(exact).has_value())
      return exact;
  } else if (!matrix.origin.storage.ends_with("float32") &&
             (std::ranges::any_of(narrow, &Range::is_blurred) ||
              (needs_all && largest >= largest_exact_integer))) {
    throw Error(fmt::format(
        "{} varies in digits that float32 cannot hold; subtract a number near its values, or give "
        "the matrix as one dense array or CSV file",
        data.source()));
  }
  io::warn_if_rounded(matrix.data, data.source());
  return std::nullopt;
}

}  // namespace ppl::spec
