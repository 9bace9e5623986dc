// A column in a store, in any of anndata's encodings: a plain list, `values` with a `mask`, or
// codes with categories.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/labels.hpp"
#include "io/store/store.hpp"
#include "ppl/table.hpp"

namespace ppl::io {

class StoredColumn {
 public:
  /// Where anndata 0.7 keeps the categories of a frame's columns.
  static constexpr const char* old_categories = "__categories";

  StoredColumn(const store::Group& frame, const std::string& name);
  /// A field of records, as before anndata 0.7. It is categorical if the path `categories` exists.
  StoredColumn(std::unique_ptr<const store::Array> field, const store::Group& file,
               const std::string& categories);

  bool holds_text() const { return categories_ || entries_->holds_text(); }
  std::int64_t size() const { return entries_->length(); }
  [[noreturn]] void fail(std::string_view cause) const { entries_->fail(cause); }
  /// For a column whose entries differ. Throws if it has lost a chunk, which repeats one value.
  void check_complete() const;
  /// For a column of data, whose entries may all be alike.
  void warn_if_incomplete() const {
    if (!categories_ || categories_->size() > 1) entries_->warn_if_incomplete();
  }

  /// Numbers serve as names too, since some gene identifiers are. A missing name is empty.
  std::vector<std::string> read_names() const { return read_names(0, size()); }
  Labels read_labels() const;
  Column read_text() const;
  /// Reads only `rows`, which must be in increasing order.
  Column read_text(std::span<const std::int64_t> rows) const;
  Column read_numbers() const;

 private:
  void take_categories(const store::Group& parent, const std::string& path);
  std::vector<std::string> read_names(std::int64_t begin, std::int64_t end) const;
  /// Reads category codes, each of which is -1 for missing or less than `count`.
  std::vector<std::int64_t> read_codes(std::int64_t begin, std::int64_t end,
                                       std::int64_t count) const;

  std::unique_ptr<const store::Array> entries_;
  /// Null unless the column is nullable.
  std::unique_ptr<const store::Array> mask_;
  std::optional<std::vector<std::string>> categories_;
};

}  // namespace ppl::io
