// Arithmetic on the host's own vectors of doubles, with this CPU's widest instructions. Eigen is
// built for the oldest processors, and these loops are much of a sampler's step.
#pragma once

#include <array>
#include <cstdint>

namespace ppl::cpu {

/// Each vector has `size` elements, and nothing past them is touched.
struct VectorKernels {
  double (*dot)(const double* x, const double* y, std::int64_t size);
  /// Writes `x` + `factor` `y`. `out` may be `x`.
  void (*add_scaled)(double* out, const double* x, double factor, const double* y,
                     std::int64_t size);
  /// The products of `to` - `from` with each of the two `others`.
  std::array<double, 2> (*span_dots)(const double* from, const double* to,
                                     std::array<const double*, 2> others, std::int64_t size);
  /// Multiplies the part of `x` along each of `count` orthonormal directions, which follow one
  /// another in memory, by its factor.
  void (*stretch)(double* x, const double* directions, const double* factors, std::int64_t count,
                  std::int64_t size);
};
VectorKernels vector_kernels();

}  // namespace ppl::cpu
