// The values of a matrix in CSV or TSV.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "data/dates.hpp"
#include "io/read/entries.hpp"
#include "io/read/matrix_header.hpp"
#include "io/read/readers.hpp"
#include "io/text/fields.hpp"
#include "io/text/sheet.hpp"
#include "ppl/error.hpp"
#include "ppl/log.hpp"

namespace ppl::io {
namespace {

/// Rows and columns here are the file's own. Only `add_row` and `read` know of `transpose`.
class TextMatrix {
 public:
  TextMatrix(const std::filesystem::path& path, const ReadOptions& options, Gaps gaps,
             std::vector<double>* exact)
      : options_(&options), gaps_(gaps), exact_(exact), sheet_(path, options), entries_(options) {}

  LabelledMatrix read() && {
    sheet_.warn_of_title();
    const std::size_t sample_rows = std::clamp<std::size_t>((1 << 14) / sheet_.width(), 4, 64);
    std::vector<Record> first;
    Record row;
    while (first.size() < sample_rows && sheet_.next(row)) first.push_back(row);
    header_ = judge_header(sheet_, first, *options_);
    if (header_.is_present && first.empty()) throw Error(file() + ": it has a header but no rows");
    Labels columns = read_headings();
    if (!header_.is_present) add_row(sheet_.header());
    for (const Record& each : first) add_row(each);
    while (first.size() == sample_rows && sheet_.next(row)) add_row(row);
    numbers_.finish();
    check_last_column();

    Labels rows = header_.names ? std::move(names_).finish() : Labels::numbered(rows_);
    if (options_->transpose) std::swap(rows, columns);
    const auto [data, gaps] = std::move(entries_).finish(rows.size(), columns.size());
    return {data,
            rows,
            make_unique_labels(columns),
            {.format = "text", .storage = sheet_.storage()},
            gaps};
  }

 private:
  const std::string& file() const { return sheet_.file().name(); }
  std::string_view heading(std::size_t index) const {
    return sheet_.header()[sheet_.has_short_header() ? index - 1 : index];
  }

  /// A label, in ISO 8601 if it is a date in the format that is given.
  std::string label(std::string_view field) const {
    const std::optional<Time> date =
        options_->dates.empty() ? std::nullopt : parse_date(std::string(field), options_->dates);
    return date ? iso_date(*date) : std::string(field);
  }

  Labels read_headings() const {
    if (header_.values.empty()) {
      sheet_.fail(sheet_.header(), 0,
                  "no column holds numbers; if the fields are not separated by commas, tabs or "
                  "semicolons, set `delimiter`");
    }
    if (!header_.is_present) return Labels::numbered(std::ssize(header_.values));
    LabelsBuilder headings;
    for (const std::size_t index : header_.values) {
      if (heading(index).empty()) sheet_.fail(sheet_.header(), index, "the heading is missing");
      headings.add(label(heading(index)));
    }
    return std::move(headings).finish();
  }

  void add_row(const Record& row) {
    if (header_.names) {
      if (row[*header_.names].empty())
        sheet_.fail(row, *header_.names, "the row's name is missing");
      names_.add(label(row[*header_.names]));
    }
    row_ = &row;
    double sum = 0;
    double value = 0;
    for (std::int64_t column = 0; column < std::ssize(header_.values); ++column) {
      index_ = header_.values[column];
      sum += std::isnan(value) ? 0 : value;
      value = read_value();
      if (exact_ != nullptr) exact_->push_back(value);
      const auto [i, j] = options_->transpose ? std::pair(column, rows_) : std::pair(rows_, column);
      const Entry entry{i, static_cast<std::int32_t>(j), static_cast<float>(value)};
      if (entry.value != 0) entries_.add(entry);
    }
    if (std::abs(value - sum) <= 1e-4 * std::abs(sum)) ++rows_ending_in_their_sum_;
    ++rows_;
    entries_.report(sheet_.file().share_read());
  }

  double read_value() {
    const std::string_view field = (*row_)[index_];
    const bool is_listed_gap = options_->missing && sheet_.syntax().is_gap(field);
    if (const std::optional<double> number = numbers_.read(field); number && !is_listed_gap) {
      if (std::abs(*number) <= std::numeric_limits<float>::max()) return *number;
      refuse(excerpt(field) +
             (std::isinf(*number) ? " is infinite; to leave such values out, list them in `missing`"
                                  : " is too large for float32"));
    }
    if (sheet_.syntax().is_gap(field)) {
      if (gaps_ == Gaps::Keep) return std::numeric_limits<double>::quiet_NaN();
      refuse(fmt::format("the value is missing{}, and this matrix cannot have gaps",
                         field.empty() ? "" : " (" + excerpt(field) + ")"));
    }
    refuse(why_not_a_number(field) +
           (index_ == 0 ? ". If this column labels the rows, set `labels` to its heading" : ""));
  }

  void check_last_column() const {
    const std::size_t last = header_.values.back();
    if (header_.is_present && names_a_summary(heading(last)) && header_.values.size() > 1 &&
        2 * rows_ending_in_their_sum_ > rows_) {
      sheet_.fail(sheet_.header(), last,
                  fmt::format("the last column, {}, adds up the others. Delete it; or if it is "
                              "data, rename it",
                              excerpt(heading(last))));
    }
  }

  std::string place() const {
    return sheet_.location(*row_, index_) +
           (header_.is_present ? " (" + excerpt(heading(index_)) + ")" : "");
  }
  [[noreturn]] void refuse(const std::string& cause) const { throw Error(place() + ": " + cause); }

  const ReadOptions* options_;
  Gaps gaps_;
  std::vector<double>* exact_;
  Sheet sheet_;
  MatrixHeader header_{};
  EntrySorter entries_;
  LabelsBuilder names_;
  std::int64_t rows_ = 0;
  std::int64_t rows_ending_in_their_sum_ = 0;

  /// The field that is being read.
  const Record* row_ = nullptr;
  std::size_t index_ = 0;
  NumberReader numbers_{sheet_.syntax(), [this] { return place(); }};
};

}  // namespace

LabelledMatrix read_text_matrix(const std::filesystem::path& file, const ReadOptions& options,
                                Gaps gaps, std::vector<double>* exact) {
  check_options(file.string(), "CSV or TSV", options, with_text_keys({"labels", "transpose"}));
  return TextMatrix(file, options, gaps, exact).read();
}

}  // namespace ppl::io
