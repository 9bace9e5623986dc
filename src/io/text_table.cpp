// A table in CSV or TSV: which of its columns are numbers, and which are text.
#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <utility>

#include "io/field_store.hpp"
#include "io/fields.hpp"
#include "io/records.hpp"
#include "io/table.hpp"
#include "io/text_column.hpp"
#include "ppl/error.hpp"

namespace ppl::io {
namespace {

enum class Kind : std::uint8_t { Numbers, Truths, Text };

/// Other zeros at the end stay, since sections "1.1" and "1.10" are not the same.
std::string number_as_label(std::string_view number) {
  std::string label(number);
  std::ranges::replace(label, ',', '.');
  const std::size_t last = label.find_last_not_of('0');
  if (last != std::string::npos && last > 0 && label[last] == '.') label.resize(last);
  return label;
}

class TextTable : public Table {
 public:
  TextTable(std::string file, RecordReader& reader, std::vector<std::string> names, Record row)
      : file_(std::move(file)),
        separator_(reader.separator()),
        names_(std::move(names)),
        fields_(file_, names_.size()) {
    do {
      if (row.fields.size() > names_.size()) throw Error(reader.location(row, 0) + ": too long");
      add(row);
    } while (reader.next(row));
    fields_.seal();
    for (std::size_t i = 0; i < names_.size(); ++i) columns_.emplace(names_[i], i);
  }

  std::int64_t rows() const override { return rows_; }
  const std::vector<std::string>& names() const override { return names_; }

  Column read(const std::string& name) const override {
    const Kind kind = kind_of(name);
    if (kind == Kind::Text) return read_as_text(name, kind);
    Column column;
    column.values.reserve(rows_);
    NumberReader numbers([&] { return location(name, std::ssize(column.values)); });
    fields_.for_each(find(name), [&](std::string_view field) {
      if (is_missing(field)) {
        column.values.push_back(missing_value);
      } else if (kind == Kind::Truths) {
        column.values.push_back(parse_truth(field) == true ? 1 : 0);
      } else if (const std::optional<double> number = numbers.read(field)) {
        column.values.push_back(*number);
      } else {
        throw Error(fmt::format("{}: {} has separators of thousands; save the file without them",
                                location(name, std::ssize(column.values)), excerpt(field)));
      }
    });
    numbers.finish(separator_, marks_);
    return column;
  }

  Column read_text(const std::string& name) const override {
    return read_as_text(name, kind_of(name));
  }

  std::string location(const std::string& name, std::int64_t row) const override {
    const auto& [first_row, first_line] = *std::prev(lines_.upper_bound(row));
    return fmt::format("{}: line {}, column {}{}", file_, first_line + row - first_row,
                       find(name) + 1, name.empty() ? "" : " (" + name + ")");
  }

 private:
  void add(const Record& row) {
    if (lines_.empty() || row.line - lines_.rbegin()->second != rows_ - lines_.rbegin()->first) {
      lines_.emplace(rows_, row.line);
    }
    for (const std::string& field : row.fields) marks_.note(field);
    fields_.add(row);
    ++rows_;
  }

  std::size_t find(const std::string& name) const {
    const auto [first, end] = columns_.equal_range(name);
    if (first == end) throw Error(fmt::format("{}: it has no column {}", file_, excerpt(name)));
    if (const auto second = std::next(first); second != end) {
      throw Error(fmt::format("{}: columns {} and {} are both headed {}; rename one", file_,
                              first->second + 1, second->second + 1, excerpt(name)));
    }
    return first->second;
  }

  Kind kind_of(const std::string& name) const {
    bool numbers = true;
    bool truths = true;
    fields_.for_each(find(name), [&](std::string_view field) {
      if ((!numbers && !truths) || is_missing(field)) return;
      numbers = numbers && (is_number(field) || is_grouped_number(field));
      truths = truths && parse_truth(field).has_value();
    });
    if (numbers) return Kind::Numbers;
    return truths ? Kind::Truths : Kind::Text;
  }

  Column read_as_text(const std::string& name, Kind kind) const {
    TextColumnBuilder column;
    fields_.for_each(find(name), [&](std::string_view field) {
      if (kind == Kind::Text ? is_missing_text(field) : is_missing(field)) {
        column.add("");
      } else {
        column.add(kind == Kind::Numbers && is_number(field) ? number_as_label(field)
                                                             : std::string(field));
      }
    });
    return std::move(column).finish();
  }

  std::string file_;
  char separator_;
  std::vector<std::string> names_;
  std::multimap<std::string, std::size_t> columns_;
  FieldStore fields_;
  std::int64_t rows_ = 0;
  /// The line of each row that does not follow straight on the one before.
  std::map<std::int64_t, std::int64_t> lines_;
  DecimalMarks marks_;
};

}  // namespace

std::shared_ptr<const Table> open_table(const std::filesystem::path& file) {
  RecordReader reader(file);
  Record header;
  Record first;
  if (!reader.next(header)) throw Error(file.string() + ": it is empty");
  if (!reader.next(first)) throw Error(file.string() + ": it has a header but no rows");
  std::vector<std::string> names = header.fields;
  if (names.size() + 1 == first.fields.size()) names.insert(names.begin(), "");
  return std::make_shared<TextTable>(file.string(), reader, std::move(names), std::move(first));
}

}  // namespace ppl::io
