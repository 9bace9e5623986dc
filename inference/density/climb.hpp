// Climbing a log density by L-BFGS.
#pragma once

#include <functional>

#include "inference/density/matrices.hpp"

namespace ppl {

struct DensityPoint {
  Vector position;
  Vector gradient{};
  double log_density = 0;
};

using DensityAt = std::function<DensityPoint(Vector position)>;

struct Climb {
  DensityPoint point;
  bool is_at_maximum = false;
};

/// Maximises the log density, in units of `scales`. A coordinate whose scale is 0 is held.
Climb climb(const DensityAt& at, const Vector& start, const Vector& scales);

}  // namespace ppl
