// A matrix in CSV or TSV: which of its fields are labels, and which are values.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/entries.hpp"
#include "io/fields.hpp"
#include "io/readers.hpp"
#include "io/records.hpp"
#include "ppl/error.hpp"
#include "ppl/log.hpp"

namespace ppl::io {
namespace {

/// Whether a first column with this heading labels the rows even if it holds numbers.
bool heads_labels(std::string_view heading) {
  constexpr std::array<std::string_view, 14> usual = {
      "id",     "index",    "unnamed0", "row",    "name",    "gene",   "geneid",
      "entrez", "entrezid", "cell",     "cellid", "barcode", "sample", "sampleid"};
  return heading.empty() || std::ranges::count(usual, plain_name(heading)) > 0;
}

bool is_value(std::string_view field) { return is_number(field) || is_missing(field); }

/// The file's rows and columns are as it has them. Only `add_row` and `read` know of `transpose`.
class TextMatrix {
 public:
  TextMatrix(const std::filesystem::path& path, const ReadOptions& options, Gaps gaps)
      : file_(path.string()), options_(&options), gaps_(gaps), reader_(path), entries_(options) {}

  Matrix read() && {
    Record top;
    Record record;
    if (!reader_.next(top)) throw Error(file_ + ": it is empty");
    const bool more = reader_.next(record);
    if (is_header(top, record)) {
      if (!more) throw Error(file_ + ": it has a header but no rows");
      take_header(top, record);
    } else {
      warn(fmt::format("{}: line {} has only numbers, and is taken for a row and not a header",
                       file_, top.line));
      width_ = top.fields.size();
      add_row(top);
    }
    if (more) add_row(record);
    while (reader_.next(record)) add_row(record);
    numbers_.finish(reader_.separator());
    check_names();

    Labels rows = named_ ? std::move(names_).finish() : Labels::numbered(rows_);
    Labels columns = headings_.empty() ? Labels::numbered(width_) : Labels(headings_);
    if (options_->transpose) std::swap(rows, columns);
    const auto [data, gaps] = std::move(entries_).finish(rows.size(), columns.size());
    if (data.info().whole_numbers) warn_if_rounded(data, file_);
    return {data,
            rows,
            make_unique_labels(columns),
            {.format = "text", .storage = fmt::format("separated by {}", reader_.separator_name())},
            gaps};
  }

 private:
  bool is_header(const Record& top, const Record& first) const {
    return !options_->labels.empty() || top.fields.size() + 1 == first.fields.size() ||
           top[0].empty() || !std::ranges::all_of(top.fields, is_value);
  }

  void take_header(const Record& header, const Record& first) {
    const std::string& asked = options_->labels;
    if (!asked.empty() && asked != header[0]) {
      throw Error(fmt::format("{}: only the first column can label a matrix, and it is {}, not {}",
                              reader_.location(header, 0), excerpt(header[0]), excerpt(asked)));
    }
    // R writes no heading above the names of the rows.
    const bool short_header = header.fields.size() + 1 == first.fields.size();
    const bool declared = short_header || !asked.empty() || heads_labels(header[0]);
    named_ = declared || !is_value(first[0]);
    if (named_ && !declared) {
      doubt_ = fmt::format("{}: {}", reader_.location(first, 0), excerpt(first[0]));
    }
    if (short_header && header.fields.size() == 1 && is_number(first[0]) &&
        is_number(fmt::format("{},{}", first[0], first[1]))) {
      throw Error(reader_.location(first, 0) +
                  ": this may be one number with a decimal comma, or a label and a number; save "
                  "the file with decimal points and a heading for each column");
    }

    for (std::size_t i = named_ && !short_header ? 1 : 0; i < header.fields.size(); ++i) {
      if (header[i].empty()) throw Error(reader_.location(header, i) + ": the heading is missing");
      headings_.emplace_back(header[i]);
    }
    width_ = headings_.size();
    if (width_ == 0) {
      throw Error(fmt::format(
          "{}: {} is not a number, and no column follows; separate them by commas, tabs or "
          "semicolons",
          reader_.location(first, 0), excerpt(first[0])));
    }
    if ((short_header || !declared) && std::ranges::all_of(headings_, is_value)) {
      warn(fmt::format("{}: line {} is taken for the header, though it has numbers like a row",
                       file_, header.line));
    }
  }

