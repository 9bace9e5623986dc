// Matrix Market, with the lists of barcodes and features that 10x adds.
#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "data/unicode.hpp"
#include "io/read/entries.hpp"
#include "io/read/features.hpp"
#include "io/read/readers.hpp"
#include "io/text/text_file.hpp"
#include "ppl/error.hpp"

namespace ppl::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view banner = "%%MatrixMarket";
constexpr std::int64_t most_empty = 20'000'000;

/// Takes the next word off the front of `text`. It is empty if there is none.
std::string_view take_word(std::string_view& text) {
  const auto is_space = [](char byte) { return byte == ' ' || byte == '\t'; };
  const auto begin = std::find_if_not(text.begin(), text.end(), is_space);
  const auto end = std::find_if(begin, text.end(), is_space);
  text = {end, text.end()};
  return {begin, end};
}

class MarketFile {
 public:
  explicit MarketFile(const fs::path& path) : file_(path) {
    read_banner();
    const std::optional<std::array<double, 3>> sizes = next_numbers(is_dense_ ? 2 : 3);
    if (!sizes) file_.fail("it ends before the line of sizes");
    constexpr std::int64_t most = std::int64_t{1} << 53;
    rows_ = whole((*sizes)[0], "the number of rows", 1, std::numeric_limits<std::int32_t>::max());
    columns_ =
        whole((*sizes)[1], "the number of columns", 1, std::numeric_limits<std::int32_t>::max());
    if (mirror_ != 0 && rows_ != columns_) file_.fail("it is symmetric, but not square");
    const std::int64_t in_triangle = rows_ * (rows_ + static_cast<std::int64_t>(mirror_)) / 2;
    entries_ = !is_dense_     ? whole((*sizes)[2], "the number of entries", 0, most)
               : mirror_ == 0 ? rows_ * columns_
                              : in_triangle;
    // Empty rows cost time and room that the file's size does not show.
    if (const std::int64_t longer = std::max(rows_, columns_); longer > most_empty + entries_) {
      file_.fail(fmt::format("it declares {} {} for {} entries, but at most {} may be empty",
                             longer, rows_ > columns_ ? "rows" : "columns", entries_, most_empty));
    }
  }

  std::int64_t rows() const { return rows_; }
  std::int64_t columns() const { return columns_; }
  std::string storage() const { return (is_dense_ ? "array " : "coordinate ") + type_; }

  /// `target` describes the columns of the result, which are the file's rows if `transpose`.
  Data read(bool transpose, const Columns& target, const ReadOptions& options) {
    EntrySorter sorter(options);
    const std::size_t wanted = is_dense_ ? 1 : type_ == "pattern" ? 2 : 3;
    const auto add = [&](std::int64_t row, std::int64_t column, double value) {
      const Entry entry{transpose ? column : row, target.place(transpose ? row : column),
                        static_cast<float>(value)};
      if (entry.column != Columns::left_out && entry.value != 0) sorter.add(entry);
    };
    std::int64_t i = top_of(0) - 1;
    std::int64_t j = 0;
    for (std::int64_t count = 0; count < entries_; ++count) {
      const std::optional<std::array<double, 3>> numbers = next_numbers(wanted);
      if (!numbers)
        file_.fail(fmt::format("it is cut short, after {} of {} entries", count, entries_));
      if (!is_dense_) {
        i = whole((*numbers)[0], "the row", 1, rows_) - 1;
        j = whole((*numbers)[1], "the column", 1, columns_) - 1;
      } else if (++i == rows_) {
        i = top_of(++j);
      }
      const double value = (*numbers)[is_dense_ ? 0 : 2];
      if (std::abs(value) > std::numeric_limits<float>::max()) {
        file_.fail(fmt::format("{} is too large for float32", value));
      }
      add(i, j, value);
      if (mirror_ != 0 && i != j) add(j, i, mirror_ * value);
      sorter.report(static_cast<double>(count) / static_cast<double>(entries_));
    }
    if (next_numbers(wanted)) {
      file_.fail(fmt::format("it has more than the {} entries that it declares", entries_));
    }
    return std::move(sorter).finish(transpose ? columns_ : rows_, target.labels.size()).data;
  }

