#include "data/labels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <span>
#include <unordered_map>
#include <utility>

#include "data/spool.hpp"
#include "data/unicode.hpp"
#include "ppl/error.hpp"

namespace ppl {
namespace {

/// Room for the genes of any genome, whose labels are looked up one by one.
constexpr std::int64_t memory_limit = std::int64_t{1} << 20;
constexpr std::int64_t slice_length = 4096;

}  // namespace

struct Labels::Store {
  Spool text{"labels", memory_limit};
  /// Where each label begins in `text`, and where the last one ends.
  Spool offsets{"labels", memory_limit};
  std::set<std::string> repeats{};
};

Labels::Labels(const std::vector<std::string>& labels) : Labels(with_repeats(labels, {})) {}

Labels Labels::from_zero(std::int64_t size) {
  LabelsBuilder labels;
  for (std::int64_t row = 0; row < size; ++row) labels.add(std::to_string(row));
  return std::move(labels).finish();
}

Labels Labels::numbered(std::int64_t size) {
  Labels labels;
  labels.size_ = size;
  return labels;
}

std::string Labels::operator[](std::int64_t index) const {
  return std::move(slice(index, index + 1).front());
}

std::vector<std::string> Labels::slice(std::int64_t begin, std::int64_t end) const {
  if (begin < 0 || begin > end || end > size_) {
    throw Error(fmt::format("labels {} to {} were asked for, but there are {}, counted from 0",
                            begin, end - 1, size_));
  }
  std::vector<std::string> labels;
  labels.reserve(end - begin);
  if (is_numbered()) {
    for (std::int64_t i = begin; i < end; ++i) labels.push_back(std::to_string(i + 1));
    return labels;
  }
  std::vector<std::int64_t> offsets(end - begin + 1);
  store_->offsets.read(begin * std::int64_t{sizeof(std::int64_t)}, std::span(offsets));
  std::string text(offsets.back() - offsets.front(), '\0');
  store_->text.read(offsets.front(), std::span(text));
  for (std::size_t i = 0; i + 1 < offsets.size(); ++i) {
    labels.push_back(text.substr(offsets[i] - offsets.front(), offsets[i + 1] - offsets[i]));
  }
  return labels;
}

std::optional<std::int64_t> Labels::find(std::string_view text) const {
  const std::string label = as_label(text);
  for (std::int64_t begin = 0; begin < size_; begin += slice_length) {
    const std::vector<std::string> part = slice(begin, std::min(begin + slice_length, size_));
    const auto found = std::find(part.begin(), part.end(), label);
    if (found != part.end()) return begin + (found - part.begin());
  }
  return std::nullopt;
}

bool Labels::operator==(const Labels& other) const {
  if (size_ != other.size_) return false;
  if (store_ == other.store_) return true;
  for (std::int64_t begin = 0; begin < size_; begin += slice_length) {
    const std::int64_t end = std::min(begin + slice_length, size_);
    if (slice(begin, end) != other.slice(begin, end)) return false;
  }
  return true;
}

LabelsBuilder::LabelsBuilder() : store_(std::make_shared<Labels::Store>()) {
  store_->offsets.append_one(std::int64_t{0});
}

void LabelsBuilder::add(std::string_view text) {
  const std::string label = as_label(text);
  store_->text.append(std::span(label));
  store_->offsets.append_one(store_->text.size());
  ++size_;
}

Labels LabelsBuilder::finish(std::set<std::string> repeats) && {
  store_->repeats = std::move(repeats);
  store_->text.seal();
  store_->offsets.seal();
  Labels labels;
  labels.store_ = std::move(store_);
  labels.size_ = size_;
  return labels;
}

std::set<std::string> LabelsBuilder::repeats_of(const Labels& labels) {
  return labels.is_numbered() ? std::set<std::string>() : labels.store_->repeats;
}

Labels with_repeats(const std::vector<std::string>& labels, std::set<std::string> repeats) {
  LabelsBuilder builder;
  for (const std::string& label : labels) builder.add(label);
  return std::move(builder).finish(std::move(repeats));
}

Labels make_unique_labels(std::vector<std::string> labels) {
  std::set<std::string> repeats;
  // Every name in use, with the next suffix to try for it; 0 until its first copy has gone by.
  std::unordered_map<std::string, int> next_suffix;
  for (std::string& label : labels) next_suffix.emplace(label = as_label(label), 0);
  for (std::string& label : labels) {
    int& suffix = next_suffix.at(label);
    if (suffix == 0) {
      suffix = 1;
      continue;
    }
    const std::string stem = label;
    repeats.insert(stem);
    while (!next_suffix.emplace(label, 1).second) label = fmt::format("{}-{}", stem, suffix++);
  }
  return with_repeats(labels, std::move(repeats));
}

Labels make_unique_labels(const Labels& labels) {
  return labels.is_numbered() ? labels : make_unique_labels(labels.slice(0, labels.size()));
}

std::string plain_name(std::string_view name) {
  std::string letters;
  for (const unsigned char letter : name) {
    if (std::isalnum(letter) != 0) letters += static_cast<char>(std::tolower(letter));
  }
  return letters;
}

}  // namespace ppl
