#include "inference/density/climb.hpp"

#include <cmath>

#include "inference/optimizers/lbfgs.hpp"

namespace ppl {

Climb climb(const DensityAt& at, const Vector& start, const Vector& scales) {
  constexpr int most_moves = 100;
  const Index size = start.size();
  DensityPoint point;
  const Lbfgs::Evaluate evaluate = [&](Lbfgs::Point& trial) {
    point = at(start + scales.cwiseProduct(Eigen::Map<Vector>(trial.x.data(), size)));
    trial.loss = -point.log_density;
    Eigen::Map<Vector>(trial.gradient.data(), size) = -scales.cwiseProduct(point.gradient);
  };
  Lbfgs lbfgs({.history = 12, .tolerance = 1e-4}, size, 1e-15);
  lbfgs.start(evaluate);
  bool has_stopped = false;
  for (int move = 0; move < most_moves && lbfgs.here().is_finite() && !has_stopped; ++move)
    has_stopped = !lbfgs.move(evaluate);
  evaluate(lbfgs.here());
  return {point, has_stopped && scales.cwiseProduct(point.gradient).norm() < 1e-2};
}

}  // namespace ppl
