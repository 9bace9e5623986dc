// Which fields of a CSV or TSV matrix are labels, and which are values.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "io/text/sheet.hpp"

namespace ppl::io {

struct MatrixHeader {
  /// Whether there is a header. If not, `Sheet::header` is really the first row.
  bool is_present = true;
  /// The field of each row that names it.
  std::optional<std::size_t> names{};
  /// The fields that hold values. Any others are remarks.
  std::vector<std::size_t> values{};
};

/// `rows` are the first records after the sheet's header.
MatrixHeader judge_header(const Sheet& sheet, std::span<const Record> rows,
                          const ReadOptions& options);

}  // namespace ppl::io
