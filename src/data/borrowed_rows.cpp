// Sources that read the caller's memory where it lies.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "data/source_support.hpp"
#include "ppl/data.hpp"
#include "ppl/error.hpp"

namespace ppl {
namespace {

/// Calls `use` with a pointer of the span's own type, so that its loops are compiled for each.
template <class Use>
void with_elements(const NumberSpan& span, const Use& use) {
  switch (span.dtype) {
    case DType::Float32: return use(static_cast<const float*>(span.data));
    case DType::Float64: return use(static_cast<const double*>(span.data));
    case DType::Int64: return use(static_cast<const std::int64_t*>(span.data));
    case DType::Bool:
    case DType::Int32: return use(static_cast<const std::int32_t*>(span.data));
  }
}

std::int64_t integer_at(const NumberSpan& span, std::int64_t i) {
  return span.dtype == DType::Int64 ? static_cast<const std::int64_t*>(span.data)[i]
                                    : static_cast<const std::int32_t*>(span.data)[i];
}

class BorrowedRows : public Source {
 public:
  const DataInfo& info() const final { return info_; }
  std::int64_t resident_bytes() const final { return 0; }
  std::int64_t capacity(std::int64_t batch) const final {
    return info_.layout == Layout::Sparse ? lengths_.total_of_longest(batch)
                                          : std::min(batch, info_.rows) * info_.columns;
  }

 protected:
  explicit BorrowedRows(DataInfo empty) : info_(std::move(empty)) {
    check_columns(info_.name, info_.columns);
    info_.whole_numbers = true;
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw Error(fmt::format("data \"{}\": {}", info_.name, cause));
  }
  [[noreturn]] void refuse(std::int64_t row, const std::string& cause) const {
    throw Error(fmt::format("data \"{}\", row {}: {}", info_.name, row, cause));
  }

  /// Adds an element to `info`, as the float32 that a minibatch will hold. Returns whether that
  /// float32 is non-zero.
  bool note(std::int64_t row, std::int64_t column, auto element) {
    const auto value = static_cast<float>(element);
    if (value == 0) return false;
    if (!std::isfinite(value)) {
      refuse(row, fmt::format("column {} holds {}, but values must be finite in float32", column,
                              element));
    }
    info_.min = info_.nonzeros == 0 ? value : std::min<double>(info_.min, value);
    info_.max = info_.nonzeros == 0 ? value : std::max<double>(info_.max, value);
    info_.sum += value;
    info_.whole_numbers &= value == std::trunc(value);
    ++info_.nonzeros;
    return true;
  }

  /// Completes `info` after the last `note`: chooses the layout, and widens the range to any zeros.
  void conclude(LayoutRule rule) {
    if (rule == LayoutRule::ByDensity)
      info_.layout = layout_by_density(info_.rows, info_.columns, double(info_.nonzeros));
    if (info_.nonzeros / info_.columns == info_.rows) return;
    info_.min = std::min(info_.min, 0.0);
    info_.max = std::max(info_.max, 0.0);
  }

  /// `visit(row, put)` must call `put(column, value)` for at least the row's non-zeros, in order.
  void fill(std::span<const std::int64_t> rows, const RowBuffers& out, const auto& visit) const {
    check_rows(info_, rows);
    if (info_.layout == Layout::Dense) {
      check_room(info_, "values", out.values.size(), rows.size() * info_.columns);
      float* line = out.values.data();
      for (const std::int64_t row : rows) {
        std::fill_n(line, info_.columns, 0.0F);
        visit(row, [&](std::int64_t column, float value) { line[column] = value; });
        line += info_.columns;
      }
      return;
    }
    check_room(info_, "offsets", out.offsets.size(), rows.size() + 1);
    const std::size_t room = std::min(out.values.size(), out.columns.size());
    std::size_t filled = 0;
    out.offsets[0] = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      visit(rows[i], [&](std::int64_t column, float value) {
        if (value == 0) return;
        if (filled == room) check_room(info_, "entries", room, filled + 1);
        out.columns[filled] = static_cast<std::int32_t>(column);
        out.values[filled++] = value;
      });
      out.offsets[i + 1] = static_cast<std::int64_t>(filled);
    }
  }

  RowLengths lengths_;

 private:
  DataInfo info_;
};

class BorrowedDense final : public BorrowedRows {
 public:
  BorrowedDense(std::string name, NumberSpan values, const Strided& shape, LayoutRule rule)
      : BorrowedRows({.name = std::move(name), .rows = shape.rows, .columns = shape.columns}),
        values_(values),
        shape_(shape) {
    check_bounds();
    with_elements(values_, [&](const auto* elements) { note_all(elements); });
    conclude(rule);
  }

