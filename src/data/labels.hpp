// Making and comparing labels.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ppl/table.hpp"

namespace ppl {

class LabelsBuilder {
 public:
  LabelsBuilder();

  /// In the spelling of `as_label`.
  void add(std::string_view text);
  Labels finish(std::set<std::string> repeats = {}) &&;

  /// The labels that stood more than once in their file, before they were made unique.
  static std::set<std::string> repeats_of(const Labels& labels);

 private:
  std::shared_ptr<Labels::Store> store_;
  std::int64_t size_ = 0;
};

Labels with_repeats(const std::vector<std::string>& labels, std::set<std::string> repeats);

/// Renames the later copies of a label "NAME-1", "NAME-2", ..., passing over names that are taken.
Labels make_unique_labels(std::vector<std::string> labels);
Labels make_unique_labels(const Labels& labels);

/// In lower case and without separators, so that "Gene Symbol" and "gene_symbol" are alike.
std::string plain_name(std::string_view name);

}  // namespace ppl
