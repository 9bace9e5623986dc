#include "cpu/access.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace ppl::cpu {
namespace {

/// One comparison, where the index is in range.
std::int64_t clamped(std::int64_t index, std::int64_t size) {
  if (static_cast<std::uint64_t>(index) < static_cast<std::uint64_t>(size)) [[likely]]
    return index;
  return index < 0 ? 0 : size - 1;
}

/// Calls `visit(column, position)` along one row. Each case has a loop of its own, with its numbers
/// in locals, because the stores could otherwise alias them.
template <class Visit>
void along_row(const Access& access, std::int64_t row, std::int64_t columns, Visit visit) {
  const std::int64_t row_stride = access.row_stride;
  const std::int64_t column_stride = access.column_stride;
  if (access.has_even_rows()) {
    const std::int64_t start = access.row_start(row);
    for (std::int64_t j = 0; j < columns; ++j) visit(j, start + j * column_stride);
    return;
  }

  const std::int64_t start = access.position + row * row_stride;
  const auto with_lookup = [&](auto plain) {
    if (access.index == nullptr) {
#pragma GCC unroll 4
      for (std::int64_t j = 0; j < columns; ++j) visit(j, plain(j));
      return;
    }
    const std::int64_t* index = access.index->row<std::int64_t>(row);
    const std::int64_t mask = access.index->column_mask;
    const std::int64_t stride = access.index_stride;
    const std::int64_t size = access.index_size;
#pragma GCC unroll 4
    for (std::int64_t j = 0; j < columns; ++j) {
      visit(j, plain(j) + clamped(index[j & mask], size) * stride);
    }
  };

  if (column_stride == 0 && (row_stride == 0 || access.nonzeros == nullptr)) {
    with_lookup([=](std::int64_t) { return start; });
  } else if (access.nonzeros == nullptr) {
    with_lookup([=](std::int64_t j) { return start + j * column_stride; });
  } else if (column_stride == 0) {
    const std::int32_t* rows = access.nonzeros->rows;
    with_lookup([=](std::int64_t j) { return start + rows[j] * row_stride; });
  } else {
    const std::int32_t* rows = access.nonzeros->rows;
    const std::int32_t* at = access.nonzeros->columns;
    with_lookup(
        [=](std::int64_t j) { return start + rows[j] * row_stride + at[j] * column_stride; });
  }
}

/// Whether the index alone says where an element is.
bool is_table(const Access& access) {
  return access.index != nullptr && !access.index->is_uniform() && access.index_stride == 1 &&
         access.row_stride == 0 && access.column_stride == 0;
}

/// The commonest gather.
template <class T>
void look_up(const T* table, std::int64_t size, const std::int64_t* index, std::int64_t count,
             T* out) {
#pragma GCC unroll 8
  for (std::int64_t j = 0; j < count; ++j) out[j] = table[clamped(index[j], size)];
}

template <class T>
void gather_as(const Access& from, const Strided& to, BlockSize size) {
  const auto* buffer = reinterpret_cast<const T*>(from.buffer);
  for (std::int64_t row = 0; row < size.rows; ++row) {
    T* out = to.row<T>(row);
    if (is_table(from)) {
      look_up(buffer + from.position, from.index_size, from.index->row<std::int64_t>(row),
              size.columns, out);
    } else if (from.has_even_rows() && from.column_stride == 1) {
      std::memcpy(out, buffer + from.row_start(row), size.columns * sizeof(T));
    } else {
      along_row(from, row, size.columns,
                [=](std::int64_t j, std::int64_t at) { out[j] = buffer[at]; });
    }
  }
}

/// The commonest scatter. Sorted indices would make each sum wait for the store of the last, so a
/// run of equal ones stays in a register.
template <class T>
void add_to_table(T* table, std::int64_t size, const std::int64_t* index, std::int64_t count,
                  const T* values) {
  for (std::int64_t j = 0; j < count;) {
    const std::int64_t number = index[j];
    T& place = table[clamped(number, size)];
    T sum = place + values[j];
    for (++j; j < count && index[j] == number; ++j) sum += values[j];
    place = sum;
  }
}

template <class T, class Combine>
void scatter_with(const Strided& from, const Access& to, BlockSize size, Combine combine) {
  auto* buffer = reinterpret_cast<T*>(to.buffer);
  const std::int64_t mask = from.column_mask;
  for (std::int64_t row = 0; row < size.rows; ++row) {
    const T* values = from.row<T>(row);
    along_row(to, row, size.columns, [=](std::int64_t j, std::int64_t at) {
      buffer[at] = combine(buffer[at], values[j & mask]);
    });
  }
}

/// One element at a time, in order, so places may repeat.
template <class T>
void scatter_as(const Strided& from, Fn combine, const Access& to, BlockSize size) {
  if (combine == Fn::Add && is_table(to) && !from.is_uniform()) {
    for (std::int64_t row = 0; row < size.rows; ++row) {
      add_to_table(reinterpret_cast<T*>(to.buffer) + to.position, to.index_size,
                   to.index->row<std::int64_t>(row), size.columns, from.row<T>(row));
    }
  } else if (combine == Fn::Add) {
    scatter_with<T>(from, to, size, [](T old, T value) { return old + value; });
  } else if (combine == Fn::Max) {
    scatter_with<T>(from, to, size,
                    [](T old, T value) { return old > value || std::isnan(old) ? old : value; });
  } else {
    scatter_with<T>(from, to, size, [](T, T value) { return value; });
  }
}

}  // namespace

