#include "lang/variables/rounding.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "ppl/eval.hpp"

namespace ppl::spec {
namespace {

bool is_rounded(double x) { return std::isfinite(x) && static_cast<float>(x) != x; }

std::optional<Erased> erased_in(std::vector<double> line) {
  if (std::ranges::none_of(line, is_rounded)) return std::nullopt;
  const auto [least, most] = std::ranges::minmax(line);
  if (std::max(-least, most) > std::numeric_limits<float>::max())
    return Erased{least / 2 + most / 2, most / 2 - least / 2};
  // The middle of the values decides, since a code such as 0 for "never" would widen their range.
  const auto tenth = [&](std::size_t tenths) {
    const auto place = line.begin() + static_cast<std::ptrdiff_t>(line.size() * tenths / 10);
    std::ranges::nth_element(line, place);
    return *place;
  };
  double low = tenth(1);
  double high = tenth(9);
  if (low == high) std::tie(low, high) = std::pair(least, most);
  if (low == high || !is_narrow(low, high)) return std::nullopt;
  return Erased{(low + high) / 2, (high - low) / 2};
}

}  // namespace

Tensor to_exact_tensor(const Numbers& numbers, DType precision) {
  return to_tensor(numbers,
                   std::ranges::any_of(numbers.values, is_rounded) ? DType::Float64 : precision);
}

// Such a range holds fewer than some thousands of float32's numbers.
bool is_narrow(double low, double high) { return high - low <= 3e-4 * std::max(-low, high); }

bool shows_variation(const std::vector<std::int64_t>& shape, std::size_t axis) {
  constexpr std::int64_t enough_rows = 8;
  return shape[axis] == std::ranges::max(shape) || (axis == 0 && shape[0] >= enough_rows);
}

std::optional<Erased> erased_by_float32(const Numbers& numbers) {
  std::int64_t stride = std::ssize(numbers.values);
  for (std::size_t axis = 0; axis < numbers.shape.size(); ++axis) {
    const std::int64_t length = numbers.shape[axis];
    stride /= std::max<std::int64_t>(length, 1);
    if (!shows_variation(numbers.shape, axis)) continue;
    for (std::int64_t number = 0; number * length < std::ssize(numbers.values); ++number) {
      const std::int64_t first = number / stride * stride * length + number % stride;
      std::vector<double> line(length);
      for (std::int64_t i = 0; i < length; ++i) line[i] = numbers.values[first + i * stride];
      std::erase_if(line, [](double x) { return !std::isfinite(x); });
      if (const std::optional<Erased> erased = erased_in(std::move(line))) return erased;
    }
  }
  return std::nullopt;
}

std::optional<Erased> erased_by_float32(const Tensor& values) {
  if (!values.defined() || values.dtype() != DType::Float64) return std::nullopt;
  Numbers numbers{.values = to_vector(computed(values))};
  for (int axis = 0; axis < values.rank(); ++axis) numbers.shape.push_back(values.size(axis));
  return erased_by_float32(numbers);
}

}  // namespace ppl::spec
