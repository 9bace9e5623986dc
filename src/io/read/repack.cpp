#include "io/read/repack.hpp"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "io/read/conventions.hpp"
#include "io/read/entries.hpp"

namespace ppl::io {
namespace {

/// Elements that are read at once, unless a dense row or a band of chunks is longer.
constexpr std::int64_t window = std::int64_t{1} << 16;
constexpr std::int64_t largest_tile = std::int64_t{1} << 22;

void check_shape(const store::Node& matrix, const store::Extents& shape,
                 const RepackTarget& target) {
  if (shape != store::Extents{target.rows.size(), target.columns.stored()}) {
    matrix.fail(fmt::format("its shape is [{}], but the file names {} rows and {} columns",
                            fmt::join(shape, ", "), target.rows.size(), target.columns.stored()));
  }
  if (shape[0] == 0 || shape[1] == 0) {
    matrix.fail(fmt::format("it is empty, with {} rows and {} columns", shape[0], shape[1]));
  }
}

void check_integers(const store::Array& dataset) {
  if (dataset.holds_integers()) return;
  dataset.fail(fmt::format("it should hold integers, but holds {}", dataset.type_name()));
}

/// Takes values by their place in the file: a line, which is a row or a column of the target, and
/// a position along it.
class Receiver {
 public:
  Receiver(const store::Array& source, Order order, const RepackTarget& target)
      : source_(&source),
        target_(&target),
        is_by_row_(order == Order::ByRow),
        sorter_(target.options) {}

  /// Promises that the target's rows come in order, which spares the sorting. `nonzeros` is an
  /// estimate over all of the file's columns.
  void expect_rows_in_order(double nonzeros) {
    const RepackTarget& target = *target_;
    const std::int64_t kept = target.columns.labels.size();
    const double share = static_cast<double>(kept) / static_cast<double>(target.columns.stored());
    packer_.emplace(target.options, target.rows.size(), kept, share * nonzeros);
  }

  void add(std::int64_t line, std::int64_t position, float value) {
    if (value == 0) return;
    const Entry entry{.row = is_by_row_ ? line : position,
                      .column = target_->columns.place(is_by_row_ ? position : line),
                      .value = value};
    if (entry.column == Columns::left_out) return;
    if (std::isinf(value) || (std::isnan(value) && target_->gaps == Gaps::Refuse)) refuse(entry);
    if (packer_) {
      packer_->add(entry);
    } else {
      sorter_.add(entry);
    }
  }

  /// Takes a sparse line at once, if its entries need no attention: rows come in order, all columns
  /// are kept, and each entry is in range and no gap. The loops have no branch, so are vectorised.
  bool add_whole(std::int64_t line, std::span<const std::int64_t> positions,
                 std::span<const float> values) {
    const std::int64_t width = target_->columns.stored();
    if (!packer_ || target_->columns.labels.size() != width) return false;
    std::uint64_t signs = 0;
    for (const std::uint64_t position : positions) signs |= position | (width - 1 - position);
    constexpr float least_doubtful = -static_cast<float>(r_integer_na);
    int doubtful = 0;
    for (const float value : values) doubtful |= std::abs(value) < least_doubtful ? 0 : 1;
    if (static_cast<std::int64_t>(signs) < 0 || doubtful != 0) return false;
    packer_->add(line, positions, values);
    return true;
  }

  /// Reports the sorter's progress. A `RowPacker` reports its own.
  void report(std::int64_t done, std::int64_t total) {
    if (!packer_) sorter_.report(static_cast<double>(done) / static_cast<double>(total));
  }

  Packed finish() && {
    return packer_
               ? std::move(*packer_).finish()
               : std::move(sorter_).finish(target_->rows.size(), target_->columns.labels.size());
  }

 private:
  /// `DataBuilder` would refuse the value too, but cannot give the labels.
  [[noreturn]] void refuse(const Entry& entry) const {
    source_->fail(fmt::format(
        R"(row {} ("{}"), column {} ("{}") holds {}, but values must be finite in float32)",
        entry.row, target_->rows[entry.row], entry.column, target_->columns.labels[entry.column],
        entry.value));
  }

  const store::Array* source_;
  const RepackTarget* target_;
  bool is_by_row_;
  /// Set where the entries need no sorting.
  std::optional<RowPacker> packer_;
  EntrySorter sorter_;
};

/// Hands out a list in order, in pieces of any length, while reading it a window at a time.
template <class T>
class ListCursor {
 public:
  explicit ListCursor(const store::Array& list) : list_(&list), length_(list.length()) {}

  void skip(std::int64_t count) {
    position_ += count;
    if (position_ < start_ + std::ssize(buffer_)) return;
    buffer_.clear();
    start_ = position_;
  }