std::int64_t Access::row_start(std::int64_t row) const {
  const std::int64_t start = position + row * row_stride;
  if (index == nullptr) return start;
  return start + clamped(*index->row<std::int64_t>(row), index_size) * index_stride;
}

// Integers are moved as the reals of their width.

void gather(const Access& from, std::int64_t element_bytes, const Strided& to, BlockSize size) {
  element_bytes == 4 ? gather_as<float>(from, to, size) : gather_as<double>(from, to, size);
}

void write_positions(const Access& of, const Strided& to, BlockSize size) {
  for (std::int64_t row = 0; row < size.rows; ++row) {
    auto* out = to.row<std::int64_t>(row);
    along_row(of, row, size.columns, [=](std::int64_t j, std::int64_t at) { out[j] = at; });
  }
}

void store_block(const Strided& value, Fn combine, const CombineKernels& kernels,
                 std::int64_t element_bytes, Access& to, BlockSize size) {
  // Non-zeros that all land on one element are an ordinary row to reduce.
  if (const Nonzeros* at = to.nonzeros;
      at != nullptr && to.column_stride == 0 &&
      (to.row_stride == 0 || at->rows[0] == at->rows[at->count - 1])) {
    to.position += at->rows[0] * to.row_stride;
    to.nonzeros = nullptr;
  }
  const bool is_total =
      to.row_stride == 0 && to.column_stride == 0 && to.index == nullptr && kernels.rows != nullptr;
  if (size.columns == 1 && to.nonzeros == nullptr && !is_total) to.column_stride = 1;
  const bool reduces = to.column_stride == 0 && kernels.rows != nullptr;
  if (!to.has_even_rows() || !(reduces || to.column_stride == 1)) {
    element_bytes == 4 ? scatter_as<float>(value, combine, to, size)
                       : scatter_as<double>(value, combine, to, size);
    return;
  }
  const Combine kernel = reduces ? kernels.rows : kernels.elements;
  if (to.index == nullptr) {
    kernel(value, {to.buffer + to.position * element_bytes, to.row_stride * element_bytes}, size);
    return;
  }
  for (std::int64_t row = 0; row < size.rows; ++row) {
    kernel({value.row<std::byte>(row), 0, value.column_mask},
           {to.buffer + to.row_start(row) * element_bytes}, {1, size.columns});
  }
}

}  // namespace ppl::cpu
