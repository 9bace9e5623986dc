// Matrix products of one tile, with any strides.
#include "cpu/simd.hpp"

// Arrays of vectors stay in registers only if every loop over them is unrolled. They are plain
// arrays, since the constructor of a std::array is not built for the vectors' instruction set.
#define PPL_UNROLL _Pragma("GCC unroll 8")

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernel_product.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): it compiles this file again.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ppl::cpu::HWY_NAMESPACE {
namespace {

#include "cpu/lanes.inl"

constexpr int rows_loop = 0;
constexpr int columns_loop = 1;
constexpr int inner_loop = 2;

/// With 32 vector registers a patch of c is four vectors wide, and with 16 it is two.
constexpr int widest_patch = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 2 : 4;

template <class T>
struct Matrix {
  HWY_INLINE Matrix from(std::int64_t row, std::int64_t column) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
  HWY_INLINE T& operator()(std::int64_t row, std::int64_t column) const {
    return *from(row, column).data;
  }

  T* data;
  std::int64_t row_stride;
  std::int64_t column_stride;
};

template <class T>
struct Problem {
  Matrix<T> a, b, c;
  std::int64_t rows, columns, inner;
  bool accumulate;
};

/// Keeps Rows by Vectors of c in registers while it runs down the inner axis. The rows of b and c
/// are contiguous.
template <class T, int Rows, int Vectors>
HWY_INLINE void patch(const Problem<T>& p, std::int64_t first_row) {
  const Tag<T> tag;
  hn::Vec<Tag<T>> sums[Rows][Vectors];
  PPL_UNROLL for (auto& row : sums) { PPL_UNROLL for (auto& sum : row) sum = hn::Zero(tag); }
  Matrix<T> a = p.a.from(first_row, 0);
  const T* b = p.b.data;
  const std::int64_t b_stride = p.b.row_stride;
  for (std::int64_t k = p.inner; k > 0; --k, a = a.from(0, 1), b += b_stride) {
    hn::Vec<Tag<T>> right[Vectors];
    PPL_UNROLL for (int v = 0; v < Vectors; ++v) right[v] = load(b + v * lanes<T>).raw;
    PPL_UNROLL for (int i = 0; i < Rows; ++i) {
      const auto left = hn::Set(tag, a(i, 0));
      PPL_UNROLL for (int v = 0; v < Vectors; ++v) sums[i][v] =
          hn::MulAdd(left, right[v], sums[i][v]);
    }
  }
  const Matrix<T> c = p.c.from(first_row, 0);
  const bool accumulate = p.accumulate;
  const std::int64_t last_count = p.columns - (Vectors - 1) * lanes<T>;
  PPL_UNROLL for (int i = 0; i < Rows; ++i) {
    PPL_UNROLL for (int v = 0; v < Vectors; ++v) {
      T* to = &c(i, 0) + v * lanes<T>;
      const Lanes<T> sum = accumulate ? load(to) + Lanes<T>(sums[i][v]) : Lanes<T>(sums[i][v]);
      store_first(sum, v + 1 < Vectors ? lanes<T> : last_count, to);
    }
  }
}

template <class T, int Vectors>
HWY_NOINLINE void panel(const Problem<T>& p) {
  constexpr int most = Vectors == 1 ? 8 : 6;
  std::int64_t row = 0;
  // Two patches of four beat one of six and one of two.
  for (; p.rows - row >= most && (most == 8 || p.rows - row != 8); row += most)
    patch<T, most, Vectors>(p, row);
  for (; p.rows - row >= 4; row += 4) patch<T, 4, Vectors>(p, row);
  for (; p.rows - row >= 2; row += 2) patch<T, 2, Vectors>(p, row);
  if (row < p.rows) patch<T, 1, Vectors>(p, row);
}

template <class T>
HWY_INLINE Matrix<T> packed(const Problem<T>& p, std::int64_t width, T* room) {
  const Matrix<T> b = p.b;
  if (b.column_stride == 1) {
    for (std::int64_t k = 0; k < p.inner; ++k) {
      for (std::int64_t j = 0; j < p.columns; j += lanes<T>)
        store(load(&b(k, j)), room + k * width + j);
    }
    return {room, width, 1};
  }
  if (p.columns < width) std::fill_n(room, p.inner * width, T{0});
  for (std::int64_t j = 0; j < p.columns; ++j) {
#pragma GCC unroll 4
    for (std::int64_t k = 0; k < p.inner; ++k) room[k * width + j] = b(k, j);
  }
  return {room, width, 1};
}

/// Takes b a panel at a time, small enough to stay in L1 while all rows of a pass over it.
template <class T>
void by_panels(const Problem<T>& whole, T* room) {
  for (std::int64_t j = 0; j < whole.columns;) {
    const std::int64_t left = (whole.columns - j + lanes<T> - 1) / lanes<T>;
    const std::int64_t vectors =
        left >= widest_patch ? widest_patch : std::min<std::int64_t>(left, 2);
    const std::int64_t width = vectors * lanes<T>;
    const std::int64_t depth =
        std::min<std::int64_t>(product_workspace_bytes / sizeof(T) / width, 256);
    std::int64_t k = 0;
    do {
      Problem<T> p{whole.a.from(0, k),
                   whole.b.from(k, j),
                   whole.c.from(0, j),
                   whole.rows,
                   std::min(width, whole.columns - j),
                   std::min(depth, whole.inner - k),
                   whole.accumulate || k > 0};
      if (p.b.column_stride != 1 || p.rows > 16) p.b = packed(p, width, room);
      if (vectors == widest_patch) {
        panel<T, widest_patch>(p);
      } else if (vectors == 2) {
        panel<T, 2>(p);
      } else {
        panel<T, 1>(p);
      }
      k += depth;
    } while (k < whole.inner);
    j += width;
  }
}

/// Rows by Columns dot products at once, where a and b both run along the inner axis.
template <class T, int Rows, int Columns>
HWY_INLINE void dots(const Problem<T>& p, std::int64_t row, std::int64_t column) {
  const Tag<T> tag;
  hn::Vec<Tag<T>> sums[Rows][Columns];
  PPL_UNROLL for (auto& of_row : sums) { PPL_UNROLL for (auto& sum : of_row) sum = hn::Zero(tag); }
  const Matrix<T> a = p.a.from(row, 0);
  const Matrix<T> b = p.b.from(0, column);
  const auto add = [&](std::int64_t k, const auto& fetch) HWY_ATTR {
    hn::Vec<Tag<T>> right[Columns];
    PPL_UNROLL for (int j = 0; j < Columns; ++j) right[j] = fetch(&b(0, j) + k);
    PPL_UNROLL for (int i = 0; i < Rows; ++i) {
      const auto left = fetch(&a(i, 0) + k);
      PPL_UNROLL for (int j = 0; j < Columns; ++j) sums[i][j] =
          hn::MulAdd(left, right[j], sums[i][j]);
    }
  };
  std::int64_t k = 0;
  for (; k + lanes<T> <= p.inner; k += lanes<T>) {
    add(k, [&](const T* from) HWY_ATTR { return load(from).raw; });
  }
  if (k < p.inner) {
    const auto inside = hn::FirstN(tag, p.inner - k);
    add(k, [&](const T* from) HWY_ATTR { return hn::IfThenElseZero(inside, load(from).raw); });
  }
  PPL_UNROLL for (int i = 0; i < Rows; ++i) {
    PPL_UNROLL for (int j = 0; j < Columns; ++j) {
      T& out = p.c(row + i, column + j);
      out = (p.accumulate ? out : T{0}) + sum_of(Lanes<T>(sums[i][j]));
    }
  }
}

template <class T, int Rows>
HWY_NOINLINE void dots_of_rows(const Problem<T>& p, std::int64_t row) {
  std::int64_t j = 0;
  for (; j + widest_patch <= p.columns; j += widest_patch) dots<T, Rows, widest_patch>(p, row, j);
  for (; j < p.columns; ++j) dots<T, Rows, 1>(p, row, j);
}

template <class T>
void by_dots(const Problem<T>& p) {
  std::int64_t row = 0;
  for (; row + 4 <= p.rows; row += 4) dots_of_rows<T, 4>(p, row);
  for (; row + 2 <= p.rows; row += 2) dots_of_rows<T, 2>(p, row);
  if (row < p.rows) dots_of_rows<T, 1>(p, row);
}

template <class T>
Matrix<T> matrix(const Factor& factor, int row_loop, int column_loop) {
  return {reinterpret_cast<T*>(factor.data), factor.strides[row_loop], factor.strides[column_loop]};
}

template <class T>
void dense(const ProductCall& call) {
  const Problem<T> p{matrix<T>(call.a, rows_loop, inner_loop),
                     matrix<T>(call.b, inner_loop, columns_loop),
                     matrix<T>(call.c, rows_loop, columns_loop),
                     call.sizes[rows_loop],
                     call.sizes[columns_loop],
                     call.sizes[inner_loop],
                     call.accumulate};
  // Panels would have to transpose b, at a cost for each of its elements. Dots end with a sum
  // across lanes, at some four times that cost for each element of c.
  const bool can_dot = p.a.column_stride == 1 && p.b.row_stride == 1;
  if (can_dot && 4 * p.rows < p.inner) {
    by_dots(p);
  } else {
    by_panels(p, reinterpret_cast<T*>(call.workspace));
  }
}

/// c[i] += a[i] b[i] along one loop, where a stride of 0 repeats a factor or sums into c.
template <class T>
HWY_INLINE void along(std::array<T*, 3> at, std::array<std::int64_t, 3> strides,
                      std::int64_t size) {
  const auto [a, b, c] = at;
  std::int64_t i = 0;
  if (strides[0] == 1 && strides[1] == 1) {
    Lanes<T> sum(0);
    for (; i + lanes<T> <= size; i += lanes<T>) sum = fused(load(a + i), load(b + i), sum);
    *c += sum_of(sum);
  } else if (strides[2] == 1 && strides[0] + strides[1] == 1) {
    const Lanes<T> factor(strides[0] == 0 ? *a : *b);
    const T* row = strides[0] == 0 ? b : a;
    for (; i < size; i += lanes<T>)
      store_first(fused(factor, load(row + i), load(c + i)), size - i, c + i);
  }
  for (; i < size; ++i) c[i * strides[2]] += a[i * strides[0]] * b[i * strides[1]];
}

template <class T>
void sparse(const ProductCall& call, const Nonzeros& nonzeros, int row_loop, int column_loop) {
  const int free = rows_loop + columns_loop + inner_loop - row_loop - column_loop;
  const Matrix<T> a = matrix<T>(call.a, row_loop, column_loop);
  const Matrix<T> b = matrix<T>(call.b, row_loop, column_loop);
  const Matrix<T> c = matrix<T>(call.c, row_loop, column_loop);
  for (std::int64_t n = 0; n < nonzeros.count; ++n) {
    const std::int64_t i = nonzeros.rows[n];
    const std::int64_t j = nonzeros.columns[n];
    along<T>({&a(i, j), &b(i, j), &c(i, j)},
             {call.a.strides[free], call.b.strides[free], call.c.strides[free]}, call.sizes[free]);
  }
}

ProductKernels pick_product(DType dtype) {
  if (dtype == DType::Float32) return {dense<float>, sparse<float>};
  return {dense<double>, sparse<double>};
}

}  // namespace
}  // namespace ppl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ppl::cpu {

HWY_EXPORT(pick_product);

ProductKernels product_kernels(DType dtype) { return HWY_DYNAMIC_DISPATCH(pick_product)(dtype); }

}  // namespace ppl::cpu
#endif
