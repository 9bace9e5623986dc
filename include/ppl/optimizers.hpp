// How gradients become updates.
//
//   SVI svi(model, MAP{}, Adam{.learning_rate = 0.05});
#pragma once

#include <optional>

namespace ppl {

/// Kingma and Ba's Adam. Each row of a parameter over a subsampled plate has its own step count,
/// and changes only in the steps that visit it.
struct Adam {
  double learning_rate = 0.01;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
};

/// Bounds on the gradients, before the optimiser sees them: first on each element's magnitude, and
/// then on the norm of them all.
struct Clipping {
  std::optional<double> value{};
  std::optional<double> norm{};
};

}  // namespace ppl
