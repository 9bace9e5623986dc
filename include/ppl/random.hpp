// Randomness as a function: a draw depends on a key, a stream and the element's place alone.
//
//   Noise noise = Noise::over({2, 3}, /*seed=*/1);
//   Tensor a = random_normal(noise), b = random_normal(noise.fork("b"));
#pragma once

#include <cstdint>
#include <string_view>

#include "ppl/tensor.hpp"

namespace ppl {

struct Noise {
  /// Noise for an array of this shape, its elements numbered in row-major order.
  static Noise over(const Shape& shape, std::uint64_t seed, DType dtype = DType::Float32);

  /// Independent noise for the same elements.
  Noise fork(std::string_view name) const;

  std::uint64_t key = 0;
  /// An integer that moves on between draws, such as the step or a loop's counter.
  Tensor stream = 0;
  /// Each element's place in the whole data, from 0. Draws have this shape.
  Tensor places;
  DType dtype = DType::Float32;
};

/// In the open interval (0, 1), on a grid of 2^-23 in either precision.
Tensor random_uniform(const Noise& noise);
/// Standard normal, within 5.8 of zero.
Tensor random_normal(const Noise& noise);
Tensor random_poisson(const Noise& noise, const Operand& rate);
Tensor random_binomial(const Noise& noise, const Operand& count, const Operand& probability);
/// The logarithm of a draw from Gamma(concentration, 1); the draw itself may be too small for any
/// float. Gradients reach `concentration`.
Tensor random_log_gamma(const Noise& noise, const Operand& concentration);

}  // namespace ppl
