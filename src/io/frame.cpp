#include "io/frame.hpp"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "ppl/error.hpp"

namespace ppl::io {
namespace {

/// Where anndata 0.7 keeps the categories of a frame's columns.
const char* const old_categories = "__categories";

std::vector<std::int64_t> read_integers(const hdf5::Dataset& list, std::int64_t begin,
                                        std::int64_t end) {
  std::vector<std::int64_t> numbers(end - begin);
  list.read({{begin}, {end - begin}}, numbers);
  return numbers;
}

/// Integers serve as names too, since some gene identifiers are.
std::vector<std::string> read_names(const hdf5::Dataset& list, std::int64_t begin,
                                    std::int64_t end) {
  if (!list.holds_integers()) return list.read_text(begin, end);
  std::vector<std::string> names;
  for (const std::int64_t number : read_integers(list, begin, end)) {
    names.push_back(std::to_string(number));
  }
  return names;
}

}  // namespace

/// A column of names in any of anndata's encodings: a plain list, `values` with a `mask`, or codes
/// with categories.
class Frame::Column {
 public:
  Column(const hdf5::Group& frame, const std::string& name)
      : entries_(frame.dataset(entries_path(frame, name))) {
    if (frame.has(name + "/mask")) mask_ = frame.dataset(name + "/mask");
    take_categories(frame, name + "/categories");
    take_categories(frame, fmt::format("{}/{}", old_categories, name));
  }

  Column(hdf5::Dataset field, const hdf5::Group& file, const std::string& categories)
      : entries_(std::move(field)) {
    if (entries_.holds_integers()) take_categories(file, categories);
  }

  const hdf5::Dataset& entries() const { return entries_; }
  bool holds_text() const { return categories_ || entries_.holds_text(); }
  std::int64_t size() const { return entries_.length(); }
  std::vector<std::string> read_all() const { return read(0, size()); }

  std::vector<std::string> read(std::int64_t begin, std::int64_t end) const {
    std::vector<std::string> names =
        categories_ ? decode(*categories_, begin, end) : read_names(entries_, begin, end);
    if (mask_) {
      const std::vector<std::int64_t> missing = read_integers(*mask_, begin, end);
      for (std::size_t i = 0; i < names.size(); ++i) {
        if (missing[i] != 0) names[i].clear();
      }
    }
    return names;
  }

 private:
  static std::string entries_path(const hdf5::Group& frame, const std::string& name) {
    if (!frame.has_group(name)) return name;
    return name + (frame.has(name + "/codes") ? "/codes" : "/values");
  }

  void take_categories(const hdf5::Group& parent, const std::string& path) {
    if (parent.has(path)) categories_ = Column(parent, path).read_all();
  }

  std::vector<std::string> decode(const std::vector<std::string>& categories, std::int64_t begin,
                                  std::int64_t end) const {
    std::vector<std::string> names;
    for (const std::int64_t code : read_integers(entries_, begin, end)) {
      if (code < -1 || code >= std::ssize(categories)) {
        entries_.fail(fmt::format("it is corrupt: row {} has code {}, but there are {} categories",
                                  begin + std::ssize(names), code, categories.size()));
      }
      names.push_back(code == -1 ? "" : categories[code]);
    }
    return names;
  }

  hdf5::Dataset entries_;
  std::optional<hdf5::Dataset> mask_;
  std::optional<std::vector<std::string>> categories_;
};

Frame::Frame(const hdf5::Group& file, std::string path) : file_(&file), path_(std::move(path)) {
  if (file.has_group(path_)) {
    names_ = file.group(path_).members();
    std::erase(names_, old_categories);
  } else {
    const hdf5::Dataset records = file.dataset(path_);
    names_ = records.fields();
    if (names_.empty()) records.fail("it should hold columns, but holds " + records.type_name());
  }
}

Frame::Column Frame::open(const std::string& column) const {
  if (!has(column)) {
    throw Error(fmt::format("{}: {}: there is no column \"{}\" to take labels from. It has: {}",
                            file_->location(), path_, column, fmt::join(names_, ", ")));
  }
  if (file_->has_group(path_)) return {file_->group(path_), column};
  return {file_->dataset(path_).field(column), *file_,
          fmt::format("{}/{}_categories", path_ == "raw.var" ? "raw.cat" : "uns", column)};
}

bool Frame::has(const std::string& column) const { return std::ranges::count(names_, column) > 0; }

std::string Frame::index() const {
  if (!file_->has_group(path_)) return names_.front();
  return file_->group(path_).text_attribute("_index").value_or("_index");
}

std::optional<std::string> Frame::find_text(std::initializer_list<std::string_view> names) const {
  for (const std::string_view wanted : names) {
    for (const std::string& name : names_) {
      if (plain_name(name) == wanted && open(name).holds_text()) return name;
    }
  }
  return std::nullopt;
}

std::optional<std::string> Frame::find_gene_symbols() const {
  // No format has a rule for it, so these are the names in common use, the surest first.
  return find_text(
      {"symbol", "symbols", "genesymbol", "genesymbols", "featurename", "genename", "genenames"});
}

Labels Frame::read_labels(const std::string& column) const {
  constexpr std::int64_t part = 4096;
  const Column source = open(column);
  const std::int64_t size = source.size();
  LabelsBuilder labels;
  for (std::int64_t begin = 0; begin < size; begin += part) {
    for (const std::string& label : source.read(begin, std::min(begin + part, size))) {
      labels.add(label);
    }
  }
  return std::move(labels).finish();
}

std::vector<std::string> Frame::read(const std::string& column) const {
  return open(column).read_all();
}

std::vector<std::string> Frame::read(const std::string& column, std::int64_t length) const {
  const Column source = open(column);
  if (source.size() != length) {
    source.entries().fail(fmt::format("it is corrupt: it has {} entries, but the index has {}",
                                      source.size(), length));
  }
  return source.read_all();
}

}  // namespace ppl::io
