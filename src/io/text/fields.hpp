// What a field of a CSV or TSV file means.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ppl/io.hpp"

namespace ppl::io {

/// `text` without spaces at either end, including the no-break spaces that come from web pages.
std::string_view trim(std::string_view text);

/// The finite number, with a decimal point or comma, that is the whole of `field`; else nothing.
std::optional<double> parse_with_either_mark(std::string_view field);
bool is_number(std::string_view field);
/// Whether the field is a number with separators of thousands: "1,234.5", "1.234.567", "1 234".
bool is_grouped_number(std::string_view field);
/// Explains, for a message, why the field was not read as a number.
std::string why_not_a_number(std::string_view field);
/// TRUE and FALSE as R, Python and spreadsheets spell them.
std::optional<bool> parse_truth(std::string_view field);

/// Whether the field is a missing value among numbers: empty, `NA` or the like.
bool is_missing(std::string_view field);
/// Whether the field is a number or missing.
bool is_value(std::string_view field);
/// Whether the field is "Total" or the like.
bool names_a_summary(std::string_view field);

/// What the fields of one file mean, by its options.
class FieldSyntax {
 public:
  FieldSyntax(const ReadOptions& options, char separator);

  /// A gap among numbers, or among text. Quoted text is never one by default, so "NA" can be a
  /// region.
  bool is_gap(std::string_view field) const;
  bool is_gap_in_text(std::string_view field, bool is_quoted) const;
  /// The field's value, which may be infinite, or nothing if it is not a number.
  std::optional<double> number(std::string_view field) const;
  /// Whether "1.234" or "1,234" has a decimal mark, where no other number tells.
  bool is_decimal_by_default(char mark) const;
  /// Whether the options leave the decimal mark to the numbers.
  bool is_open() const { return decimal_ == '\0'; }

 private:
  std::optional<std::vector<std::string>> missing_;
  std::string thousands_;
  char decimal_ = '\0';
  char separator_;
};

/// Reads numbers that must share a decimal mark: a matrix, or a column of a table.
class NumberReader {
 public:
  /// `locate` says where the field now being read is, as messages begin.
  NumberReader(const FieldSyntax& syntax, std::function<std::string()> locate)
      : syntax_(&syntax), locate_(std::move(locate)) {}

  /// The field's value, or nothing if it is not a number.
  std::optional<double> read(std::string_view field);
  /// Call after the last number. Throws if the marks seen may all be separators of thousands.
  void finish() const;

 private:
  void note_mark(char mark, std::string_view field);

  const FieldSyntax* syntax_;
  std::function<std::string()> locate_;
  /// The decimal mark, or zero until a number has had one.
  char mark_ = '\0';
  /// The first number with a mark, and its place. Cleared once a number proves the mark decimal.
  std::string doubtful_;
  std::string doubtful_place_;
};

}  // namespace ppl::io
