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

void check_shape(const hdf5::Object& matrix, const hdf5::Extents& shape,
                 const RepackTarget& target) {
  if (shape != hdf5::Extents{target.rows.size(), target.columns.stored()}) {
    matrix.fail(fmt::format("its shape is [{}], but the file names {} rows and {} columns",
                            fmt::join(shape, ", "), target.rows.size(), target.columns.stored()));
  }
  if (shape[0] == 0 || shape[1] == 0) {
    matrix.fail(fmt::format("it is empty, with {} rows and {} columns", shape[0], shape[1]));
  }
}

void check_integers(const hdf5::Dataset& dataset) {
  if (dataset.holds_integers()) return;
  dataset.fail(fmt::format("it should hold integers, but holds {}", dataset.type_name()));
}

/// Takes values by their place in the file: a line, which is a row or a column of the target, and
/// a position along it.
class Receiver {
 public:
  /// `nonzeros` is an estimate over all of the file's columns.
  Receiver(const hdf5::Dataset& source, Order order, const RepackTarget& target, double nonzeros)
      : source_(&source), target_(&target), sorter_(target.options) {
    if (order == Order::ByColumn) return;
    const std::int64_t kept = target.columns.labels.size();
    const double share = static_cast<double>(kept) / static_cast<double>(target.columns.stored());
    packer_.emplace(target.options, target.rows.size(), kept, share * nonzeros);
  }

  void add(std::int64_t line, std::int64_t position, float value) {
    if (value == 0) return;
    const Entry entry{.row = packer_ ? line : position,
                      .column = target_->columns.place(packer_ ? position : line),
                      .value = value};
    if (entry.column == Columns::left_out) return;
    if (std::isinf(value) || (std::isnan(value) && target_->gaps == Gaps::Refuse)) refuse(entry);
    if (packer_) {
      packer_->add(entry);
    } else {
      sorter_.add(entry);
    }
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

  const hdf5::Dataset* source_;
  const RepackTarget* target_;
  /// Set where lines are rows, which need no sorting.
  std::optional<RowPacker> packer_;
  EntrySorter sorter_;
};

/// Hands out a list in order, in pieces of any length, while reading it a window at a time.
template <class T>
class ListCursor {
 public:
  explicit ListCursor(const hdf5::Dataset& list) : list_(&list), length_(list.length()) {}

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
  const hdf5::Dataset* list_;
  std::int64_t length_;
  std::int64_t position_ = 0;
  /// Where `buffer_` begins in the list.
  std::int64_t start_ = 0;
  std::vector<T> buffer_;
};

/// Reads a dense matrix in tiles. A tile spans whole chunks where that is affordable, so that each
/// is decompressed once. Lines that are the target's rows must arrive in order, so are not cut.
class Tiles {
 public:
  Tiles(const hdf5::Dataset& matrix, Order order)
      : matrix_(&matrix), packing_(matrix), shape_(matrix.shape()) {
    hdf5::Extents chunk = matrix.chunk_shape();
    if (chunk.empty()) chunk = {1, 1};
    const auto at_least_one = [](std::int64_t count) { return std::max<std::int64_t>(count, 1); };
    width_ = order == Order::ByRow
                 ? shape_[1]
                 : std::min(chunk[1] * at_least_one(window / chunk[0] / chunk[1]), shape_[1]);
    height_ = std::min(chunk[0] * at_least_one(window / width_ / chunk[0]),
                       at_least_one(largest_tile / width_));
  }

  std::int64_t count() const { return (shape_[0] + height_ - 1) / height_ * across(); }

  hdf5::Hyperslab block(std::int64_t tile) const {
    const std::int64_t top = tile / across() * height_;
    const std::int64_t left = tile % across() * width_;
    return {{top, left}, {std::min(height_, shape_[0] - top), std::min(width_, shape_[1] - left)}};
  }

  /// The block's values, valid until the next call.
  std::span<const float> read(const hdf5::Hyperslab& block) {
    buffer_.resize(block.shape[0] * block.shape[1]);
    matrix_->read(block, buffer_);
    packing_.unpack(std::span(buffer_));
    return buffer_;
  }

