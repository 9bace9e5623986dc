// What float32 does to data. Timestamps, say, differ only in digits that it does not have.
#pragma once

#include <optional>

#include "lang/variables/inputs.hpp"

namespace ppl::spec {

/// A constant in the given precision if that holds it exactly, and else in float64.
Tensor to_exact_tensor(const Numbers& numbers, DType precision);

/// Values that lie close together, far from zero.
struct Erased {
  double centre = 0;
  double spread = 0;
};

/// Whether variation is looked for along this axis: the longest, and the rows unless they are few.
bool shows_variation(const std::vector<std::int64_t>& shape, std::size_t axis);
/// The first line of values whose variation float32 would blur. NaN is a gap.
std::optional<Erased> erased_by_float32(const Numbers& numbers);
/// The same for a tensor that can be computed from the data alone.
std::optional<Erased> erased_by_float32(const Tensor& values);
/// Whether float32 would blur values within this range.
bool is_narrow(double low, double high);

}  // namespace ppl::spec