 private:
  void read_banner() {
    const std::string_view line = file_.next_line().value_or("");
    std::string_view rest = line;
    take_word(rest);
    const auto take_one_of = [&](const Names& known) {
      std::string word = case_folded(take_word(rest));
      if (std::ranges::count(known, word) > 0) return word;
      file_.fail(fmt::format("it begins {}, but in place of {} ppl reads only {}", excerpt(line),
                             excerpt(word), listed(known, "or")));
    };
    take_one_of({"matrix"});
    is_dense_ = take_one_of({"coordinate", "array"}) == "array";
    type_ = take_one_of({"integer", "unsigned-integer", "real", "double", "pattern"});
    const std::string symmetry = take_one_of({"general", "symmetric", "skew-symmetric"});
    mirror_ = symmetry == "general" ? 0 : symmetry == "symmetric" ? 1 : -1;
  }

  /// The first row that a dense matrix stores of a column.
  std::int64_t top_of(std::int64_t column) const {
    return mirror_ == 0 ? 0 : mirror_ > 0 ? column : column + 1;
  }

  /// The next line that is not blank or a comment. A third number that is not wanted is 1.
  std::optional<std::array<double, 3>> next_numbers(std::size_t wanted) {
    while (const std::optional<std::string_view> line = file_.next_line()) {
      std::string_view rest = *line;
      std::string_view word = take_word(rest);
      if (word.empty() || word.starts_with('%')) continue;
      std::array<double, 3> numbers = {0, 0, 1};
      std::size_t found = 0;
      for (; found < wanted; ++found, word = take_word(rest)) {
        const std::optional<double> number = parse_number(word);
        if (!number) break;
        numbers[found] = *number;
      }
      if (found < wanted || !word.empty()) {
        file_.fail(fmt::format("expected {} finite numbers, but found {}", wanted, excerpt(*line)));
      }
      return numbers;
    }
    return std::nullopt;
  }

  std::int64_t whole(double number, const char* what, std::int64_t least, std::int64_t most) const {
    if (number != std::floor(number) || number < static_cast<double>(least) ||
        number > static_cast<double>(most)) {
      file_.fail(fmt::format("{} is {}, but must be a whole number from {} to {}", what, number,
                             least, most));
    }
    return static_cast<std::int64_t>(number);
  }

  TextFile file_;
  bool is_dense_ = false;
  std::string type_;
  /// The factor by which an entry also stands across the diagonal: 0, 1 or -1.
  double mirror_ = 0;
  std::int64_t rows_ = 0;
  std::int64_t columns_ = 0;
  std::int64_t entries_ = 0;
};

fs::path find_matrix(const fs::path& folder) {
  std::error_code error;
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    std::string name = entry.path().filename().string();
    // macOS leaves a hidden "._matrix.mtx" in archives.
    if (name.starts_with('.')) continue;
    if (name.ends_with(".mtx") || name.ends_with(".mtx.gz")) names.push_back(std::move(name));
  }
  if (error) throw Error(fmt::format("{}: cannot list it: {}", folder.string(), error.message()));
  if (names.size() == 1) return folder / names.front();
  if (names.empty()) {
    throw Error(folder.string() + ": it is a folder without 10x's matrix.mtx or matrix.mtx.gz");
  }
  std::ranges::sort(names);
  throw Error(fmt::format("{}: it has several matrices, so name one of them: {}", folder.string(),
                          fmt::join(names, ", ")));
}

/// A list beside the matrix. Archives such as GEO begin the names of all three alike, so it is the
/// one that has the longest part of the matrix's name before its own.
std::optional<fs::path> find_list(const fs::path& matrix, const std::string& list) {
  const std::string name = matrix.filename().string();
  for (std::size_t length = std::min(name.rfind(".mtx"), name.size() - 1) + 2; length-- > 0;) {
    if (length > 0 && std::isalnum(static_cast<unsigned char>(name[length - 1])) != 0) continue;
    const std::string prefix = name.substr(0, length);
    for (const char* ending : {".tsv", ".tsv.gz", ".txt", ".txt.gz"}) {
      fs::path path = matrix.parent_path() / (prefix + list + ending);
      std::error_code ignored;
      if (fs::exists(path, ignored)) return path;
    }
  }
  return std::nullopt;
}

