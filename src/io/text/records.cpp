#include "io/text/records.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "io/text/csv.hpp"
#include "io/text/fields.hpp"
#include "ppl/error.hpp"

namespace ppl::io {
namespace {

/// A longer field is taken for a quote that is never closed, which would swallow the whole file.
constexpr std::size_t longest_quotation = std::size_t{1} << 20;

constexpr std::size_t most_fields = 8'000'000;

void skip_spaces(std::string_view& text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
}

}  // namespace

bool RecordReader::next(Record& record) {
  record.fields.clear();
  const std::optional<std::string_view> line = file_.next_line();
  if (!line) return false;
  record.line = file_.line_number();
  record.quoted.clear();
  for (std::string_view rest = separator_ == ' ' ? trim(*line) : *line;; rest.remove_prefix(1)) {
    if (record.fields.size() == most_fields)
      file_.fail(fmt::format("it has more than {} fields", most_fields));
    std::string& field = record.fields.emplace_back();
    skip_spaces(rest);
    record.quoted.push_back(rest.starts_with('"'));
    if (record.quoted.back()) read_quoted(rest, record, field);
    const std::size_t length = std::min(rest.find(separator_), rest.size());
    field += trim(rest.substr(0, length));
    if (field.starts_with('\'') && is_formula(field)) field.erase(0, 1);
    rest.remove_prefix(length);
    if (rest.empty()) break;
  }
  record.width = record.fields.size();
  while (!record.fields.empty() && record.fields.back().empty()) record.fields.pop_back();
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
    // R's write.table puts a backslash before a quote, where others double it.
    const auto ends_field = [&](std::string_view text) {
      return text.empty() || text.front() == separator_;
    };
    if (field.ends_with('\\') && !ends_field(rest) &&
        (!rest.starts_with('"') || ends_field(rest.substr(1)))) {
      field.back() = '"';
      continue;
    }
    if (!rest.starts_with('"')) break;
    field += '"';
    rest.remove_prefix(1);
  }
  field = std::string(trim(field));
  if (separator_ != ' ') skip_spaces(rest);
  // Any separator will do, because each is tried in turn while the right one is sought.
  const bool ends = rest.empty() || rest.front() == separator_ || rest.find_first_of("\t;,") == 0;
  if (!ends && file_.line_number() != first_line) fail_unclosed();
  // Text goes on after the quote, which is kept so that `"1"2` does not become twelve.
  if (!rest.empty() && rest.front() != separator_) field += '"';
}

std::string RecordReader::location(const Record& record, std::size_t index) const {
  return fmt::format("{}: line {}, column {}", file_.name(), record.line, index + 1);
}

}  // namespace ppl::io
