// A matrix that is read a minibatch of rows at a time, and need never be in memory whole.
//
//   DataBuilder builder("counts", /*columns=*/3, Layout::Sparse);
//   builder.add_row(columns, values);
//   Data counts = std::move(builder).finish();
//   Tensor x = cell.take(counts);  // in a model
//
//   Data features = borrow("features", values, {.rows = 1000, .columns = 20});  // not copied
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>

#include "ppl/tensor.hpp"

namespace ppl {

/// Elements `begin` to `end - 1` along a site's first axis.
struct RowRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// How minibatches arrive.
enum class Layout : std::uint8_t { Dense, Sparse };

/// What holds for the whole matrix. The compiler relies on it, so it must be true.
struct DataInfo {
  std::string name;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  Layout layout = Layout::Dense;
  std::int64_t nonzeros = 0;
  /// Over all elements, zeros included.
  double min = 0;
  double max = 0;
  double sum = 0;
  bool whole_numbers = false;
};

/// Room for a minibatch. Dense rows fill `values` alone, one after another. Sparse rows are CSR:
/// `offsets` starts at 0, columns increase within a row, and no stored value is zero.
struct RowBuffers {
  std::span<float> values;
  std::span<std::int32_t> columns{};
  std::span<std::int64_t> offsets{};
};

/// Where rows come from. Implement it to feed a fit from storage of your own.
class Source {
 public:
  virtual ~Source() = default;

  virtual const DataInfo& info() const = 0;
  /// The most non-zeros that `batch` different rows can hold. Asked of sparse sources only.
  virtual std::int64_t capacity(std::int64_t batch) const = 0;
  /// Fills `out` with these rows, in this order. It runs in every step, so it should not allocate,
  /// and several threads may call it at once.
  virtual void read(std::span<const std::int64_t> rows, const RowBuffers& out) const = 0;
  /// The non-zeros in these rows of a sparse source, if it can tell cheaply. Threads can then share
  /// the reading of a minibatch.
  virtual std::optional<std::int64_t> nonzeros_in(std::span<const std::int64_t> /*rows*/) const {
    return std::nullopt;
  }
  /// A hint that these rows are read next, given a step ahead. It should start to fetch them
  /// without waiting, and is otherwise bound like `read`.
  virtual void expect(std::span<const std::int64_t> /*rows*/) const {}
  /// The bytes that it keeps in memory.
  virtual std::int64_t resident_bytes() const = 0;
};

/// A shared handle on a source.
class Data {
 public:
  explicit Data(std::shared_ptr<const Source> source);

  const DataInfo& info() const { return source_->info(); }
  std::int64_t rows() const { return info().rows; }
  std::int64_t columns() const { return info().columns; }
  const Source& source() const { return *source_; }

  /// Every row, as a constant. Sparse data stay sparse.
  Tensor tensor() const;

 private:
  std::shared_ptr<const Source> source_;
};

/// Collects rows into a `Data`. Past `memory_limit` bytes they move to a scratch file in the
/// temporary folder, which vanishes with the last handle.
class DataBuilder {
 public:
  static constexpr std::int64_t default_memory_limit = std::int64_t{16} << 20;

  DataBuilder(std::string name, std::int64_t columns, Layout layout,
              std::int64_t memory_limit = default_memory_limit);
  DataBuilder(DataBuilder&&) noexcept;
  DataBuilder& operator=(DataBuilder&&) noexcept;
  ~DataBuilder();

  /// Either form serves either layout. Values must be finite.
  void add_row(std::span<const float> values);
  /// Columns may come in any order; repeats are summed and zeros dropped.
  void add_row(std::span<const std::int32_t> columns, std::span<const float> values);

  Data finish() &&;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

template <class T>
concept Borrowable = std::same_as<T, float> || std::same_as<T, double> ||
                     std::same_as<T, std::int32_t> || std::same_as<T, std::int64_t>;

/// A span of any `Borrowable` type. It cannot be made from a temporary that owns its elements.
struct NumberSpan {
  NumberSpan() = default;
  template <std::ranges::contiguous_range Range, Borrowable T = std::ranges::range_value_t<Range>>
    requires std::ranges::borrowed_range<Range>
  NumberSpan(Range&& range) : data(std::ranges::data(range)), size(std::ranges::ssize(range)) {
    if (std::integral<T>) dtype = sizeof(T) == 4 ? DType::Int32 : DType::Int64;
    if (std::floating_point<T>) dtype = sizeof(T) == 4 ? DType::Float32 : DType::Float64;
  }

  const void* data = nullptr;
  std::int64_t size = 0;
  DType dtype = DType::Int64;
};

/// Element (i, j) is `values[first + i * row_stride + j * column_stride]`.
struct Strided {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t row_stride = columns;
  std::int64_t column_stride = 1;
  std::int64_t first = 0;
};

/// Compressed sparse rows. The entries of row i are from `offsets[i]` up to `offsets[i + 1]`, and
/// their `indices` are columns, which must increase. Stored zeros are skipped.
struct Csr {
  std::int64_t columns = 0;
  NumberSpan offsets;
  NumberSpan indices;
  NumberSpan values;
  /// If given, row i has only its first `lengths[i]` entries.
  NumberSpan lengths{};
};

/// Whether minibatches have the layout of the memory, or the one that a file of the same numbers
/// would get: sparse unless two fifths of them are not zero.
enum class LayoutRule : std::uint8_t { AsStored, ByDensity };

/// These check every element once, and copy none: each minibatch is read from the caller's memory,
/// which must stay where it is, unchanged, for as long as the `Data` is used.
Data borrow(std::string name, NumberSpan values, const Strided& shape,
            LayoutRule rule = LayoutRule::AsStored);
Data borrow(std::string name, const Csr& matrix, LayoutRule rule = LayoutRule::AsStored);

}  // namespace ppl
