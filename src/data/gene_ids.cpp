#include "data/gene_ids.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "data/labels.hpp"
#include "data/text_column.hpp"
#include "ppl/error.hpp"

namespace ppl {
namespace {

class GeneIdTable : public Table {
 public:
  GeneIdTable(std::string file, const Names& ids) : file_(std::move(file)), ids_(ids) {}

  std::int64_t rows() const override { return ids_.size(); }
  const Names& names() const override { return names_; }
  Column read(const std::string& name) const override { return read_text(name); }
  Column read_text(const std::string& /*name*/) const override {
    TextColumnBuilder column;
    for (const std::string& id : ids_.slice(0, ids_.size())) column.add(id);
    return std::move(column).finish();
  }
  std::string location(const std::string& /*name*/, std::int64_t row) const override {
    return fmt::format("{}: the id of gene {}", file_, row + 1);
  }

 private:
  std::string file_;
  Labels ids_;
  Names names_{"gene_ids"};
};

/// One for each row and all different, or none. An index counts, as anndata keeps ids there once
/// the symbols have a column. Ensembl's versions are dropped, since they change with the release.
Names ids_in(const Table& genes, const Labels& labels) {
  for (const std::string_view wanted :
       {"geneids", "geneid", "ensemblid", "featureid", "accession", "id", "index"}) {
    const auto heading = std::ranges::find(genes.names(), wanted, plain_name);
    if (heading == genes.names().end()) continue;
    const Column column = genes.read(*heading);
    if (std::ssize(column.categories) != labels.size()) continue;
    Names ids;
    for (const double code : column.values) {
      const std::string& id = column.categories[static_cast<std::size_t>(code)];
      ids.push_back(id.starts_with("ENS") && !id.ends_with("PAR_Y") ? id.substr(0, id.find('.'))
                                                                    : id);
    }
    const bool only_count = ids.front() == "0" || ids.front() == "1";
    if (!only_count && std::ssize(std::set(ids.begin(), ids.end())) == labels.size()) return ids;
  }
  return {};
}

/// Only their order tells the copies of a symbol apart, and that may differ between lists.
void check_copies_can_be_paired(const Labels& earlier, const Labels& labels,
                                const std::string& file) {
  std::set<std::string> repeats = LabelsBuilder::repeats_of(earlier);
  repeats.merge(LabelsBuilder::repeats_of(labels));
  if (repeats.empty() || earlier == labels) return;
  for (const std::string& symbol : repeats) {
    if (!earlier.find(symbol) || !labels.find(symbol)) continue;
    throw Error(fmt::format(
        R"(the columns of {} differ from those read before, and nothing tells which of the columns called "{}" is which. Give each a name of its own in every file, or give the files ids for their genes, as "gene_ids")",
        file, symbol));
  }
}

}  // namespace

std::shared_ptr<const Table> table_of_gene_ids(std::string file, const Names& ids) {
  return std::make_shared<GeneIdTable>(std::move(file), ids);
}

Labels labels_from(const Table& genes, std::string column, const Labels& labels) {
  for (const std::string_view wanted : symbol_headings) {
    const auto found = std::ranges::find(genes.names(), wanted, plain_name);
    if (column.empty() && found != genes.names().end() && genes.read(*found).is_text)
      column = *found;
  }
  if (column.empty()) return labels;
  const Column texts = genes.read_text(column);
  Names all = labels.slice(0, labels.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!std::isnan(texts.values[i]))
      all[i] = texts.categories[static_cast<std::size_t>(texts.values[i])];
  }
  return Labels(all);
}

Labels GeneLabels::matched(const Labels& labels, const Table* genes, const std::string& file) {
  if (labels.is_numbered()) return labels;
  const Names ids = genes != nullptr ? ids_in(*genes, labels) : Names();
  const auto is_known = [&](const std::string& id) { return by_id_.contains(id); };
  const bool shares_ids = std::ranges::any_of(ids, is_known);
  for (const Labels& earlier : lists_) {
    if (!shares_ids) check_copies_can_be_paired(earlier, labels, file);
  }
  if (std::ranges::count(lists_, labels) == 0) lists_.push_back(labels);
  if (ids.empty() || (!by_id_.empty() && !shares_ids)) return labels;

  std::set<std::string> taken;
  for (const auto& [id, label] : by_id_) taken.insert(label);
  Names result = labels.slice(0, labels.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (!is_known(ids[i])) {
      const bool is_free = taken.insert(result[i]).second;
      by_id_[ids[i]] = is_free ? result[i] : fmt::format("{}-{}", result[i], ids[i]);
    }
    result[i] = by_id_.at(ids[i]);
  }
  return with_repeats(result, LabelsBuilder::repeats_of(labels));
}

std::shared_ptr<const Table> GeneLabels::ids_of(const Labels& labels, std::string file) const {
  std::map<std::string, std::string> by_label;
  for (const auto& [id, label] : by_id_) by_label[label] = id;
  Names ids = labels.slice(0, labels.size());
  for (std::string& each : ids) {
    if (!by_label.contains(each)) return nullptr;
    each = by_label.at(each);
  }
  return table_of_gene_ids(std::move(file), ids);
}

}  // namespace ppl
