#include "io/read/features.hpp"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "data/gene_ids.hpp"
#include "ppl/error.hpp"
#include "ppl/log.hpp"

namespace ppl::io {
namespace {

const char* const gene_expression = "Gene Expression";

/// The feature type to keep, or empty text to keep all.
std::string wanted_type(const Features& features, const std::string& asked,
                        const std::string& location) {
  std::vector<std::string> types = distinct(features.types);
  if (types.empty()) types.emplace_back(gene_expression);
  if (asked == "all" || (types.size() == 1 && (asked.empty() || asked == types.front()))) return "";
  std::string wanted = asked.empty() ? gene_expression : asked;
  if (std::ranges::count(types, wanted) == 0) {
    throw Error(
        fmt::format("{}: it has no features of type \"{}\". Set `feature_type` to one of: {}, all",
                    location, wanted, fmt::join(types, ", ")));
  }
  if (asked.empty()) {
    std::erase(types, wanted);
    warn(fmt::format("{}: only {} is read, not {}. Set `feature_type` to choose", location, wanted,
                     fmt::join(types, ", ")));
  }
  return wanted;
}

}  // namespace

Columns select_features(const Features& features, const ReadOptions& options,
                        const std::string& location) {
  const std::string type = wanted_type(features, options.feature_type, location);
  const std::string& genome = options.genome;
  if (!genome.empty() && std::ranges::count(features.genomes, genome) == 0) {
    throw Error(fmt::format("{}: it has no genome \"{}\". Its genomes are: [{}]", location, genome,
                            fmt::join(distinct(features.genomes), ", ")));
  }
  std::vector<std::string> labels;
  std::vector<std::int32_t> places(features.labels.size(), Columns::left_out);
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (!type.empty() && features.types[i] != type) continue;
    if (!genome.empty() && features.genomes[i] != genome) continue;
    places[i] = static_cast<std::int32_t>(labels.size());
    labels.push_back(features.labels[i]);
  }
  if (labels.empty() && !places.empty()) {
    throw Error(
        fmt::format(R"({}: genome "{}" has no features of type "{}")", location, genome, type));
  }
  return {make_unique_labels(std::move(labels)), std::move(places)};
}

std::shared_ptr<const Table> kept_gene_ids(const std::vector<std::string>& ids, const Columns& kept,
                                           const std::string& location) {
  Names own;
  for (std::int64_t i = 0; i < std::ssize(ids); ++i) {
    if (kept.place(i) != Columns::left_out) own.push_back(ids[i]);
  }
  return table_of_gene_ids(location, own);
}

bool labelled_by_id(const ReadOptions& options, const std::string& location) {
  // "gene_ids" is what scanpy calls them, so one spec serves a 10x file and the h5ad made from it.
  if (options.labels == "id" || options.labels == "gene_ids") return true;
  if (options.labels.empty() || options.labels == "name") return false;
  throw Error(fmt::format(R"({}: its genes are labelled by "name" or by "id", not by "{}")",
                          location, options.labels));
}

std::vector<std::string> distinct(const std::vector<std::string>& names) {
  std::vector<std::string> firsts;
  std::set<std::string_view> seen = {""};
  for (const std::string& name : names) {
    if (seen.insert(name).second) firsts.push_back(name);
  }
  return firsts;
}

}  // namespace ppl::io
