#include "io/text/sheet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "io/text/fields.hpp"
#include "ppl/error.hpp"
#include "ppl/log.hpp"

namespace ppl::io {

Sheet::Sheet(const std::filesystem::path& path, const ReadOptions& options)
    : dialect_(detect_dialect(path, options)),
      syntax_(options, dialect_.separator),
      reader_(path, dialect_.separator, options.encoding) {
  reader_.skip_lines(options.skip.value_or(0));
  while (header_.is_blank() || header_.line <= dialect_.title_end) {
    if (!reader_.next(header_)) throw Error(file().name() + ": it is empty");
  }
  // R quotes its headings unless told not to, and a lone unquoted heading looks just like a title.
  if (has_short_header() && header_.width == 1 && !header_.starts_quoted()) fail_short_header();
}

void Sheet::warn_of_title() const {
  if (dialect_.title_end == 0) return;
  warn(fmt::format(
      "{}: the text up to line {} is taken for a title, and the table begins at line {}",
      file().name(), dialect_.title_end, header_.line));
}

bool Sheet::may_split_numbers(const Record& first) const {
  return has_short_header() && separator() == ',' && !first.starts_quoted();
}

bool Sheet::next(Record& row) {
  std::optional<Record> blank;
  while (reader_.next(row)) {
    // In a table of one column, pandas writes a missing value as an empty quotation.
    const bool is_lone_gap = width() == 1 && row.starts_quoted();
    if (row.is_blank() && !is_lone_gap) {
      if (!blank) blank = row;
      continue;
    }
    // To skip a missing value would move the later rows against those of other files.
    if (blank && width() == 1) {
      fail(*blank, 0,
           "the line is blank, which in a single column may be a missing value or no row at all; "
           "write NA there, or delete the line");
    }
    check_width(row);
    if (dialect_.second_header) {
      fail(row, 0,
           "the line has no numbers, though the rows below it do. Delete it if it gives units, or "
           "set `skip` to the lines above it if it is the header; if it is data, set `skip` to the "
           "lines above the header");
    }
    if (width() > 1 && row.fields == header_.fields && !std::ranges::all_of(row.fields, is_value)) {
      fail(row, 0, "the header is repeated here; delete the line");
    }
    objection_ = objection_as_last(row, blank.has_value());
    return true;
  }
  if (!objection_.empty()) throw Error(objection_);
  return false;
}

void Sheet::check_width(const Record& row) const {
  if (row.fields.size() > width()) {
    fail(row, width(),
         fmt::format("the row has {} fields, but the table has {}. Give each column a heading, and "
                     "put quotes around a field that holds {}",
                     row.fields.size(), width(), separator() == ',' ? "a comma" : "a separator"));
  }
  if (row.width < width()) {
    fail(row, row.width,
         fmt::format("the row ends after {} of {} fields. Write NA where a value is missing, or "
                     "delete the line if it is not a row",
                     row.width, width()));
  }
}

std::string Sheet::objection_as_last(const Record& row, bool after_blank) {
  const auto first = std::ranges::find_if_not(row.fields, &std::string::empty);
  if (first == row.fields.end() || is_value(*first)) return "";
  const std::size_t index = first - row.fields.begin();
  // A word that earlier rows have too is a level, as in "male", "female", "total".
  if (names_a_summary(*first) && summaries_.insert(*first).second) {
    return fmt::format(
        "{}: the last row, {}, may sum up the others. Delete it; or if it is data, rename it or "
        "move it up",
        location(row, index), excerpt(*first));
  }
  if (after_blank && row.fields.size() == 1) {
    return fmt::format(
        "{}: {} may be a note below the table. Delete it; or if it is a row, write NA for its "
        "values",
        location(row, index), excerpt(*first));
  }
  return "";
}

std::string Sheet::storage() const {
  if (separator() == '\t') return "separated by tabs";
  if (separator() == ';') return "separated by semicolons";
  return separator() == ',' ? "separated by commas"
                            : fmt::format("separated by \"{}\"", separator());
}

void Sheet::fail(const Record& record, std::size_t index, std::string_view cause) const {
  throw Error(fmt::format("{}: {}", location(record, index), cause));
}

void Sheet::fail_short_header() const {
  fail(header_, header_.width,
       fmt::format(
           "the rows have one field more than this line. If they begin with their names, "
           "add a heading for those at the front; if the line is a title, set `skip`{}",
           separator() == ',' ? "; if numbers have decimal commas, set `decimal` to \",\"" : ""));
}

}  // namespace ppl::io
