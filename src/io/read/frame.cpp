#include "io/read/frame.hpp"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "data/gene_ids.hpp"
#include "ppl/error.hpp"

namespace ppl::io {
Frame::Frame(const store::Group& file, std::string path) : file_(&file), path_(std::move(path)) {
  if (file.has_group(path_)) {
    names_ = file.subgroup(path_)->members();
    std::erase(names_, StoredColumn::old_categories);
  } else {
    const auto records = file.array(path_);
    names_ = records->fields();
    if (names_.empty()) records->fail("it should hold columns, but holds " + records->type_name());
  }
}

StoredColumn Frame::open(const std::string& column) const {
  // HDF5 takes a slash in a column's name as a path, so such a column is in a subgroup.
  if (!has(column) && (column.empty() || !file_->has(path_ + "/" + column))) {
    throw Error(fmt::format("{}: {}: there is no column \"{}\" to take labels from. It has: {}",
                            file_->location(), path_, column, fmt::join(names_, ", ")));
  }
  if (file_->has_group(path_)) {
    StoredColumn stored(*file_->subgroup(path_), column);
    if (column == index()) stored.check_complete();
    return stored;
  }
  return {file_->array(path_)->field(column), *file_,
          fmt::format("{}/{}_categories", path_ == "raw.var" ? "raw.cat" : "uns", column)};
}

StoredColumn Frame::open(const std::string& column, std::int64_t length) const {
  StoredColumn source = open(column);
  if (source.size() != length) {
    source.fail(fmt::format("it is corrupt: it has {} entries, but the index has {}", source.size(),
                            length));
  }
  return source;
}

std::vector<std::string> Frame::columns() const {
  if (!file_->has_group(path_)) return names_;
  const auto frame = file_->subgroup(path_);
  std::vector<std::string> columns = frame->text_list_attribute("column-order");
  if (has(index()) && std::ranges::count(columns, index()) == 0) {
    columns.insert(columns.begin(), index());
  }
  for (const std::string& name : names_) {
    const bool is_list = frame->has_group(name)
                             ? frame->has(name + "/codes") || frame->has(name + "/values")
                             : frame->array(name)->shape().size() == 1;
    // 10x lists the names of some columns beside them.
    if (is_list && name != "_all_tag_keys" && std::ranges::count(columns, name) == 0)
      columns.push_back(name);
  }
  return columns;
}

bool Frame::has(const std::string& column) const { return std::ranges::count(names_, column) > 0; }

std::string Frame::index() const {
  if (!file_->has_group(path_)) return names_.front();
  return file_->subgroup(path_)->text_attribute("_index").value_or("_index");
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
  for (const std::string_view wanted : symbol_headings) {
    if (std::optional<std::string> found = find_text({wanted})) return found;
  }
  return std::nullopt;
}

Labels Frame::read_labels(const std::string& column) const { return open(column).read_labels(); }

std::vector<std::string> Frame::read(const std::string& column) const {
  return open(column).read_names();
}

std::vector<std::string> Frame::read(const std::string& column, std::int64_t length) const {
  return open(column, length).read_names();
}

Column Frame::read_column(const std::string& column, std::int64_t length, bool as_text) const {
  const StoredColumn source = open(column, length);
  source.warn_if_incomplete();
  return as_text || source.holds_text() ? source.read_text() : source.read_numbers();
}

}  // namespace ppl::io
