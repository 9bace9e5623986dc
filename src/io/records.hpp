// The records of a CSV or TSV file, as people and spreadsheets save them.
//
//   RecordReader reader("houses.csv");
//   Record header, record;
//   reader.next(header);
//   while (reader.next(record)) total += reader.number(record, 2).value_or(0);
//   reader.check_decimal_mark();
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/text_file.hpp"

namespace ppl::io {

struct Record {
  /// Empty past the last field.
  std::string_view operator[](std::size_t index) const {
    return index < fields.size() ? fields[index] : std::string_view();
  }

  /// Without quotes or the spaces around them. Empty fields at the end are dropped, since
  /// spreadsheets pad rows with them.
  std::vector<std::string> fields;
  /// Where it begins, counted from 1.
  std::int64_t line = 0;
};

class RecordReader {
 public:
  /// Tells the separator from the first records, and passes over a title with a warning.
  explicit RecordReader(const std::filesystem::path& path);

  /// Passes over blank rows. The first record is the header, if there is one. False at the end.
  bool next(Record& record);

  /// A field with a decimal point or comma, or nothing if it is not a number.
  std::optional<double> number(const Record& record, std::size_t index);
  /// To call after the last number. If their marks may all have separated thousands, it fails, or
  /// only warns where that mark is the usual decimal one.
  void check_decimal_mark() const;

  /// "commas", "tabs" or "semicolons".
  const char* separator_name() const;
  /// "FILE: line 3, column 2", as messages begin.
  std::string location(const Record& record, std::size_t index) const;

 private:
  struct Dialect;
  RecordReader(const std::filesystem::path& path, const Dialect& dialect);
  static Dialect detect(const std::filesystem::path& path);

  void read_quoted(std::string_view& rest, const Record& record, std::string& field);
  void note_mark(char mark, const Record& record, std::size_t index);

  TextFile file_;
  char separator_;
  /// The decimal mark, once a number has had one.
  char mark_ = '\0';
  /// The message that is due unless some number shows that the mark is a decimal one.
  std::string doubt_;
};

/// Whether the field is a number, with either decimal mark.
bool is_number(std::string_view field);
/// Whether it is empty, `NA`, or one of their kin.
bool is_missing(std::string_view field);

}  // namespace ppl::io
