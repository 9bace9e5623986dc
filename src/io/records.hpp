// The records of a CSV or TSV file, as people and spreadsheets save them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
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

  char separator() const { return separator_; }
  /// "commas", "tabs" or "semicolons".
  const char* separator_name() const;
  /// "FILE: line 3, column 2", as messages begin.
  std::string location(const Record& record, std::size_t index) const;

 private:
  struct Dialect;
  RecordReader(const std::filesystem::path& path, const Dialect& dialect);
  static Dialect detect(const std::filesystem::path& path);

  void read_quoted(std::string_view& rest, const Record& record, std::string& field);

  TextFile file_;
  char separator_;
};

}  // namespace ppl::io
