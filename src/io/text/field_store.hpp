// The fields of a table, taken row by row and given back column by column.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "data/spool.hpp"
#include "io/text/records.hpp"

namespace ppl::io {

/// Keeps bands of rows, each arranged by column, in a spool. So the file is parsed once however
/// many columns are read, and a large table does not stay in memory.
class FieldStore {
 public:
  /// `file` is for messages.
  FieldStore(const std::string& file, std::size_t width);

  void add(const Record& row);
  /// Ends the adding of rows, and allows reading.
  void seal();

  /// Calls `visit(field, is_quoted)` for each row in turn.
  template <class Visit>
  void for_each(std::size_t column, Visit visit) const {
    for (std::size_t part = column; part + 1 < offsets_.size(); part += band_.size()) {
      const std::string text = read(part);
      for (std::size_t begin = 0; begin < text.size();) {
        const std::string_view field(&text[begin]);
        visit(field.substr(1), field.front() == quoted);
        begin += field.size() + 1;
      }
    }
  }

 private:
  /// One of these begins each stored field.
  static constexpr char plain = ' ';
  static constexpr char quoted = '"';

  void store_band();
  std::string read(std::size_t part) const;

  /// Each column's fields that are not yet spooled. Each ends in a zero byte, which text never has.
  std::vector<std::string> band_;
  std::size_t band_bytes_ = 0;
  Spool bands_;
  /// Where each column of each band begins, and where the last one ends.
  std::vector<std::int64_t> offsets_ = {0};
};

}  // namespace ppl::io