  /// The next `count` elements, valid until the next call.
  std::span<const T> next(std::int64_t count) {
    if (position_ + count > start_ + std::ssize(buffer_)) {
      // What is left of the window is kept, so that no chunk is needed twice.
      buffer_.erase(buffer_.begin(), buffer_.begin() + (position_ - start_));
      start_ = position_;
      const std::int64_t kept = std::ssize(buffer_);
      buffer_.resize(std::max(count, std::min(window, length_ - start_)));
      list_->read({{start_ + kept}, {std::ssize(buffer_) - kept}},
                  std::span(buffer_).subspan(kept));
    }
    position_ += count;
    return std::span(buffer_).subspan(position_ - count - start_, count);
  }

 private:
  const store::Array* list_;
  std::int64_t length_;
  std::int64_t position_ = 0;
  /// Where `buffer_` begins in the list.
  std::int64_t start_ = 0;
  std::vector<T> buffer_;
};

/// Reads a dense matrix in tiles. A tile spans whole chunks where that is affordable, so that each
/// is decompressed once.
class Tiles {
 public:
  /// A band is as wide as the matrix, so that its rows come in order.
  enum class Shape : std::uint8_t { Band, Chunks };

  Tiles(const store::Array& matrix, Shape shape)
      : matrix_(&matrix), packing_(matrix), shape_(matrix.shape()) {
    store::Extents chunk = matrix.chunk_shape();
    if (chunk.empty()) chunk = {1, 1};
    const auto at_least_one = [](std::int64_t count) { return std::max<std::int64_t>(count, 1); };
    width_ = shape == Shape::Band
                 ? shape_[1]
                 : std::min(chunk[1] * at_least_one(window / chunk[0] / chunk[1]), shape_[1]);
    height_ = std::min(chunk[0] * at_least_one(window / width_ / chunk[0]),
                       at_least_one(largest_tile / width_));
    passes_ = static_cast<double>(std::min(chunk[0], shape_[0])) / static_cast<double>(height_);
  }

  /// How many tiles a chunk is decompressed for, if that is more than one.
  double passes() const { return passes_; }

  std::int64_t count() const { return (shape_[0] + height_ - 1) / height_ * across(); }

  store::Hyperslab block(std::int64_t tile) const {
    const std::int64_t top = tile / across() * height_;
    const std::int64_t left = tile % across() * width_;
    return {{top, left}, {std::min(height_, shape_[0] - top), std::min(width_, shape_[1] - left)}};
  }

  /// The block's values, valid until the next call.
  std::span<const float> read(const store::Hyperslab& block) {
    buffer_.resize(block.shape[0] * block.shape[1]);
    matrix_->read(block, buffer_);
    packing_.unpack(std::span(buffer_));
    return buffer_;
  }

  /// Samples tiles spread over the matrix, since its rows are often sorted by kind.
  double estimate_density() {
    const std::int64_t samples = std::min<std::int64_t>(count(), 8);
    std::int64_t seen = 0;
    std::int64_t zeros = 0;
    for (std::int64_t i = 0; i < samples; ++i) {
      const std::span<const float> values = read(block(i * count() / samples));
      seen += std::ssize(values);
      zeros += std::count(values.begin(), values.end(), 0.0F);
    }
    return static_cast<double>(seen - zeros) / static_cast<double>(seen);
  }

 private:
  std::int64_t across() const { return (shape_[1] + width_ - 1) / width_; }

