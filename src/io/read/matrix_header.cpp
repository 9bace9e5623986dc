#include "io/read/matrix_header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "data/labels.hpp"
#include "data/names.hpp"
#include "io/text/fields.hpp"
#include "ppl/log.hpp"

namespace ppl::io {
namespace {

using Fields = std::span<const std::string>;

/// Whether a first column with this heading labels the rows, if its numbers all differ.
bool heads_labels(std::string_view heading) {
  constexpr std::array<std::string_view, 14> usual = {
      "id",     "index",    "unnamed0", "row",    "name",    "gene",   "geneid",
      "entrez", "entrezid", "cell",     "cellid", "barcode", "sample", "sampleid"};
  return heading.empty() || std::ranges::count(usual, plain_name(heading)) > 0;
}

/// The fields as numbers. Empty unless all of them are numbers.
std::vector<double> numbers_of(Fields fields) {
  std::vector<double> numbers;
  for (const std::string& field : fields) {
    const std::optional<double> number = parse_with_either_mark(field);
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

/// Whether the fields count up by one, as years and pandas' default column names do.
bool counts_up(Fields fields) {
  const std::vector<double> numbers = numbers_of(fields);
  const auto skips = [](double a, double b) { return b != a + 1; };
  return numbers.size() >= 3 && std::ranges::adjacent_find(numbers, skips) == numbers.end();
}

/// Whether distinct numbers could be headings: whole like identifiers, or in order like doses.
bool could_be_headings(Fields fields) {
  std::vector<double> numbers = numbers_of(fields);
  const bool whole = std::ranges::all_of(numbers, [](double x) { return x == std::floor(x); });
  const bool ordered =
      std::ranges::is_sorted(numbers) || std::ranges::is_sorted(numbers, std::greater());
  std::ranges::sort(numbers);
  return !numbers.empty() && (whole || ordered) &&
         std::ranges::adjacent_find(numbers) == numbers.end();
}

/// Whether the first line is a header, though its fields from `start` on are numbers or missing.
bool numbers_are_header(const Sheet& sheet, const Record& first, std::size_t start) {
  const Record& top = sheet.header();
  const Fields headings = Fields(top.fields).subspan(start);
  if (start == 0 && top.starts_quoted() && !first.is_blank() && !first.starts_quoted()) return true;
  if (!first.is_blank() && counts_up(headings) && !counts_up(Fields(first.fields).subspan(start))) {
    return true;
  }
  if (start > 0) {
    sheet.fail(top, start,
               "the line has numbers like a row. If it is the header, set `header` to true; if "
               "not, to false");
  }
  if (could_be_headings(headings)) {
    sheet.fail(top, 0,
               "the line has only numbers, and may be the header or the first row. If it is the "
               "header, set `header` to true; if not, to false");
  }
  warn(fmt::format("{}: line {} has only numbers, and is taken for a row and not a header",
                   sheet.file().name(), top.line));
  return false;
}

/// What the first rows hold in one field.
struct Sampled {
  Sampled(const Sheet& sheet, std::span<const Record> rows, std::size_t index) {
    std::set<std::string_view> seen;
    for (const Record& row : rows) {
      const std::string_view field = row[index];
      const std::optional<double> number = sheet.syntax().number(field);
      if (number) numbers.push_back(*number);
      words +=
          !number && !sheet.syntax().is_gap(field) && !is_number(field) && !is_grouped_number(field)
              ? 1
              : 0;
      all_differ &= !field.empty() && seen.insert(field).second;
    }
  }

  bool is_text() const { return words > numbers.size(); }
  bool could_be_ids() const {
    return all_differ && words == 0 &&
           std::ranges::all_of(numbers, [](double x) { return x == std::floor(x); });
  }

  std::vector<double> numbers;
  std::size_t words = 0;
  bool all_differ = true;
};

/// Whether a first column of numbers stands out from the rest as ids do: by counting up, by its
/// size, or by being the only one without a repeat.
bool stands_out_as_ids(std::span<const Sampled> columns) {
  const Sampled& first = columns.front();
  if (columns.size() < 2 || first.numbers.size() < 3 || !first.could_be_ids()) return false;
  const auto others = columns.subspan(1);
  const double least = std::ranges::min(first.numbers);
  const auto is_far_smaller = [&](const Sampled& other) {
    return std::ranges::all_of(other.numbers, [&](double x) { return 10 * x < least; });
  };
  const auto skips = [](double a, double b) { return b != a + 1; };
  return std::ranges::all_of(others, is_far_smaller) ||
         (first.numbers.size() >= 5 &&
          std::ranges::adjacent_find(first.numbers, skips) == first.numbers.end()) ||
         (first.numbers.size() >= 20 && std::ranges::none_of(others, &Sampled::could_be_ids));
}

std::optional<std::size_t> find_names(const Sheet& sheet, std::span<const Sampled> columns,
                                      const std::string& labels) {
  const Record& top = sheet.header();
  if (const auto named = std::ranges::find(top.fields, labels);
      !labels.empty() && named != top.fields.end())
    return named - top.fields.begin() + (sheet.has_short_header() ? 1 : 0);
  if (labels == "none") return std::nullopt;
  if (!labels.empty()) {
    sheet.fail(
        top, 0,
        fmt::format("no column is headed {}{}", excerpt(labels), did_you_mean(labels, top.fields)));
  }
  const Sampled& first = columns.front();
  if (sheet.has_short_header() || top[0].empty() || first.is_text() ||
      (heads_labels(top[0]) && first.all_differ))
    return 0;
  const bool is_named_last =
      columns.size() > 1 && top.fields.size() == columns.size() && heads_labels(top.fields.back());
  if ((columns.back().is_text() || is_named_last) && columns.back().all_differ)
    return columns.size() - 1;
  if (heads_labels(top[0]) || (!is_value(top[0]) && stands_out_as_ids(columns))) {
    sheet.fail(
        top, 0,
        fmt::format(
            R"(the first column may hold ids or values. If it labels the rows, set `labels` to {}; if not, to "none")",
            excerpt(top[0])));
  }
  return std::nullopt;
}

}  // namespace

MatrixHeader judge_header(const Sheet& sheet, std::span<const Record> rows,
                          const ReadOptions& options) {
  const Record& top = sheet.header();
  const Record first = rows.empty() ? Record() : rows.front();
  if (sheet.may_split_numbers(first) && (heads_labels(top[0]) || is_number(first[0])))
    sheet.fail_short_header();
  std::vector<Sampled> columns;
  columns.reserve(sheet.width());
  for (std::size_t i = 0; i < sheet.width(); ++i) columns.emplace_back(sheet, rows, i);

  MatrixHeader header{.names = find_names(sheet, columns, options.labels)};
  const std::size_t start = header.names == 0 ? 1 : 0;
  const bool is_plain = sheet.has_short_header() || heads_labels(top[0]) ||
                        !options.labels.empty() || top.fields.size() == start ||
                        !std::ranges::all_of(Fields(top.fields).subspan(start), is_value);
  header.is_present =
      options.header ? *options.header : is_plain || numbers_are_header(sheet, first, start);

  Names remarks;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (i == header.names) continue;
    if (columns[i].words > 0 && columns[i].numbers.empty()) {
      remarks.push_back(std::to_string(i + 1));
    } else {
      header.values.push_back(i);
    }
  }
  if (!remarks.empty() && !header.values.empty()) {
    warn(fmt::format("{}: the matrix leaves out the text in column {}", sheet.file().name(),
                     listed(remarks)));
  }
  return header;
}

}  // namespace ppl::io
