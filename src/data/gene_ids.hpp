// Matching genes between files by their ids. A symbol may be repeated, and which copy is then
// called "TBCE" and which "TBCE-1" depends on the order of each file.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "data/names.hpp"
#include "ppl/table.hpp"

namespace ppl {

/// A table whose one column, "gene_ids", has these.
std::shared_ptr<const Table> table_of_gene_ids(std::string file, const Names& ids);

/// No format fixes the name of the column of symbols. These are in common use, the surest first.
inline constexpr auto symbol_headings = std::to_array<std::string_view>(
    {"symbol", "symbols", "genesymbol", "genesymbols", "featurename", "genename", "genenames"});

/// The texts of that column of `genes`, or else of its symbols. `labels` fill in what is missing.
Labels labels_from(const Table& genes, std::string column, const Labels& labels);

/// The label that each gene had in the first file that had it.
class GeneLabels {
 public:
  GeneLabels() = default;
  explicit GeneLabels(std::map<std::string, std::string> by_id) : by_id_(std::move(by_id)) {}

  /// The `labels` of another file's genes, changed to agree with those so far. They stay as they
  /// are if `genes`, the file's table of them, is null or has no ids of the same kind.
  Labels matched(const Labels& labels, const Table* genes);
  const std::map<std::string, std::string>& by_id() const { return by_id_; }

 private:
  std::map<std::string, std::string> by_id_;
};

}  // namespace ppl
