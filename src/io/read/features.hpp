// Which of a file's features become columns, and under what labels.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "data/labels.hpp"
#include "ppl/io.hpp"

namespace ppl::io {

/// Each list has an entry for every feature, or is empty because the file does not say.
struct Features {
  std::vector<std::string> labels;
  std::vector<std::string> types{};
  std::vector<std::string> genomes{};
};

struct Columns {
  static constexpr std::int32_t left_out = -1;

  /// How many columns the file has.
  std::int64_t stored() const { return places.empty() ? labels.size() : std::ssize(places); }
  /// The index among the kept columns of the file's `column`, or `left_out`.
  std::int32_t place(std::int64_t column) const {
    return places.empty() ? static_cast<std::int32_t>(column) : places[column];
  }

  /// The labels of the kept columns.
  Labels labels;
  /// The `place` of each of the file's columns. Empty if all are kept.
  std::vector<std::int32_t> places{};
};

/// Keeps the features of the type and the genome asked for, and numbers repeated labels.
Columns select_features(const Features& features, const ReadOptions& options,
                        const std::string& location);

/// A table of the kept ones of `ids`, which has an entry for every feature.
std::shared_ptr<const Table> kept_gene_ids(const std::vector<std::string>& ids, const Columns& kept,
                                           const std::string& location);

/// Whether `options` ask for 10x's gene ids, and not for its symbols.
bool labelled_by_id(const ReadOptions& options, const std::string& location);

/// Each name but the empty one, in order of first appearance.
std::vector<std::string> distinct(const std::vector<std::string>& names);

}  // namespace ppl::io