  void read(std::span<const std::int64_t> rows, const RowBuffers& out) const override {
    with_elements(values_, [&](const auto* elements) {
      if (info().layout == Layout::Dense && (shape_.column_stride == 1 || shape_.columns == 1))
        return copy_rows(elements, rows, out.values);
      fill(rows, out, [&](std::int64_t row, const auto& put) {
        for (std::int64_t column = 0; column < shape_.columns; ++column)
          put(column, static_cast<float>(elements[place(row, column)]));
      });
    });
  }

 private:
  std::int64_t place(std::int64_t row, std::int64_t column) const {
    return shape_.first + row * shape_.row_stride + column * shape_.column_stride;
  }

  /// Prefetches short rows well ahead, since each would otherwise stall on a cache miss.
  template <class T>
  void copy_rows(const T* elements, std::span<const std::int64_t> rows,
                 std::span<float> out) const {
    const std::int64_t width = shape_.columns;
    check_rows(info(), rows);
    check_room(info(), "values", out.size(), rows.size() * width);
    const std::int64_t fetched = std::min<std::int64_t>(width * sizeof(T), 512);
    const std::size_t ahead = 8192 / (fetched + 32);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (i + ahead < rows.size()) {
        const auto* next = reinterpret_cast<const std::byte*>(elements + place(rows[i + ahead], 0));
        for (std::int64_t byte = 0; byte < fetched - std::int64_t{sizeof(T)}; byte += 64)
          __builtin_prefetch(next + byte, 0, 2);
        __builtin_prefetch(next + fetched - 1, 0, 2);
      }
      const T* row = elements + place(rows[i], 0);
      if (width == 1) {
        out[i] = static_cast<float>(*row);
      } else {
        std::copy_n(row, width, &out[i * width]);
      }
    }
  }

  // Computes in doubles, which cannot overflow and are exact for any size that memory can have.
  void check_bounds() const {
    if (shape_.rows < 0) refuse(fmt::format("the number of rows is {}", shape_.rows));
    if (shape_.rows == 0) return;
    const auto real = [](std::int64_t number) { return static_cast<double>(number); };
    const double down = real(shape_.rows - 1) * real(shape_.row_stride);
    const double across = real(shape_.columns - 1) * real(shape_.column_stride);
    const double lowest = real(shape_.first) + std::min(down, 0.0) + std::min(across, 0.0);
    const double highest = real(shape_.first) + std::max(down, 0.0) + std::max(across, 0.0);
    if (lowest >= 0 && highest < real(values_.size)) return;
    refuse(fmt::format("{} rows of {} columns reach from element {} to {}, but there are {} values",
                       shape_.rows, shape_.columns, lowest, highest, values_.size));
  }

  /// Notes every element in memory order, to avoid a cache miss at each. A column-major matrix is
  /// taken a band of rows at a time, so that only those rows' lengths are held.
  void note_all(const auto* elements) {
    const bool by_rows = std::abs(shape_.row_stride) >= std::abs(shape_.column_stride);
    const std::int64_t band = by_rows ? 1 : 64;
    std::vector<std::int64_t> lengths;
    for (std::int64_t top = 0; top < shape_.rows; top += band) {
      lengths.assign(std::min(band, shape_.rows - top), 0);
      for (std::int64_t column = 0; column < shape_.columns; ++column) {
        for (std::int64_t i = 0; i < std::ssize(lengths); ++i)
          lengths[i] += note(top + i, column, elements[place(top + i, column)]) ? 1 : 0;
      }
      for (const std::int64_t length : lengths) lengths_.add(length);
    }
  }

  NumberSpan values_;
  Strided shape_;
};

class BorrowedSparse final : public BorrowedRows {
 public:
  BorrowedSparse(std::string name, const Csr& matrix, LayoutRule rule)
      : BorrowedRows({.name = std::move(name),
                      .rows = matrix.offsets.size - 1,
                      .columns = matrix.columns,
                      .layout = Layout::Sparse}),
        matrix_(matrix) {
    check_arrays();
    with_elements(matrix_.values, [&](const auto* elements) {
      for (std::int64_t row = 0; row < info().rows; ++row) note_row(row, elements);
    });
    conclude(rule);
  }

  void read(std::span<const std::int64_t> rows, const RowBuffers& out) const override {
    with_elements(matrix_.values, [&](const auto* elements) {
      if (is_verbatim()) return copy_rows(elements, rows, out);
      fill(rows, out, [&](std::int64_t row, const auto& put) {
        const auto [begin, end] = entries_of(row);
        for (std::int64_t entry = begin; entry < end; ++entry)
          put(integer_at(matrix_.indices, entry), static_cast<float>(elements[entry]));
      });
    });
  }

