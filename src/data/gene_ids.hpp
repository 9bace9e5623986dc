// Matching genes between files by their ids. A symbol may be repeated, and which copy is then
// called "TBCE" and which "TBCE-1" depends on the order of each file.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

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
  GeneLabels(std::map<std::string, std::string> by_id, std::vector<Labels> lists)
      : by_id_(std::move(by_id)), lists_(std::move(lists)) {}

  /// The `labels` of the genes of another `file`, changed to agree with those so far. They stay as
  /// they are if `genes`, the file's table of them, is null or has no ids of the same kind. A
  /// repeated symbol is then an error, unless the files that have it list the very same genes.
  Labels matched(const Labels& labels, const Table* genes, const std::string& file);
  /// A table of the ids of genes with these `labels`, or null if some have none.
  std::shared_ptr<const Table> ids_of(const Labels& labels, std::string file) const;

  const std::map<std::string, std::string>& by_id() const { return by_id_; }
  /// The different lists of labels that the files have had.
  const std::vector<Labels>& lists() const { return lists_; }

 private:
  std::map<std::string, std::string> by_id_;
  std::vector<Labels> lists_;
};

}  // namespace ppl
