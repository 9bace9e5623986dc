// The header and the rows of a CSV or TSV file, as people and spreadsheets save them.
//
//   Sheet sheet("houses.csv", {});
//   for (Record row; sheet.next(row);) use(sheet.header(), row);
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>

#include "io/text/dialect.hpp"
#include "io/text/fields.hpp"
#include "io/text/records.hpp"

namespace ppl::io {

/// Passes over a title and blank rows, and refuses rows that may not be what they seem.
class Sheet {
 public:
  Sheet(const std::filesystem::path& path, const ReadOptions& options);

  void warn_of_title() const;

  /// The first record below any title. The caller judges whether it is really a row.
  const Record& header() const { return header_; }
  /// Whether the header lacks a field above the names of the rows.
  bool has_short_header() const { return dialect_.short_header; }
  /// The number of fields in a row.
  std::size_t width() const { return header_.fields.size() + (has_short_header() ? 1 : 0); }
  /// Whether the extra field of `first` may be due to a decimal comma splitting a number in two.
  bool may_split_numbers(const Record& first) const;

  /// Reads the next row. Returns false at the end of the file.
  bool next(Record& row);

  const FieldSyntax& syntax() const { return syntax_; }
  char separator() const { return dialect_.separator; }
  /// The file's form, for messages: "separated by commas".
  std::string storage() const;
  const TextFile& file() const { return reader_.file(); }
  std::string location(const Record& record, std::size_t index) const {
    return reader_.location(record, index);
  }
  [[noreturn]] void fail(const Record& record, std::size_t index, std::string_view cause) const;
  [[noreturn]] void fail_short_header() const;

 private:
  void check_width(const Record& row) const;
  /// The error to give if `row` turns out to be the last, such as that it is a total; else empty.
  std::string objection_as_last(const Record& row, bool after_blank);

  Dialect dialect_;
  FieldSyntax syntax_;
  RecordReader reader_;
  Record header_;
  /// What `objection_as_last` said of the latest row.
  std::string objection_;
  /// Words such as "Total" that have begun a row.
  std::set<std::string> summaries_;
};

}  // namespace ppl::io
