// Holds an estimator's mean, over many draws, to an objective that is known exactly.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>

#include "tests/inference/exact.hpp"

namespace ppl::test::exact {

/// A guide under test has two parameters.
using Objective = std::function<double(double a, double b)>;
inline constexpr double start_a = 0.3;
inline constexpr double start_b = -0.2;
inline Tensor a() { return param("a", start_a); }
inline Tensor b() { return param("b", start_b); }

/// The mean must be within four standard errors, and those small enough for that to mean something.
inline void check_mean(const Numbers& draws, double expected) {
  const double error =
      std::sqrt(std::abs(covariance(draws, draws)) / static_cast<double>(draws.size()));
  INFO("found ", average(draws), " +/- ", error, ", expected ", expected);
  CHECK(std::abs(average(draws) - expected) < 4 * error + 1e-6);
  CHECK(error < 0.04 * std::max(1.0, std::abs(expected)));
}

/// Returns the variance of the gradient for `a`.
inline double check_unbiased(const Model& model, const Guide& guide, const Elbo& elbo,
                             const Objective& objective) {
  const Optimizer standing_still(SGD{}, [](std::int64_t) { return 0.0; });
  SVI svi(model, guide, standing_still, in_float64({.threads = 1, .elbo = elbo}));
  Numbers estimates, along_a, along_b;
  for (int draw = 0; draw < 12'000; ++draw) {
    svi.step();
    const LossAndGradients next = svi.gradients();
    estimates.push_back(-next.loss);
    along_a.push_back(-item(next.gradients.at("a")));
    along_b.push_back(-item(next.gradients.at("b")));
  }
  constexpr double h = 1e-4;
  check_mean(estimates, objective(start_a, start_b));
  check_mean(along_a,
             (objective(start_a + h, start_b) - objective(start_a - h, start_b)) / (2 * h));
  check_mean(along_b,
             (objective(start_a, start_b + h) - objective(start_a, start_b - h)) / (2 * h));
  return covariance(along_a, along_a);
}

}  // namespace ppl::test::exact