  /// Samples tiles spread over the matrix, since its rows are often sorted by kind.
  double estimate_nonzeros() {
    const std::int64_t samples = std::min<std::int64_t>(count(), 8);
    std::int64_t seen = 0;
    std::int64_t zeros = 0;
    for (std::int64_t i = 0; i < samples; ++i) {
      const std::span<const float> values = read(block(i * count() / samples));
      seen += std::ssize(values);
      zeros += std::count(values.begin(), values.end(), 0.0F);
    }
    return static_cast<double>(seen - zeros) / static_cast<double>(seen) *
           static_cast<double>(shape_[0]) * static_cast<double>(shape_[1]);
  }

 private:
  std::int64_t across() const { return (shape_[1] + width_ - 1) / width_; }

  const hdf5::Dataset* matrix_;
  Packing packing_;
  hdf5::Extents shape_;
  std::int64_t width_;
  std::int64_t height_;
  std::vector<float> buffer_;
};

}  // namespace

Packed repack_sparse(const hdf5::Group& matrix, const hdf5::Extents& shape, Order order,
                     const RepackTarget& target) {
  check_shape(matrix, shape, target);
  const hdf5::Dataset data = matrix.dataset("data");
  const hdf5::Dataset indices = matrix.dataset("indices");
  const hdf5::Dataset indptr = matrix.dataset("indptr");
  check_numbers(data);
  check_integers(indices);
  check_integers(indptr);
  const bool by_row = order == Order::ByRow;
  const char* const line_name = by_row ? "row" : "column";
  const std::int64_t lines = shape[by_row ? 0 : 1];
  const std::int64_t line_length = shape[by_row ? 1 : 0];
  const std::int64_t stored = data.length();
  if (indices.length() != stored || indptr.length() != lines + 1) {
    matrix.fail(fmt::format(
        "it is corrupt: {} values in {} {}s need as many indices and {} offsets, not {} and {}",
        stored, lines, line_name, lines + 1, indices.length(), indptr.length()));
  }

  const bool is_int32 = data.type_name() == "int32";
  Receiver receiver(data, order, target, static_cast<double>(stored));
  ListCursor<float> next_values(data);
  ListCursor<std::int64_t> next_indices(indices);
  ListCursor<std::int64_t> next_offsets(indptr);
  std::int64_t begin = next_offsets.next(1).front();
  if (begin != 0) indptr.fail(fmt::format("it is corrupt: it starts at {}, not at 0", begin));
  for (std::int64_t line = 0; line < lines; ++line) {
    const std::int64_t end = next_offsets.next(1).front();
    if (end < begin || end > stored) {
      indptr.fail(fmt::format(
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
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (positions[i] < 0 || positions[i] >= line_length) {
        indices.fail(fmt::format("it is corrupt: {} {} has {} {}, outside 0 to {}", line_name, line,
                                 by_row ? "column" : "row", positions[i], line_length - 1));
      }
      receiver.add(line, positions[i], is_int32 && values[i] == r_integer_na ? NAN : values[i]);
    }
    begin = end;
    receiver.report(line, lines);
  }
  if (begin != stored) {
    indptr.fail(
        fmt::format("it is corrupt: it ends at {}, but there are {} values", begin, stored));
  }
  return std::move(receiver).finish();
}

Packed repack_dense(const hdf5::Dataset& matrix, Order order, const RepackTarget& target) {
  hdf5::Extents shape = matrix.shape();
  if (order == Order::ByColumn) std::ranges::reverse(shape);
  check_shape(matrix, shape, target);
  check_numbers(matrix);
  Tiles tiles(matrix, order);
  Receiver receiver(matrix, order, target, order == Order::ByRow ? tiles.estimate_nonzeros() : 0);
  for (std::int64_t tile = 0; tile < tiles.count(); ++tile) {
    const hdf5::Hyperslab block = tiles.block(tile);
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

void check_numbers(const hdf5::Dataset& dataset) {
  if (dataset.holds_numbers()) return;
  dataset.fail(fmt::format("it should hold numbers, but holds {}", dataset.type_name()));
}

hdf5::Extents shape_of_matrix(const hdf5::Dataset& matrix) {
  hdf5::Extents shape = matrix.shape();
  if (shape.size() != 2) {
    matrix.fail(
        fmt::format("a matrix has two axes, but its shape is [{}]", fmt::join(shape, ", ")));
  }
  return shape;
}

}  // namespace ppl::io
