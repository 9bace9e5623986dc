#include "io/text/dialect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "io/text/fields.hpp"
#include "io/text/records.hpp"
#include "ppl/error.hpp"

namespace ppl::io {
namespace {

/// The start of a file that decides its dialect: this many records, or fewer if they are wide.
constexpr std::size_t sample_records = 64;
constexpr std::size_t sample_fields = std::size_t{1} << 16;

/// What we need to know of a record that is not blank.
struct Outline {
  explicit Outline(const Record& record)
      : line(record.line),
        width(record.width),
        filled(record.fields.size()),
        numbers(std::ranges::count_if(record.fields, is_number)),
        words(std::ranges::count_if(record.fields, std::not_fn(is_value))),
        has_headings(numbers == 0 && words + (is_missing(record[0]) ? 1 : 0) == filled),
        starts_quoted(record.starts_quoted()),
        is_comment(record[0].starts_with('#')),
        names_separator(record[0].starts_with("sep=")),
        has_dash(std::ranges::count(record.fields, "-") > 0) {}

  std::int64_t line;
  std::size_t width;
  /// The number of fields up to the last that is not empty.
  std::size_t filled;
  std::size_t numbers;
  std::size_t words;
  /// Whether every field is a word, except that the first may be missing.
  bool has_headings;
  bool starts_quoted;
  bool is_comment;
  /// Whether the record is Excel's hint "sep=".
  bool names_separator;
  bool has_dash;
  bool before_blank = false;
};

using Sample = std::vector<Outline>;

Sample take_sample(const std::filesystem::path& path, char separator, const ReadOptions& options) {
  RecordReader reader(path, separator, options.encoding);
  reader.skip_lines(options.skip.value_or(0));
  Sample sample;
  Record record;
  while (sample.size() < sample_records && reader.next(record)) {
    if (!record.is_blank()) {
      sample.emplace_back(record);
    } else if (!sample.empty()) {
      sample.back().before_blank = true;
    }
    if (sample.size() >= 4 && sample.size() * record.width > sample_fields) break;
  }
  return sample;
}

/// The commonest width in the later half of the sample, which is clear of any title.
std::size_t commonest_width(const Sample& sample) {
  std::map<std::size_t, int> counts;
  for (const Outline& record : std::span(sample).subspan(sample.size() / 2)) ++counts[record.width];
  std::size_t commonest = 0;
  int most = 0;
  for (const auto& [width, count] : counts) {
    if (count < most) continue;
    commonest = width;
    most = count;
  }
  return commonest;
}

/// Scores a separator: the number of records that it splits to the commonest width, or one less.
std::ptrdiff_t fit(const Sample& sample) {
  const std::size_t width = commonest_width(sample);
  return std::ranges::count_if(sample, [&](const Outline& record) {
    return record.width > 1 && (record.width == width || record.width + 1 == width);
  });
}

/// The number of columns, not counting empty ones at the right.
std::size_t table_width(const Sample& sample) {
  return std::min(commonest_width(sample), std::ranges::max(sample, {}, &Outline::filled).filled);
}

/// Whether the first of `records`, which are at least two, is above the header.
bool begins_with_title(std::span<const Outline> records, std::size_t width) {
  const Outline& first = records[0];
  const Outline& second = records[1];
  if (first.names_separator || first.filled + 1 < width) return true;
  if (first.filled + 1 == width) {
    // R's header is one field short too, but is followed by row names and values, not by headings.
    const bool quoted_list = first.starts_quoted && second.starts_quoted && first.filled > 1;
    return second.has_headings && second.filled >= width && !quoted_list;
  }
  // A title as wide as the table must be set apart, and be followed by what looks like a header.
  return (first.is_comment || first.before_blank) && records.size() > 2 && second.has_headings &&
         records.back().numbers > 0;
}

std::size_t title_length(const Sample& sample, std::size_t width) {
  std::size_t length = 0;
  while (length + 1 < sample.size() &&
         begins_with_title(std::span(sample).subspan(length), width)) {
    ++length;
  }
  const auto title = std::span(sample).first(length);
  const bool is_prose = std::ranges::all_of(title, [](const Outline& record) {
    return record.is_comment || (record.filled == 1 && record.numbers == 0);
  });
  // A title that is not prose may really be the header and first rows, above overlong rows.
  const Outline& header = sample[length];
  return (is_prose || header.words > header.numbers) && length + 1 < sample.size() ? length : 0;
}

/// Whether the first of the rows has only text or dashes, where all the others have numbers.
bool begins_with_units(std::span<const Outline> rows) {
  if (rows.size() < 3 || rows[0].numbers > 0) return false;
  const bool only_dashes = rows[0].has_dash && rows[0].words == 0;
  return std::ranges::all_of(rows.subspan(1), [&](const Outline& row) {
    return row.numbers > 0 && (only_dashes ? !row.has_dash : row.words < rows[0].words);
  });
}

/// The separators to try.
std::string separators_for(const ReadOptions& options) {
  if (options.delimiter.empty()) return ",;\t";
  if (options.delimiter == "\\t" || options.delimiter == "tab") return "\t";
  if (options.delimiter.size() == 1) return options.delimiter;
  throw Error("`delimiter` must be one ASCII character, but is " + excerpt(options.delimiter));
}

/// Whether every record is split alike, and some numbers come of it.
bool splits_evenly(const Sample& sample) {
  return sample.size() > 1 && fit(sample) == std::ssize(sample) && sample.back().numbers > 0;
}

}  // namespace

Dialect detect_dialect(const std::filesystem::path& path, const ReadOptions& options) {
  const std::string separators = separators_for(options);
  Dialect dialect{separators.front()};
  Sample sample = take_sample(path, dialect.separator, options);
  if (sample.empty()) return dialect;
  // Decimal commas can stand between commas only in quotes, under a header that has commas too.
  const bool has_headings = sample.front().width > 1 && sample.front().words > 0;
  if (options.delimiter.empty() && options.decimal == "," && !has_headings) {
    dialect.separator = '\t';
    sample = take_sample(path, dialect.separator, options);
  }
  // A tie goes to the later separator, since commas may be decimal marks within the fields.
  for (const char separator : separators.substr(1)) {
    Sample other = take_sample(path, separator, options);
    if (fit(other) < std::max<std::ptrdiff_t>(fit(sample), 1)) continue;
    dialect.separator = separator;
    sample = std::move(other);
  }
  if (options.delimiter.empty() && fit(sample) == 0) {
    for (const char other : {' ', '|'}) {
      if (!splits_evenly(take_sample(path, other, options))) continue;
      throw Error(fmt::format(
          R"({}: its fields seem to be separated by "{}"; set `delimiter` to that, or to "," if it has one column)",
          path.string(), other));
    }
  }

  const std::size_t width = table_width(sample);
  const std::size_t title = options.skip ? 0 : title_length(sample, width);
  if (title > 0) dialect.title_end = sample[title - 1].line;
  if (options.header == false) return dialect;
  dialect.short_header = sample[title].width + 1 == width;
  dialect.second_header = !options.skip && begins_with_units(std::span(sample).subspan(title + 1));
  return dialect;
}

}  // namespace ppl::io
