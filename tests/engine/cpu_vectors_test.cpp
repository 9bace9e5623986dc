// The host's vector routines, against sums in extended precision.
#include <doctest/doctest.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "cpu/vectors.hpp"
#include "tests/engine/harness.hpp"

namespace ppl::test {
namespace {

Array wave(std::int64_t size, double frequency) {
  Array values(size);
  for (std::int64_t i = 0; i < size; ++i) values[i] = std::sin(frequency * double(i + 1));
  return values;
}

double exact_dot(const Array& x, const Array& y) {
  return static_cast<double>(std::inner_product(x.begin(), x.end(), y.begin(), 0.0L));
}

TEST_CASE("vector routines cover every length, and nothing past it") {
  for_each_instruction_set([] {
    const cpu::VectorKernels kernels = cpu::vector_kernels();
    for (const std::int64_t size : {0, 1, 3, 8, 13, 100}) {
      const Array x = wave(size, 1);
      const Array y = wave(size, 0.7);
      const Array z = wave(size, 2.3);
      check_close({kernels.dot(x.data(), y.data(), size)}, {exact_dot(x, y)}, 1e-13, 1);
      const auto [with_z, with_x] =
          kernels.span_dots(x.data(), y.data(), {z.data(), x.data()}, size);
      check_close({with_z, with_x},
                  {exact_dot(y, z) - exact_dot(x, z), exact_dot(y, x) - exact_dot(x, x)}, 1e-13, 1);

      Array got(size + 1, 7);
      Array expected = got;
      kernels.add_scaled(got.data(), x.data(), 3, y.data(), size);
      for (std::int64_t i = 0; i < size; ++i) expected[i] = x[i] + 3 * y[i];
      check_close(got, expected, 1e-15);
    }
  });
}

TEST_CASE("stretching multiplies the part along each direction, and keeps the rest") {
  constexpr std::int64_t size = 21;
  // The basis of the discrete sine transform is orthonormal.
  const auto direction = [](int number) {
    Array values = wave(size, std::numbers::pi * (number + 1) / (size + 1));
    for (double& value : values) value *= std::sqrt(2.0 / (size + 1));
    return values;
  };
  const Array factors{2, 0.5, 10, 1, 0.01, 3};
  Array directions;
  for (int k = 0; k < std::ssize(factors); ++k)
    std::ranges::copy(direction(k), std::back_inserter(directions));
  const Array before = wave(size, 0.9);
  for_each_instruction_set([&] {
    Array x = before;
    cpu::vector_kernels().stretch(x.data(), directions.data(), factors.data(), std::ssize(factors),
                                  size);
    for (int k = 0; k < size; ++k) {
      const double factor = k < std::ssize(factors) ? factors[k] : 1;
      check_close({exact_dot(x, direction(k))}, {factor * exact_dot(before, direction(k))}, 1e-13,
                  1);
    }
  });
}

}  // namespace
}  // namespace ppl::test
