// One elementwise op over a block.
#include "cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernel_apply.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): it compiles this file again.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ppl::cpu::HWY_NAMESPACE {
namespace {

#include "cpu/lanes.inl"
// After the formulas.
#include "cpu/formula_types.inl"

template <class Formula, class T, std::size_t... K>
HWY_INLINE void over_vectors(const Operands& operands, BlockSize size, std::index_sequence<K...>) {
  const Strided out = operands.out;
  const std::array<Strided, sizeof...(K)> in{operands.in(K)...};
  for (std::int64_t row = 0; row < size.rows; ++row) {
    T* to = out.row<T>(row);
    const std::array<const T*, sizeof...(K)> from{in[K].template row<T>(row)...};
#pragma GCC unroll 2
    for (std::int64_t i = 0; i < size.columns; i += lanes<T>) {
      store(Formula::of(load(from[K] + (i & in[K].column_mask))...), to + i);
    }
  }
}

template <class Formula, class T>
void vector_kernel(const Operands& operands, BlockSize size) {
  over_vectors<Formula, T>(operands, size, std::make_index_sequence<Formula::operands>());
}

template <class T, std::size_t Count>
HWY_INLINE std::array<T, Count> chunk_at(const Strided& block, std::int64_t row,
                                         std::int64_t column) {
  std::array<T, Count> chunk;
  const T* from = block.row<T>(row) + (column & block.column_mask);
  watch_read(from);
  // Left to itself, g++ copies in halves of an AVX2 vector, and loading the whole then stalls.
  const hn::CappedTag<T, Count> tag;
  for (std::size_t k = 0; k < Count; k += hn::Lanes(tag))
    hn::StoreU(load_unwatched(tag, from + k), tag, &chunk[k]);
  return chunk;
}

template <class Formula, class Out, std::size_t Count, class... In>
HWY_INLINE void over_chunk(Out* to, const std::array<In, Count>&... in) {
  for (std::size_t k = 0; k < Count; ++k) to[k] = static_cast<Out>(Formula::of(in[k]...));
}

/// Integers and mixed widths go in chunks of a fixed length, which the compiler vectorises.
template <class Formula, class Out, class... In>
void chunk_kernel(const Operands& operands, BlockSize size) {
  constexpr std::int64_t count = vector_bytes / std::max({sizeof(Out), sizeof(In)...});
  const Strided out = operands.out;
  [&]<std::size_t... K>(std::index_sequence<K...>) HWY_ATTR {
    const std::array<Strided, sizeof...(K)> in{operands.in(K)...};
    for (std::int64_t row = 0; row < size.rows; ++row) {
      for (std::int64_t i = 0; i < size.columns; i += count) {
        over_chunk<Formula>(out.row<Out>(row) + i, chunk_at<In, count>(in[K], row, i)...);
      }
    }
  }(std::index_sequence_for<In...>());
}

/// Counts become indices. Only AVX-512 converts vectors to 64 bits, so what fits goes through 32.
template <class Out>
void truncation_kernel(const Operands& operands, BlockSize size) {
  const Tag<std::int32_t> narrow;
  const Strided out = operands.out;
  const Strided in = operands.in(0);
  for (std::int64_t row = 0; row < size.rows; ++row) {
    for (std::int64_t i = 0; i < size.columns; i += lanes<float>) {
      const float* from = in.row<float>(row) + (i & in.column_mask);
      Out* to = out.row<Out>(row) + i;
      const Lanes<float> x = load(from);
      if (any(!(magnitude(x) < Lanes<float>(0x1p31)))) [[unlikely]] {
        over_chunk<CastFormula<Out>>(to, chunk_at<float, lanes<float>>(in, row, i));
      } else {
        std::array<std::int32_t, lanes<float>> whole;
        hn::StoreU(hn::ConvertTo(narrow, x.raw), narrow, whole.data());
        for (std::int64_t k = 0; k < lanes<float>; ++k) to[k] = whole[k];
      }
    }
  }
}

struct BlockKernels {
  using Kernel = Apply;

  template <class Formula, class T>
  static Kernel real() {
    return vector_kernel<Formula, T>;
  }
  template <class Formula, class Out, class... In>
  static Kernel mixed() {
    if constexpr (std::same_as<Formula, CastFormula<Out>> && std::integral<Out> &&
                  (std::same_as<In, float> && ...)) {
      return truncation_kernel<Out>;
    } else {
      return chunk_kernel<Formula, Out, In...>;
    }
  }
  static Kernel draw(Fn fn, DType result) { return draw_kernel(fn, result); }
};

Apply pick_apply(Fn fn, DType result, DType operand) {
  if (is_iterative(fn)) return iterative_kernel(fn, result);
  return pick_kernel<BlockKernels>(fn, result, operand);
}

}  // namespace
}  // namespace ppl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ppl::cpu {

HWY_EXPORT(pick_apply);

Apply apply_kernel(Fn fn, DType result, DType operand) {
  return HWY_DYNAMIC_DISPATCH(pick_apply)(fn, result, operand);
}

}  // namespace ppl::cpu
#endif
