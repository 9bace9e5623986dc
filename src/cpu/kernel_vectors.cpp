// The routines of cpu/vectors.hpp.
#include "cpu/simd.hpp"
#include "cpu/vectors.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernel_vectors.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): it compiles this file again.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ppl::cpu::HWY_NAMESPACE {
namespace {

#include "cpu/lanes.inl"

constexpr std::int64_t width = lanes<double>;

/// The products of one vector with each of `others`. `whole` gives its lanes from an element on,
/// and `single` one element.
template <std::size_t N>
HWY_INLINE std::array<double, N> dots_with(const auto& whole, const auto& single,
                                           std::array<const double*, N> others, std::int64_t size) {
  hn::Vec<Tag<double>> sums[N];
  for (auto& sum : sums) sum = hn::Zero(Tag<double>());
  std::int64_t i = 0;
  for (; i + width <= size; i += width) {
    const Lanes<double> x = whole(i);
#pragma GCC unroll 4
    for (std::size_t k = 0; k < N; ++k)
      sums[k] = hn::MulAdd(x.raw, load(others[k] + i).raw, sums[k]);
  }
  std::array<double, N> totals{};
#pragma GCC unroll 4
  for (std::size_t k = 0; k < N; ++k) {
    for (std::int64_t j = i; j < size; ++j) totals[k] += single(j) * others[k][j];
    totals[k] += sum_of(Lanes<double>(sums[k]));
  }
  return totals;
}

template <std::size_t N>
HWY_INLINE std::array<double, N> dots(const double* x, std::array<const double*, N> others,
                                      std::int64_t size) {
  return dots_with([x](std::int64_t i) HWY_ATTR { return load(x + i); },
                   [x](std::int64_t i) { return x[i]; }, others, size);
}

template <std::size_t N>
HWY_INLINE void add_multiples(double* out, const double* x, std::array<double, N> factors,
                              std::array<const double*, N> others, std::int64_t size) {
  std::int64_t i = 0;
  for (; i + width <= size; i += width) {
    Lanes<double> sum = load(x + i);
#pragma GCC unroll 4
    for (std::size_t k = 0; k < N; ++k)
      sum = fused(Lanes<double>(factors[k]), load(others[k] + i), sum);
    store(sum, out + i);
  }
  for (; i < size; ++i) {
    double sum = x[i];
    for (std::size_t k = 0; k < N; ++k) sum += factors[k] * others[k][i];
    out[i] = sum;
  }
}

double dot(const double* x, const double* y, std::int64_t size) { return dots<1>(x, {y}, size)[0]; }

void add_scaled(double* out, const double* x, double factor, const double* y, std::int64_t size) {
  add_multiples<1>(out, x, {factor}, {y}, size);
}

std::array<double, 2> span_dots(const double* from, const double* to,
                                std::array<const double*, 2> others, std::int64_t size) {
  return dots_with([=](std::int64_t i) HWY_ATTR { return load(to + i) - load(from + i); },
                   [=](std::int64_t i) { return to[i] - from[i]; }, others, size);
}

template <std::size_t N>
HWY_INLINE void stretch_along(double* x, const double* first, const double* factors,
                              std::int64_t size) {
  std::array<const double*, N> directions{};
  for (std::size_t k = 0; k < N; ++k) directions[k] = first + k * size;
  std::array<double, N> parts = dots(x, directions, size);
  for (std::size_t k = 0; k < N; ++k) parts[k] *= factors[k] - 1;
  add_multiples(x, x, parts, directions, size);
}

/// The directions are orthogonal, so each may see what the others have added.
void stretch(double* x, const double* directions, const double* factors, std::int64_t count,
             std::int64_t size) {
  std::int64_t i = 0;
  for (; i + 4 <= count; i += 4) stretch_along<4>(x, directions + i * size, factors + i, size);
  for (; i < count; ++i) stretch_along<1>(x, directions + i * size, factors + i, size);
}

VectorKernels pick_vectors() { return {dot, add_scaled, span_dots, stretch}; }

}  // namespace
}  // namespace ppl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ppl::cpu {

HWY_EXPORT(pick_vectors);

VectorKernels vector_kernels() { return HWY_DYNAMIC_DISPATCH(pick_vectors)(); }

}  // namespace ppl::cpu
#endif