/// Field `index` of a tab-separated line, or empty text if the line has fewer fields.
std::string_view field_of(std::string_view line, int index) {
  for (; index > 0; --index) {
    const std::size_t tab = line.find('\t');
    if (tab == std::string_view::npos) return {};
    line.remove_prefix(tab + 1);
  }
  return line.substr(0, line.find('\t'));
}

Labels read_barcodes(const fs::path& path) {
  TextFile file(path);
  LabelsBuilder barcodes;
  while (const std::optional<std::string_view> line = file.next_line()) {
    if (!line->empty()) barcodes.add(field_of(*line, 0));
  }
  return std::move(barcodes).finish();
}

/// A line has the id, then perhaps the symbol, and from Cell Ranger 3 on the type.
Features read_features(const fs::path& path, bool by_id, Names& ids) {
  TextFile file(path);
  Features features;
  while (const std::optional<std::string_view> line = file.next_line()) {
    if (line->empty()) continue;
    const std::string_view symbol = field_of(*line, 1);
    const std::string_view type = field_of(*line, 2);
    // A type that is cut short would pass for another type, and its gene would be left out.
    const auto is_cut = [&](const std::string& other) {
      return other != type && other.starts_with(type);
    };
    if (!features.types.empty() && is_cut(features.types.back()))
      file.fail("the line lacks its type of feature, or part of it, so the file may be cut short");
    ids.emplace_back(field_of(*line, 0));
    features.labels.emplace_back(by_id || symbol.empty() ? ids.back() : symbol);
    features.types.emplace_back(type);
  }
  return features;
}

void check_length(const fs::path& list, std::int64_t length, std::int64_t wanted,
                  const char* axis) {
  if (length == wanted) return;
  throw Error(fmt::format("{}: it has {} lines, but the matrix, genes by cells, has {} {}",
                          list.string(), length, wanted, axis));
}

LabelledMatrix read_unlabelled(const fs::path& path, const ReadOptions& options) {
  check_options(path.string(), "Matrix Market without 10x's lists", options, {"transpose"});
  MarketFile file(path);
  Labels rows = Labels::numbered(file.rows());
  Labels columns = Labels::numbered(file.columns());
  if (options.transpose) std::swap(rows, columns);
  return {file.read(options.transpose, {columns}, options),
          rows,
          columns,
          {.format = "Matrix Market", .storage = file.storage()}};
}

}  // namespace

bool is_matrix_market(const fs::path& file) {
  return TextFile(file).next_line().value_or("").starts_with(banner);
}

LabelledMatrix read_matrix_market(const fs::path& path, const ReadOptions& options) {
  const bool folder = is_directory(path);
  const fs::path matrix = folder ? find_matrix(path) : path;
  const std::optional<fs::path> cell_list = find_list(matrix, "barcodes");
  std::optional<fs::path> gene_list = find_list(matrix, "features");
  if (!gene_list) gene_list = find_list(matrix, "genes");
  if (!folder && !cell_list && !gene_list) return read_unlabelled(matrix, options);
  if (!cell_list || !gene_list) {
    throw Error(fmt::format("{}: there is no {} beside it, gzipped or not", matrix.string(),
                            cell_list ? "features.tsv or genes.tsv" : "barcodes.tsv"));
  }
  check_options(path.string(), "10x Matrix Market", options, {"feature_type", "labels"});

  MarketFile file(matrix);
  const Labels cells = read_barcodes(*cell_list);
  Names ids;
  const Features features = read_features(*gene_list, labelled_by_id(options, path.string()), ids);
  check_length(*cell_list, cells.size(), file.columns(), "columns");
  check_length(*gene_list, std::ssize(features.labels), file.rows(), "rows");
  const Columns genes = select_features(features, options, path.string());
  return {file.read(/*transpose=*/true, genes, options),
          cells,
          genes.labels,
          {.format = "10x Matrix Market",
           .dataset = matrix.filename().string(),
           .storage = file.storage(),
           .feature_types = distinct(features.types)},
          std::nullopt,
          nullptr,
          kept_gene_ids(ids, genes, gene_list->string())};
}

}  // namespace ppl::io