  std::optional<std::int64_t> nonzeros_in(std::span<const std::int64_t> rows) const override {
    if (!is_verbatim()) return std::nullopt;
    check_rows(info(), rows);
    std::int64_t count = 0;
    for (const std::int64_t row : rows) {
      const auto [begin, end] = entries_of(row);
      count += end - begin;
    }
    return count;
  }

 private:
  /// Whether a minibatch is just the entries of its rows, with no stored zeros to skip.
  bool is_verbatim() const {
    return info().layout == Layout::Sparse && info().nonzeros == entries_;
  }

  void copy_rows(const auto* elements, std::span<const std::int64_t> rows,
                 const RowBuffers& out) const {
    check_room(info(), "offsets", out.offsets.size(), rows.size() + 1);
    check_room(info(), "entries", std::min(out.values.size(), out.columns.size()),
               nonzeros_in(rows).value());
    out.offsets[0] = 0;
    with_elements(matrix_.indices, [&](const auto* indices) {
      for (std::size_t i = 0; i < rows.size(); ++i) {
        const auto [begin, end] = entries_of(rows[i]);
        std::copy(elements + begin, elements + end, out.values.begin() + out.offsets[i]);
        std::copy(indices + begin, indices + end, out.columns.begin() + out.offsets[i]);
        out.offsets[i + 1] = out.offsets[i] + end - begin;
      }
    });
  }

  std::pair<std::int64_t, std::int64_t> entries_of(std::int64_t row) const {
    const std::int64_t begin = integer_at(matrix_.offsets, row);
    return {begin, matrix_.lengths.size > 0 ? begin + integer_at(matrix_.lengths, row)
                                            : integer_at(matrix_.offsets, row + 1)};
  }

  void check_arrays() const {
    const auto& [columns, offsets, indices, values, lengths] = matrix_;
    if (std::max({offsets.dtype, indices.dtype, lengths.dtype}) > DType::Int64)
      refuse("offsets, indices and lengths must be integers");
    if (offsets.size == 0) refuse("there are no offsets, but must be one more than there are rows");
    if (indices.size != values.size)
      refuse(fmt::format("there are {} indices but {} values", indices.size, values.size));
    if (lengths.size > 0 && lengths.size != info().rows)
      refuse(fmt::format("there are {} lengths but {} rows", lengths.size, info().rows));
  }

  void check_extent(std::int64_t row) const {
    const std::int64_t begin = integer_at(matrix_.offsets, row);
    const std::int64_t limit = integer_at(matrix_.offsets, row + 1);
    if (begin < 0 || limit < begin || limit > matrix_.values.size) {
      refuse(row, fmt::format("its offsets are {} and {}, but must be in order, from 0 to {}",
                              begin, limit, matrix_.values.size));
    }
    const std::int64_t length = matrix_.lengths.size > 0 ? integer_at(matrix_.lengths, row) : 0;
    if (length < 0 || length > limit - begin) {
      refuse(row, fmt::format("its length is {}, but its offsets leave room for {}", length,
                              limit - begin));
    }
  }

  void note_row(std::int64_t row, const auto* elements) {
    check_extent(row);
    const std::int64_t nonzeros_before = info().nonzeros;
    std::int64_t previous = -1;
    const auto [begin, end] = entries_of(row);
    for (std::int64_t entry = begin; entry < end; ++entry) {
      const std::int64_t column = integer_at(matrix_.indices, entry);
      if (column < 0 || column >= matrix_.columns)
        refuse(row, fmt::format("column {} is outside 0 to {}", column, matrix_.columns - 1));
      if (column <= previous) {
        refuse(row, fmt::format("column {} follows column {}, but borrowed columns must increase; "
                                "sort them and sum repeats, or let a DataBuilder copy the rows",
                                column, previous));
      }
      note(row, column, elements[entry]);
      previous = column;
    }
    lengths_.add(info().nonzeros - nonzeros_before);
    entries_ += end - begin;
  }

  Csr matrix_;
  std::int64_t entries_ = 0;
};

}  // namespace

Data borrow(std::string name, NumberSpan values, const Strided& shape, LayoutRule rule) {
  return Data(std::make_shared<BorrowedDense>(std::move(name), values, shape, rule));
}

Data borrow(std::string name, const Csr& matrix, LayoutRule rule) {
  return Data(std::make_shared<BorrowedSparse>(std::move(name), matrix, rule));
}

}  // namespace ppl
