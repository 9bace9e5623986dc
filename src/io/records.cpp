#include "io/records.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>

#include "io/fields.hpp"
#include "ppl/error.hpp"
#include "ppl/log.hpp"

namespace ppl::io {
namespace {

/// The start of a file that decides its dialect: this many records, or fewer if they are wide.
constexpr std::size_t sample_records = 64;
constexpr std::size_t sample_fields = std::size_t{1} << 16;
/// A longer field is taken for a quote that is never closed, which would swallow the whole file.
constexpr std::size_t longest_quotation = std::size_t{1} << 20;

/// What the detection of a dialect needs to know of a record.
struct Outline {
  std::size_t width;
  bool has_number;
};

/// The commonest width in the later half, which is clear of any title.
std::size_t body_width(std::span<const Outline> sample) {
  std::map<std::size_t, int> counts;
  for (const Outline& record : sample.subspan(sample.size() / 2)) ++counts[record.width];
  std::size_t commonest = 0;
  int most = 0;
  for (const auto& [width, count] : counts) {
    if (count < most) continue;
    commonest = width;
    most = count;
  }
  return commonest;
}

/// A title is narrower than the body. So is R's header, by one field, but numbers follow that.
std::size_t title_length(std::span<const Outline> sample, std::size_t width) {
  for (std::size_t i = 0; i + 1 < sample.size(); ++i) {
    if (sample[i].width >= width) return i;
    if (sample[i].width + 1 == width && sample[i + 1].has_number) return i;
  }
  return 0;
}

void skip_spaces(std::string_view& text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
}

}  // namespace

struct RecordReader::Dialect {
  char separator = ',';
  std::size_t title_records = 0;
};

RecordReader::Dialect RecordReader::detect(const std::filesystem::path& path) {
  Dialect best;
  std::ptrdiff_t best_fit = 0;
  // A tie goes to the earlier, since commas may be within the numbers that the others separate.
  for (const char separator : {'\t', ';', ','}) {
    RecordReader reader(path, Dialect{separator});
    std::vector<Outline> sample;
    Record record;
    while (sample.size() < sample_records && reader.next(record)) {
      sample.push_back({record.fields.size(), std::ranges::any_of(record.fields, is_number)});
      if (sample.size() >= 4 && sample.size() * record.fields.size() > sample_fields) break;
    }
    const std::size_t width = body_width(sample);
    const std::ptrdiff_t fit = std::ranges::count_if(sample, [&](const Outline& each) {
      return each.width > 1 && (each.width == width || each.width + 1 == width);
    });
    if (fit <= best_fit) continue;
    best_fit = fit;
    best = {separator, title_length(sample, width)};
  }
  return best;
}

RecordReader::RecordReader(const std::filesystem::path& path) : RecordReader(path, detect(path)) {}

RecordReader::RecordReader(const std::filesystem::path& path, const Dialect& dialect)
    : file_(path), separator_(dialect.separator) {
  if (dialect.title_records == 0) return;
  Record title;
  for (std::size_t i = 0; i < dialect.title_records; ++i) next(title);
  warn(
      fmt::format("{}: the text up to line {} is narrower than the table, and is taken for a title",
                  file_.name(), title.line));
}

bool RecordReader::next(Record& record) {
  record.fields.clear();
  while (record.fields.empty()) {
    const std::optional<std::string_view> line = file_.next_line();
    if (!line) return false;
    record.line = file_.line_number();
    for (std::string_view rest = *line;; rest.remove_prefix(1)) {
      std::string& field = record.fields.emplace_back();
      skip_spaces(rest);
      if (rest.starts_with('"')) read_quoted(rest, record, field);
      const std::size_t length = std::min(rest.find(separator_), rest.size());
      field += trim(rest.substr(0, length));
      if (!field.empty() && trim(field).size() != field.size()) field = std::string(trim(field));
      rest.remove_prefix(length);
      if (rest.empty()) break;
    }
    while (!record.fields.empty() && record.fields.back().empty()) record.fields.pop_back();
  }
  return true;
}

/// Takes the quotation off the front of `rest`, which moves on to later lines as it must.
void RecordReader::read_quoted(std::string_view& rest, const Record& record, std::string& field) {
  const auto fail_unclosed = [&] {
    throw Error(location(record, record.fields.size() - 1) + ": a quote opens and is not closed");
  };
  const std::int64_t first_line = file_.line_number();
  rest.remove_prefix(1);
  while (true) {
    const std::size_t quote = rest.find('"');
    field += rest.substr(0, quote);
    if (quote == std::string_view::npos) {
      const std::optional<std::string_view> line = file_.next_line();
      if (!line || field.size() > longest_quotation) fail_unclosed();
      field += '\n';
      rest = *line;
      continue;
    }
    rest.remove_prefix(quote + 1);
    if (!rest.starts_with('"')) break;
    field += '"';
    rest.remove_prefix(1);
  }
  skip_spaces(rest);
  // Any separator will do, because each is tried in turn while the right one is sought.
  const bool ends = rest.empty() || rest.find_first_of("\t;,") == 0;
  if (!ends && file_.line_number() != first_line) fail_unclosed();
  // Text goes on after the quote, which is kept so that `"1"2` does not become twelve.
  if (!rest.empty() && rest.front() != separator_) field += '"';
}

const char* RecordReader::separator_name() const {
  if (separator_ == '\t') return "tabs";
  return separator_ == ';' ? "semicolons" : "commas";
}

std::string RecordReader::location(const Record& record, std::size_t index) const {
  return fmt::format("{}: line {}, column {}", file_.name(), record.line, index + 1);
}

}  // namespace ppl::io
