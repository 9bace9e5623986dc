// Stores, reductions and broadcasts of a block.
#include "cpu/access.hpp"
#include "cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernel_combine.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): it compiles this file again.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ppl::cpu::HWY_NAMESPACE {
namespace {

#include "cpu/lanes.inl"

template <Fn F, class V>
HWY_INLINE V combined(V old, V value) {
  if constexpr (F == Fn::Add) return old + value;
  if constexpr (F == Fn::Max) return larger(old, value);
  return value;
}

template <class T>
HWY_INLINE Lanes<T> vector_at(const Strided& block, std::int64_t row, std::int64_t column) {
  return load(block.row<T>(row) + (column & block.column_mask));
}

/// All rows into one, which stays in registers meanwhile. `term` gives a vector of a row.
template <Fn F, class T>
HWY_INLINE void combine_down(const auto& term, T* out, BlockSize size) {
  for (std::int64_t i = 0; i < size.columns; i += lanes<T>) {
    Lanes<T> total = load(out + i);
    for (std::int64_t row = 0; row < size.rows; ++row) total = combined<F>(total, term(row, i));
    store_first(total, size.columns - i, out + i);
  }
}

template <Fn F, class T>
void combine_elements(const Strided& source, const Strided& target, BlockSize size) {
  const Strided from = source;
  const Strided to = target;
  const auto term = [from](std::int64_t row, std::int64_t i)
                        HWY_ATTR { return vector_at<T>(from, row, i); };
  if (to.row_bytes == 0 && size.rows > 1) return combine_down<F>(term, to.row<T>(0), size);
  for (std::int64_t row = 0; row < size.rows; ++row) {
    T* out = to.row<T>(row);
    std::int64_t i = 0;
    for (; i + lanes<T> <= size.columns; i += lanes<T>)
      store(combined<F>(load(out + i), term(row, i)), out + i);
    if (i < size.columns)
      store_first(combined<F>(load(out + i), term(row, i)), size.columns - i, out + i);
  }
}

template <Fn F, class T>
HWY_INLINE T across_lanes(Lanes<T> x) {
  if constexpr (F == Fn::Add) return sum_of(x);
  if (any(is_nan(x))) return std::numeric_limits<T>::quiet_NaN();
  // Highway's portable maximum starts from the lowest finite number.
  if (!any(-infinity<Lanes<T>>() < x)) return -std::numeric_limits<T>::infinity();
  return hn::GetLane(hn::MaxOfLanes(Tag<T>(), x.raw));
}

template <Fn F, class T>
HWY_INLINE void combine_along(const auto& term, Strided to, BlockSize size) {
  const Lanes<T> neutral = F == Fn::Add ? Lanes<T>(0) : -infinity<Lanes<T>>();
  const std::int64_t whole = size.columns / lanes<T> * lanes<T>;
  const Mask<T> inside = first_lanes<T>(size.columns - whole);
  // Two chains hide the latency of each.
  Lanes<T> even = neutral;
  Lanes<T> odd = neutral;
  for (std::int64_t row = 0; row < size.rows; ++row) {
    std::int64_t i = 0;
    for (; i + 2 * lanes<T> <= size.columns; i += 2 * lanes<T>) {
      even = combined<F>(even, term(row, i));
      odd = combined<F>(odd, term(row, i + lanes<T>));
    }
    if (i < whole) even = combined<F>(even, term(row, i));
    if (whole < size.columns) odd = combined<F>(odd, select(inside, term(row, whole), neutral));
    if (to.row_bytes == 0 && row + 1 < size.rows) continue;
    T& out = *to.row<T>(row);
    out = combined<F>(out, across_lanes<F>(combined<F>(even, odd)));
    even = odd = neutral;
  }
}

template <Fn F, class T>
void combine_rows(const Strided& source, const Strided& target, BlockSize size) {
  const auto term = [from = source](std::int64_t row, std::int64_t i)
                        HWY_ATTR { return vector_at<T>(from, row, i); };
  combine_along<F, T>(term, target, size);
}

template <class T>
void add_products(const Strided& left, const Strided& right, const Strided& to, BlockSize size,
                  bool along_rows) {
  const auto term = [a = left, b = right](std::int64_t row, std::int64_t i)
                        HWY_ATTR { return vector_at<T>(a, row, i) * vector_at<T>(b, row, i); };
  along_rows ? combine_along<Fn::Add, T>(term, to, size)
             : combine_down<Fn::Add>(term, to.row<T>(0), size);
}

template <class T>
CombineKernels combine_on(Fn combine) {
  if (combine == Fn::Add)
    return {combine_elements<Fn::Add, T>, combine_rows<Fn::Add, T>, add_products<T>};
  if (combine == Fn::Max) return {combine_elements<Fn::Max, T>, combine_rows<Fn::Max, T>};
  return {combine_elements<Fn::Copy, T>, nullptr};
}

/// Only reals are reduced, and a copy needs no more than the width.
CombineKernels pick_combine(Fn combine, DType dtype) {
  const bool wide = dtype == DType::Int64 || dtype == DType::Float64;
  return wide ? combine_on<double>(combine) : combine_on<float>(combine);
}

template <class T>
HWY_INLINE void spread_as(const Access& from, Strided to, std::int64_t rows) {
  const auto* first = reinterpret_cast<const T*>(from.buffer) + from.position;
  const std::int64_t stride = from.row_stride;
  for (std::int64_t row = 0; row < rows; ++row) {
    const Lanes<T> value = hn::Set(Tag<T>(), first[row * stride]);
    for (std::size_t i = 0; i < vector_bytes / sizeof(T); i += lanes<T>)
      store(value, to.row<T>(row) + i);
  }
}

void spread(const Access& from, std::int64_t element_bytes, const Strided& to, std::int64_t rows) {
  element_bytes == 4 ? spread_as<float>(from, to, rows) : spread_as<double>(from, to, rows);
}

Spread pick_spread() { return spread; }

}  // namespace
}  // namespace ppl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ppl::cpu {

HWY_EXPORT(pick_combine);
HWY_EXPORT(pick_spread);

Spread spread_kernel() { return HWY_DYNAMIC_DISPATCH(pick_spread)(); }

CombineKernels combine_kernels(Fn combine, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(pick_combine)(combine, dtype);
}

}  // namespace ppl::cpu
#endif
