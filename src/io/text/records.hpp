// Splits the lines of a CSV or TSV file into fields.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/text_file.hpp"

namespace ppl::io {

struct Record {
  /// The field at `index`, or empty text past the last field.
  std::string_view operator[](std::size_t index) const {
    return index < fields.size() ? fields[index] : std::string_view();
  }
  bool is_blank() const { return fields.empty(); }
  bool starts_quoted() const { return !quoted.empty() && quoted.front(); }

  /// The fields, without quotes or surrounding spaces. Empty fields at the end are dropped, since
  /// spreadsheets pad rows with them.
  std::vector<std::string> fields;
  /// How many fields the line has, counting the empty ones at its end.
  std::size_t width = 0;
  /// For each of `width` fields.
  std::vector<bool> quoted;
  /// The line on which the record begins, counted from 1.
  std::int64_t line = 0;
};

class RecordReader {
 public:
  /// A space as the separator stands for any run of spaces.
  RecordReader(const std::filesystem::path& path, char separator, const std::string& encoding = "")
      : file_(path, encoding), separator_(separator) {}

  void skip_lines(int count) {
    while (count-- > 0 && file_.next_line()) {
    }
  }

  /// Reads the next record. Returns false at the end of the file.
  bool next(Record& record);

  const TextFile& file() const { return file_; }
  /// "FILE: line 3, column 2", as messages begin.
  std::string location(const Record& record, std::size_t index) const;

 private:
  void read_quoted(std::string_view& rest, const Record& record, std::string& field);

  TextFile file_;
  char separator_;
};

}  // namespace ppl::io
