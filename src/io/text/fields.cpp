#include "io/text/fields.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "data/labels.hpp"
#include "data/unicode.hpp"
#include "io/text/text_file.hpp"
#include "ppl/error.hpp"

namespace ppl::io {
namespace {

constexpr std::string_view no_break_space = "\xC2\xA0";
constexpr std::string_view narrow_space = "\xE2\x80\xAF";
constexpr std::string_view minus_sign = "\xE2\x88\x92";
constexpr std::string_view apostrophe = "\xE2\x80\x99";

std::string_view without_sign(std::string_view number) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  if (number.starts_with(minus_sign)) number.remove_prefix(minus_sign.size());
  return number;
}

/// Takes the digits off the front of `text`, and counts them.
std::size_t take_digits(std::string_view& text) {
  const std::size_t count = std::min(text.find_first_not_of("0123456789"), text.size());
  text.remove_prefix(count);
  return count;
}

/// Whether `mark` may group thousands, as in "1,234" or "12,345,678.9" but not in "0,234",
/// "1234,567" or "1,23".
bool could_group_thousands(std::string_view number, std::string_view mark) {
  number = without_sign(number);
  if (number.starts_with('0')) return false;
  const std::size_t leading = take_digits(number);
  if (leading == 0 || leading > 3 || !number.starts_with(mark)) return false;
  while (number.starts_with(mark)) {
    number.remove_prefix(mark.size());
    if (take_digits(number) != 3) return false;
  }
  if (number.starts_with('.') || number.starts_with(',')) {
    number.remove_prefix(1);
    take_digits(number);
  }
  return number.empty();
}

/// Among text, "None" and "-" may well be levels.
bool is_missing_text(std::string_view field) {
  constexpr std::array<std::string_view, 8> spellings = {"",     "NA",   "N/A", "n/a",
                                                         "#N/A", "<NA>", "NaN", "NULL"};
  return std::ranges::count(spellings, field) > 0;
}

std::optional<double> parse_infinity(std::string_view field) {
  const std::string_view word = without_sign(field);
  if (word != "Inf" && word != "inf" && word != "INF" && word != "Infinity") return std::nullopt;
  return word.size() == field.size() || field.starts_with('+') ? HUGE_VAL : -HUGE_VAL;
}

}  // namespace

std::string_view trim(std::string_view text) {
  while (!text.empty()) {
    if (text.front() == ' ') {
      text.remove_prefix(1);
    } else if (text.back() == ' ') {
      text.remove_suffix(1);
    } else if (text.starts_with(no_break_space)) {
      text.remove_prefix(no_break_space.size());
    } else if (text.ends_with(no_break_space)) {
      text.remove_suffix(no_break_space.size());
    } else {
      break;
    }
  }
  return text;
}

std::optional<double> parse_with_either_mark(std::string_view field) {
  const bool has_minus_sign = field.starts_with(minus_sign);
  if (!has_minus_sign && field.find(',') == std::string_view::npos) return parse_number(field);
  std::string plain(field);
  if (has_minus_sign) plain.replace(0, minus_sign.size(), "-");
  std::ranges::replace(plain, ',', '.');
  return parse_number(plain);
}

bool is_number(std::string_view field) { return parse_with_either_mark(field).has_value(); }

bool is_grouped_number(std::string_view field) {
  constexpr std::array<std::string_view, 7> marks = {
      ",", ".", " ", "'", no_break_space, narrow_space, apostrophe};
  return !is_number(field) && std::ranges::any_of(marks, [&](std::string_view mark) {
    return could_group_thousands(field, mark);
  });
}

std::string why_not_a_number(std::string_view field) {
  return excerpt(field) + (is_grouped_number(field)
                               ? " has separators of thousands; set `thousands` to their character"
                           : is_number(field)
                               ? " does not have the `decimal` mark that is set"
                               : " is not a number; correct it, or list it in `missing`");
}

std::optional<bool> parse_truth(std::string_view field) {
  if (field == "TRUE" || field == "True" || field == "true") return true;
  if (field == "FALSE" || field == "False" || field == "false") return false;
  return std::nullopt;
}

