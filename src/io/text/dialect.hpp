// How a CSV or TSV file is laid out, as its options say or else its first records show.
#pragma once

#include <cstdint>
#include <filesystem>

#include "ppl/io.hpp"

namespace ppl::io {

struct Dialect {
  char separator = ',';
  /// The last line of a title above the table, or 0.
  std::int64_t title_end = 0;
  /// Whether the rows have one field more than the header, as when R writes their names.
  bool short_header = false;
  /// Whether the first row looks like units, or like a header below a line of other headings.
  bool second_header = false;
};

Dialect detect_dialect(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace ppl::io
