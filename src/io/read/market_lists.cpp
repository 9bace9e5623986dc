#include "io/read/market_lists.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <sstream>
#include <string_view>
#include <system_error>
#include <utility>

#include "data/unicode.hpp"
#include "io/text/text_file.hpp"
#include "ppl/error.hpp"
#include "ppl/files.hpp"

namespace ppl::io {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> plain_or_gzipped(const fs::path& path) {
  std::error_code ignored;
  for (const fs::path& each : {path, fs::path(path.string() + ".gz")}) {
    if (fs::exists(each, ignored)) return each;
  }
  return std::nullopt;
}

/// A list beside the matrix. Archives such as GEO begin the names of all three alike, so it is the
/// one that has the longest part of the matrix's name before its own.
std::optional<fs::path> find_list(const fs::path& matrix, const std::string& list,
                                  const Names& endings = {".tsv", ".txt"}) {
  const std::string name = matrix.filename().string();
  for (std::size_t length = std::min(name.rfind(".mtx"), name.size() - 1) + 2; length-- > 0;) {
    if (length > 0 && std::isalnum(static_cast<unsigned char>(name[length - 1])) != 0) continue;
    const std::string stem = name.substr(0, length) + list;
    for (const std::string& ending : endings) {
      if (auto path = plain_or_gzipped(matrix.parent_path() / (stem + ending))) return path;
    }
  }
  return std::nullopt;
}

fs::path needed(const std::optional<fs::path>& list, const fs::path& matrix, const char* name) {
  if (list) return *list;
  throw Error(fmt::format("{}: there is no {} beside it, gzipped or not", matrix.string(), name));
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
void read_feature_lines(MarketLists& lists) {
  TextFile file(lists.feature_file);
  Features& features = lists.features;
  while (const std::optional<std::string_view> line = file.next_line()) {
    if (line->empty()) continue;
    const std::string_view type = field_of(*line, 2);
    // A type that is cut short would pass for another type, and its gene would be left out.
    const auto is_cut = [&](const std::string& other) {
      return other != type && other.starts_with(type);
    };
    if (!features.types.empty() && is_cut(features.types.back()))
      file.fail("the line lacks its type of feature, or part of it, so the file may be cut short");
    lists.ids.emplace_back(field_of(*line, 0));
    features.labels.emplace_back(field_of(*line, 1));
    features.types.emplace_back(type);
  }
}

/// Peaks are named as in 10x's HDF5 files: "chr1:9772-10660".
void read_peaks(MarketLists& lists) {
  TextFile file(lists.feature_file);
  while (const std::optional<std::string_view> line = file.next_line()) {
    std::string chromosome;
    std::string first;
    std::string second;
    std::istringstream(std::string(*line)) >> chromosome >> first >> second;
    if (chromosome.empty() || chromosome.starts_with('#')) continue;
    const std::optional<double> start = parse_number(first);
    const std::optional<double> end = parse_number(second);
    if (!start || !end)
      file.fail("expected a chromosome, a start and an end, but found " + excerpt(*line));
    lists.ids.push_back(fmt::format("{}:{:.0f}-{:.0f}", chromosome, *start, *end));
  }
  lists.features = {lists.ids, Names(lists.ids.size(), "Peaks")};
}

MarketLists plain_lists(std::string pipeline, const fs::path& cells, const fs::path& features) {
  MarketLists lists{.pipeline = std::move(pipeline),
                    .keys = {"feature_type", "labels"},
                    .cell_file = cells,
                    .cells = read_barcodes(cells),
                    .feature_file = features};
  (features.filename().string().find("peaks.bed") != std::string::npos ? read_peaks
                                                                       : read_feature_lines)(lists);
  return lists;
}

/// kallisto's lists are PREFIX.barcodes.txt and PREFIX.genes.txt. An archive may name 10x's like
/// that, so unless the prefix is kb's own, the shape of the matrix decides.
bool is_kallisto(const MarketLists& lists, const MarketFile& file) {
  const std::string name = lists.feature_file.filename().string();
  if (name.find("genes.txt") == std::string::npos) return false;
  if (name.find("cells_x_") != std::string::npos) return true;
  if (file.rows() == file.columns()) {
    throw Error(
        fmt::format("{}: the matrix is square, so nothing shows whether its rows are cells or "
                    "genes. If it is kallisto's, begin the names of its files with cells_x_genes; "
                    "if it is 10x's, end this one in genes.tsv",
                    lists.feature_file.string()));
  }
  return file.rows() == lists.cells.size();
}

void take_kallisto_symbols(const fs::path& matrix, MarketLists& lists) {
  const std::optional<fs::path> path = find_list(matrix, "genes.names");
  if (!path) return;
  TextFile file(*path);
  Names symbols;
  while (const std::optional<std::string_view> line = file.next_line()) symbols.emplace_back(*line);
  while (symbols.size() > lists.ids.size() && symbols.back().empty()) symbols.pop_back();
  if (symbols.size() != lists.ids.size()) {
    throw Error(fmt::format("{}: it has {} lines, but there are {} genes", path->string(),
                            symbols.size(), lists.ids.size()));
  }
  lists.features.labels = std::move(symbols);
}

std::optional<MarketLists> read_10x_or_kallisto(const fs::path& matrix, const MarketFile& file) {
  const std::optional<fs::path> cells = find_list(matrix, "barcodes");
  std::optional<fs::path> features = find_list(matrix, "features");
  if (!features) features = find_list(matrix, "genes");
  if (!features) features = find_list(matrix, "peaks", {".bed"});
  if (!features) features = find_list(matrix, "motifs");
  if (!cells && !features) return std::nullopt;
  const fs::path barcodes = needed(cells, matrix, "barcodes.tsv");
  MarketLists lists = plain_lists(
      "10x", barcodes, needed(features, matrix, "features.tsv or genes.tsv or peaks.bed"));
  lists.has_cells_in_rows = is_kallisto(lists, file);
  if (lists.has_cells_in_rows) {
    lists.pipeline = "kallisto";
    take_kallisto_symbols(matrix, lists);
  }
  return lists;
}

/// simpleaf leaves a table of symbols above alevin's folder.
void take_simpleaf_symbols(const fs::path& matrix, MarketLists& lists) {
  const auto path = plain_or_gzipped(matrix.parent_path() / ".." / "gene_id_to_name.tsv");
  if (!path) return;
  TextFile file(*path);
  std::map<std::string, std::string> symbols;
  while (const std::optional<std::string_view> line = file.next_line())
    symbols.emplace(field_of(*line, 0), field_of(*line, 1));
  std::ranges::transform(lists.ids, lists.features.labels.begin(),
                         [&](const std::string& id) { return symbols[id]; });
}

/// A missing entry is empty.
Names texts_in(const Table& table, const std::string& heading, const fs::path& file) {
  const auto found = std::ranges::find(table.names(), heading, case_folded);
  if (found == table.names().end()) {
    throw Error(fmt::format(R"({}: it has no column "{}", but {})", file.string(), heading,
                            some_of(table.names())));
  }
  const Column column = table.read_text(*found);
  Names texts;
  for (const double code : column.values)
    texts.push_back(std::isnan(code) ? "" : column.categories[static_cast<std::size_t>(code)]);
  return texts;
}

std::optional<MarketLists> read_parse(const fs::path& matrix) {
  const std::optional<fs::path> genes = find_list(matrix, "all_genes", {".csv"});
  if (!genes) return std::nullopt;
  MarketLists lists{.pipeline = "Parse",
                    .keys = {"genome", "labels"},
                    .cell_file = needed(find_list(matrix, "cell_metadata", {".csv"}), matrix,
                                        "cell_metadata.csv"),
                    .feature_file = *genes};
  lists.cell_table = read_table(lists.cell_file);
  lists.cells = Labels(texts_in(*lists.cell_table, "bc_wells", lists.cell_file));
  const std::shared_ptr<const Table> table = read_table(*genes);
  lists.ids = texts_in(*table, "gene_id", *genes);
  lists.features.labels = texts_in(*table, "gene_name", *genes);
  if (std::ranges::count(table->names(), "genome", case_folded) > 0)
    lists.features.genomes = texts_in(*table, "genome", *genes);
  return lists;
}

}  // namespace

MarketLists read_alevin_lists(const fs::path& matrix) {
  const fs::path cells =
      needed(find_list(matrix, "quants_mat_rows"), matrix, "quants_mat_rows.txt");
  MarketLists lists = plain_lists(
      "alevin", cells, needed(find_list(matrix, "quants_mat_cols"), matrix, "quants_mat_cols.txt"));
  take_simpleaf_symbols(matrix, lists);
  return lists;
}

std::optional<MarketLists> read_market_lists(const fs::path& matrix, const MarketFile& file) {
  if (find_list(matrix, "quants_mat_rows") || find_list(matrix, "quants_mat_cols"))
    return read_alevin_lists(matrix);
  if (auto lists = read_parse(matrix)) return lists;
  return read_10x_or_kallisto(matrix, file);
}

}  // namespace ppl::io
