// Data from files. Link `ppl::io` for these.
//
//   Data counts = open_matrix("cells.h5ad", {.layer = "counts"});
//   Data spots = open_matrix("genes_by_spots.csv.gz", {.transpose = true});
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ppl/data.hpp"
#include "ppl/ranks.hpp"

namespace ppl {

/// Which of a file's matrices to read, and how. An option that the format lacks is an error.
struct ReadOptions {
  /// What messages and memory reports call the data. Empty takes the file's name.
  std::string name{};
  /// A layer of an h5ad or loom file, or h5ad's "raw". Empty takes the main matrix.
  std::string layer{};
  /// One of the genomes of a 10x HDF5 file.
  std::string genome{};
  /// The kind of features to keep, or "all". Empty takes "Gene Expression", or the only kind.
  std::string feature_type{};
  /// A dataset of any HDF5 file, to be read as a plain matrix.
  std::string path{};
  /// What labels the genes: a column of `var`, a loom row attribute, or "id" for 10x. Empty takes
  /// their symbols. In CSV, the heading of the column that labels the rows, or "none".
  std::string labels{};
  /// Swaps rows and columns, where the format does not say which are the cells.
  bool transpose = false;
  /// As for `DataBuilder`.
  std::int64_t memory_limit = DataBuilder::default_memory_limit;
  /// Keeps these rows alone, as far as the file has them.
  std::optional<RowRange> rows{};
  /// One modality of a MuData file.
  std::string modality{};

  // For CSV and TSV.
  /// Any name that iconv knows. Empty is UTF-8, or what a byte-order mark says.
  std::string encoding{};
  /// One character each. A `delimiter` of " " stands for any run of spaces.
  std::string delimiter{};
  std::string decimal{};
  std::string thousands{};
  /// The lines above the header, and whether there is one.
  std::optional<int> skip{};
  std::optional<bool> header{};
  /// The texts that mean a gap, beside the empty one, in place of `NA` and its like.
  std::optional<std::vector<std::string>> missing{};
  /// The format of its dates, as for `strftime`. They become labels in ISO 8601.
  std::string dates{};
};

/// Reads h5ad, loom, 10x HDF5 and 10x Matrix Market folders as cells by genes, and CSV, TSV and
/// other HDF5 or Matrix Market files as they are stored. The format is told from the content.
Data open_matrix(const std::string& path, const ReadOptions& options = {});
/// The same on each of `ranks`, which reads its own share of the rows, and the others only if it is
/// ever asked for them.
Data open_matrix(const std::string& path, const ReadOptions& options,
                 const std::shared_ptr<Ranks>& ranks);

}  // namespace ppl