  void add_row(const Record& record) {
    const std::size_t first = named_ ? 1 : 0;
    if (record.fields.size() > first + width_) {
      throw Error(fmt::format("{}: the row has {} fields, but the table has {}",
                              reader_.location(record, first + width_), record.fields.size(),
                              first + width_));
    }
    if (named_) add_name(record);
    for (std::size_t column = 0; column < width_; ++column) {
      record_ = &record;
      index_ = first + column;
      std::optional<double> number = numbers_.read(record[index_]);
      if (!number && gaps_ == Gaps::Keep && is_missing(record[index_])) number = NAN;
      if (!number || std::abs(*number) > std::numeric_limits<float>::max()) refuse(record, column);
      const auto value = static_cast<float>(*number);
      if (value == 0) continue;
      const auto across = static_cast<std::int64_t>(column);
      const auto [i, j] = options_->transpose ? std::pair(across, rows_) : std::pair(rows_, across);
      entries_.add({i, static_cast<std::int32_t>(j), value});
    }
    ++rows_;
  }

  void add_name(const Record& record) {
    if (record[0].empty()) throw Error(reader_.location(record, 0) + ": the row's name is missing");
    names_.add(record[0]);
    if (is_number(record[0])) ++numeric_names_;
    last_name_ = record[0];
  }

  void check_names() const {
    // One mistyped number at the top must not turn a column of values into labels.
    if (!doubt_.empty() && 2 * numeric_names_ >= rows_) {
      throw Error(doubt_ +
                  " is not a number, though others in its column are. Correct it, or set `labels` "
                  "to the column's heading");
    }
    if (const std::string last = plain_name(last_name_); last == "total" || last == "sum") {
      warn(fmt::format("{}: the last row, {}, is read as data; delete it if it adds up the others",
                       file_, excerpt(last_name_)));
    }
  }

  [[noreturn]] void refuse(const Record& record, std::size_t column) const {
    const std::size_t index = named_ ? column + 1 : column;
    const std::string_view field = record[index];
    std::string cause = excerpt(field) + " is not a number";
    if (is_number(field)) {
      cause = excerpt(field) + " is too large for float32";
    } else if (is_missing(field)) {
      cause = fmt::format("the value is missing{}, and a matrix cannot have gaps",
                          field.empty() ? "" : " (" + excerpt(field) + ")");
    } else if (index == 0) {
      cause += ". If this column labels the rows, set `labels` to its heading";
    }
    const std::string heading = headings_.empty() ? "" : " (" + excerpt(headings_[column]) + ")";
    throw Error(fmt::format("{}{}: {}", reader_.location(record, index), heading, cause));
  }

  std::string file_;
  const ReadOptions* options_;
  Gaps gaps_;
  RecordReader reader_;
  const Record* record_ = nullptr;
  std::size_t index_ = 0;
  NumberReader numbers_{[this] { return reader_.location(*record_, index_); }};
  EntrySorter entries_;

  /// Of the values. The headings are empty if there is no header.
  std::size_t width_ = 0;
  std::vector<std::string> headings_;
  std::int64_t rows_ = 0;

  /// Whether the first column names the rows.
  bool named_ = false;
  LabelsBuilder names_;
  std::int64_t numeric_names_ = 0;
  std::string last_name_;
  /// The place and text of the first name, if nothing else showed that the column has names.
  std::string doubt_;
};

}  // namespace

Matrix read_text_matrix(const std::filesystem::path& file, const ReadOptions& options, Gaps gaps) {
  check_options(file.string(), "CSV or TSV", options, {"labels", "transpose"});
  return TextMatrix(file, options, gaps).read();
}

}  // namespace ppl::io
