#include "inference/mcmc/climb.hpp"

#include <cmath>

#include "inference/optimizers/lbfgs.hpp"

namespace ppl::mcmc {

Spread::Spread(ChainDensity& density, Matrix draws) {
  for (auto draw : draws.colwise()) draw = density.to_sampler(draw);
  centre = draws.rowwise().mean();
  scales = standard_deviations(draws);
}

Climb climb(ChainDensity& density, const Vector& start, const Vector& scales) {
  constexpr int most_moves = 100;
  const Index size = density.size();
  Point point;
  const Lbfgs::Evaluate evaluate = [&](Lbfgs::Point& trial) {
    point = density.at(start + scales.cwiseProduct(Eigen::Map<Vector>(trial.x.data(), size)));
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

}  // namespace ppl::mcmc