  const store::Array* matrix_;
  Packing packing_;
  store::Extents shape_;
  std::int64_t width_;
  std::int64_t height_;
  double passes_;
  std::vector<float> buffer_;
};

/// Chunks that are taller than a band are decompressed again for each band. It may cost less to
/// read each once, and sort the non-zeros.
bool are_bands_cheaper(const store::Array& matrix) {
  constexpr double values_decompressed_for_one_sorted = 40;
  const double passes = Tiles(matrix, Tiles::Shape::Band).passes();
  if (passes <= 2) return true;
  const double density = Tiles(matrix, Tiles::Shape::Chunks).estimate_density();
  return passes <= 1 + density * values_decompressed_for_one_sorted;
}

}  // namespace

Packed repack_sparse(const store::Group& matrix, const store::Extents& shape, Order order,
                     const RepackTarget& target) {
  check_shape(matrix, shape, target);
  const auto data = matrix.array("data");
  const auto indices = matrix.array("indices");
  const auto indptr = matrix.array("indptr");
  check_numbers(*data);
  check_integers(*indices);
  check_integers(*indptr);
  const bool by_row = order == Order::ByRow;
  const char* const line_name = by_row ? "row" : "column";
  const std::int64_t lines = shape[by_row ? 0 : 1];
  const std::int64_t line_length = shape[by_row ? 1 : 0];
  const std::int64_t stored = data->length();
  if (indices->length() != stored || indptr->length() != lines + 1) {
    matrix.fail(fmt::format(
        "it is corrupt: {} values in {} {}s need as many indices and {} offsets, not {} and {}",
        stored, lines, line_name, lines + 1, indices->length(), indptr->length()));
  }

  // A sparse matrix stores no run of zeros, and no line has index 0 twice. So chunks that read as
  // such have been lost.
  if (data->absent_count() > 0)
    data->fail_as_incomplete(". If they are zeros, call eliminate_zeros() and write it again");
  const bool may_lack_indices = indices->absent_count() > 0;

  const bool is_int32 = data->type_name() == "int32";
  Receiver receiver(*data, order, target);
  if (by_row) receiver.expect_rows_in_order(static_cast<double>(stored));
  ListCursor<float> next_values(*data);
  ListCursor<std::int64_t> next_indices(*indices);
  ListCursor<std::int64_t> next_offsets(*indptr);
  std::int64_t begin = next_offsets.next(1).front();
  if (begin != 0) indptr->fail(fmt::format("it is corrupt: it starts at {}, not at 0", begin));
  for (std::int64_t line = 0; line < lines; ++line) {
    const std::int64_t end = next_offsets.next(1).front();
    if (end < begin || end > stored) {
      indptr->fail(fmt::format(
          "it is corrupt: {} {} runs from offset {} to {}, but offsets must rise from 0 to {}",
          line_name, line, begin, end, stored));
    }
    if (const auto& kept = target.options.rows;
        by_row && kept && (line < kept->begin || line >= kept->end)) {
      next_values.skip(end - begin);
      next_indices.skip(end - begin);
      begin = end;
      continue;
    }
    const std::span<const float> values = next_values.next(end - begin);
    const std::span<const std::int64_t> positions = next_indices.next(end - begin);
    if (may_lack_indices && std::ranges::count(positions, 0) > 1) indices->fail_as_incomplete();
    const bool is_taken = receiver.add_whole(line, positions, values);
    for (std::size_t i = 0; !is_taken && i < values.size(); ++i) {
      if (positions[i] < 0 || positions[i] >= line_length) {
        indices->fail(fmt::format("it is corrupt: {} {} has {} {}, outside 0 to {}", line_name,
                                  line, by_row ? "column" : "row", positions[i], line_length - 1));
      }
      receiver.add(line, positions[i], is_int32 && values[i] == r_integer_na ? NAN : values[i]);
    }
    begin = end;
    receiver.report(line, lines);
  }
  if (begin != stored) {
    indptr->fail(
        fmt::format("it is corrupt: it ends at {}, but there are {} values", begin, stored));
  }
  return std::move(receiver).finish();
}

Packed repack_dense(const store::Array& matrix, Order order, const RepackTarget& target) {
  store::Extents shape = matrix.shape();
  if (order == Order::ByColumn) std::ranges::reverse(shape);
  check_shape(matrix, shape, target);
  check_numbers(matrix);
  matrix.warn_if_incomplete();
  const bool is_in_order = order == Order::ByRow && are_bands_cheaper(matrix);
  Tiles tiles(matrix, is_in_order ? Tiles::Shape::Band : Tiles::Shape::Chunks);
  Receiver receiver(matrix, order, target);
  if (is_in_order) {
    receiver.expect_rows_in_order(tiles.estimate_density() * static_cast<double>(shape[0]) *
                                  static_cast<double>(shape[1]));
  }
  for (std::int64_t tile = 0; tile < tiles.count(); ++tile) {
    const store::Hyperslab block = tiles.block(tile);
    auto value = tiles.read(block).begin();
    for (std::int64_t i = 0; i < block.shape[0]; ++i) {
      for (std::int64_t j = 0; j < block.shape[1]; ++j) {
        receiver.add(block.start[0] + i, block.start[1] + j, *value++);
      }
    }
    receiver.report(tile, tiles.count());
  }
  return std::move(receiver).finish();
}

LabelledMatrix to_matrix(Packed packed, const RepackTarget& target, LabelledMatrix::Origin origin) {
  return {std::move(packed.data), target.rows, target.columns.labels, std::move(origin),
          std::move(packed.gaps)};
}

void check_numbers(const store::Array& dataset) {
  if (dataset.holds_numbers()) return;
  dataset.fail(fmt::format("it should hold numbers, but holds {}", dataset.type_name()));
}

store::Extents shape_of_matrix(const store::Array& matrix) {
  store::Extents shape = matrix.shape();
  if (shape.size() != 2) {
    matrix.fail(
        fmt::format("a matrix has two axes, but its shape is [{}]", fmt::join(shape, ", ")));
  }
  return shape;
}

}  // namespace ppl::io
