// What the layers share: their weights' starting values, and their checks.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "ppl/random.hpp"
#include "ppl/tensor.hpp"

namespace ppl::nn {

/// It follows the seed and the name alone.
Noise starting_noise(const std::string& name, const Shape& shape);

/// A param that starts uniform within 1 / sqrt(fan_in) of zero, by the fit's seed and its name.
Tensor uniform_weight(const std::string& name, const Shape& shape, std::int64_t fan_in);
/// One that starts standard normal.
Tensor normal_weight(const std::string& name, const Shape& shape);

/// For messages that start `Linear "name": `.
struct Layer {
  [[noreturn]] void fail(const std::string& message) const;
  void check_sizes(std::initializer_list<std::int64_t> sizes) const;
  /// That `x` has at least `rank` axes, and so many channels.
  void check_input(const Tensor& x, std::int64_t channels, int rank = 1) const;

  std::string_view kind;
  const std::string& name;
};

}  // namespace ppl::nn
