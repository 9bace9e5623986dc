// Matrices and tables from files, with their labels. Link `ppl::io` for these.
//
//   LabelledMatrix counts = read_matrix("cells.h5ad", {.layer = "counts"});
//   std::optional<std::int64_t> cd4 = counts.columns.find("CD4");
//   Column donor = counts.row_table->read("donor");
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ppl/io.hpp"
#include "ppl/table.hpp"

namespace ppl {

struct LabelledMatrix {
  /// Where the matrix came from. Its sizes and totals are in `Data::info`.
  struct Origin {
    std::filesystem::path file;
    /// "h5ad", "10x HDF5 v3", "text".
    std::string format;
    /// "X", "layers/counts", "matrix.mtx.gz". Empty where the file is the matrix.
    std::string dataset;
    /// As the file has it: "CSR int32", "dense float64", "separated by tabs".
    std::string storage;
    /// The values that these options can take for this file.
    std::vector<std::string> layers;
    std::vector<std::string> genomes;
    std::vector<std::string> feature_types;
  };

  Data data;
  Labels rows;
  /// No two columns have the same label.
  Labels columns;
  Origin origin;
  /// 1 where a value is missing, and `data` has 0. Nothing if no value is missing.
  std::optional<Data> gaps{};
  /// What else the file says of each row and each column, such as h5ad's `obs` and `var`; or null.
  std::shared_ptr<const Table> row_table{};
  std::shared_ptr<const Table> column_table{};
};

/// Whether a missing value is an error, or is marked in `LabelledMatrix::gaps`.
enum class Gaps : std::uint8_t { Refuse, Keep };

/// Reads what `open_matrix` reads, and keeps the labels. The file is closed on return.
LabelledMatrix read_matrix(const std::filesystem::path& path, const ReadOptions& options = {},
                           Gaps gaps = Gaps::Refuse);
/// The same on each of `ranks`, which holds its own share of the rows and all of the labels.
LabelledMatrix read_matrix(const std::filesystem::path& path, const ReadOptions& options,
                           const std::shared_ptr<Ranks>& ranks, Gaps gaps = Gaps::Refuse);

/// A CSV or TSV file, perhaps gzipped.
std::shared_ptr<const Table> read_table(const std::filesystem::path& file,
                                        const ReadOptions& options = {});

}  // namespace ppl