bool is_missing(std::string_view field) {
  constexpr std::array<std::string_view, 9> spellings = {"na",   "nan", "-nan", "NAN", "null",
                                                         "None", ".",   "-",    "?"};
  return is_missing_text(field) || std::ranges::count(spellings, field) > 0;
}

bool is_value(std::string_view field) { return is_number(field) || is_missing(field); }

bool names_a_summary(std::string_view field) {
  constexpr std::array<std::string_view, 10> words = {"total",  "totals", "grandtotal", "subtotal",
                                                      "sum",    "sums",   "mean",       "average",
                                                      "gesamt", "summe"};
  return std::ranges::count(words, plain_name(field)) > 0;
}

FieldSyntax::FieldSyntax(const ReadOptions& options, char separator)
    : missing_(options.missing), thousands_(options.thousands), separator_(separator) {
  if (!options.decimal.empty() && options.decimal != "." && options.decimal != ",")
    throw Error(R"(`decimal` must be "." or ",", but is )" + excerpt(options.decimal));
  if (!thousands_.empty() && thousands_ == options.decimal)
    throw Error("`thousands` and `decimal` must differ");
  if (thousands_ == "." || thousands_ == ",") decimal_ = thousands_ == "." ? ',' : '.';
  if (!options.decimal.empty()) decimal_ = options.decimal.front();
}

bool FieldSyntax::is_gap(std::string_view field) const {
  if (!missing_) return is_missing(field);
  const std::optional<double> value = number(field);
  return field.empty() || std::ranges::any_of(*missing_, [&](const std::string& gap) {
           return gap == field || (value && value == parse_number(gap));
         });
}

bool FieldSyntax::is_gap_in_text(std::string_view field, bool is_quoted) const {
  return missing_ ? is_gap(field) : field.empty() || (!is_quoted && is_missing_text(field));
}

std::optional<double> FieldSyntax::number(std::string_view field) const {
  std::string ungrouped;
  if (!thousands_.empty()) {
    // A spreadsheet groups by one of the spaces that do not break.
    ungrouped = as_label(field);
    const std::string mark = thousands_ == "'" && field.find(apostrophe) != std::string_view::npos
                                 ? std::string(apostrophe)
                                 : thousands_;
    if (could_group_thousands(ungrouped, mark)) {
      for (std::size_t at = 0; (at = ungrouped.find(mark, at)) != std::string::npos;)
        ungrouped.erase(at, mark.size());
      field = ungrouped;
    }
  }
  if (!is_open() && field.find(decimal_ == '.' ? ',' : '.') != std::string_view::npos)
    return std::nullopt;
  const std::optional<double> value = parse_with_either_mark(field);
  return value ? value : parse_infinity(field);
}

bool FieldSyntax::is_decimal_by_default(char mark) const {
  return !thousands_.empty() || mark == (separator_ == ';' ? ',' : '.');
}

std::optional<double> NumberReader::read(std::string_view field) {
  // A fast path: most fields of a count matrix are "0".
  if (field == "0") return 0;
  const std::optional<double> value = syntax_->number(field);
  const std::size_t place = field.find_first_of(".,");
  if (value && place != std::string_view::npos && syntax_->is_open())
    note_mark(field[place], field);
  return value;
}

void NumberReader::note_mark(char mark, std::string_view field) {
  if (mark_ != '\0' && mark != mark_) {
    throw Error(fmt::format(
        "{}: {} has a '{}' where earlier numbers have a '{}'; set `decimal` and `thousands`, or "
        "save the file with one decimal mark",
        locate_(), excerpt(field), mark, mark_));
  }
  if (mark_ == '\0') {
    mark_ = mark;
    doubtful_ = field;
    doubtful_place_ = locate_();
  }
  if (!doubtful_.empty() && !could_group_thousands(field, {&mark, 1})) doubtful_.clear();
}

void NumberReader::finish() const {
  if (doubtful_.empty() || syntax_->is_decimal_by_default(mark_)) return;
  throw Error(fmt::format(
      R"({0}: the '{1}' in {2} may mark decimals or thousands; set `decimal` or `thousands` to "{1}")",
      doubtful_place_, mark_, excerpt(doubtful_)));
}

}  // namespace ppl::io
