// A fit that chooses its own method and rate, stops by itself, and says how far to trust it.
//
//   SVI svi(model, MeanField{});
//   Verdict verdict = svi.run();
//   if (!verdict.converged()) std::cerr << verdict.reason;
//   for (const auto& [site, element, factor] : svi.diagnose().understated) ...
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ppl/optimizers.hpp"
#include "ppl/verdict.hpp"

namespace ppl {

/// A small model under an automatic guide is solved by deterministic ADVI: on fixed draws, in
/// float64. A large one takes block Newton steps if its curvature is sparse. Any other takes
/// stochastic steps, whose rate rises and falls with the nats that they gain.
struct Automatic {
  /// Takes stochastic steps whatever the model.
  bool stochastic = false;
  /// The length of the first stochastic steps, in the guide's standard deviations.
  double first_rate = 0.3;
  /// Takes steps of plain Adam at this rate. Only the stopping is then automatic.
  std::optional<double> fixed_rate{};
  /// If false, a large model takes stochastic steps even where block Newton steps would serve.
  bool newton = true;
};

using Fitting = std::variant<Automatic, Optimizer>;

/// How well the guide stands in for the posterior. Each check is made only where the model is small
/// enough for it to be affordable and to mean something.
struct Diagnostics {
  /// The element of a latent whose standard deviation the guide understates most.
  struct Understatement {
    std::string site;
    /// The element's index in row-major order, on the unconstrained scale.
    std::int64_t element = 0;
    /// The standard deviation by linear response, over the guide's.
    double factor = 1;
  };

  /// The element of a latent that importance sampling corrects most.
  struct Correction {
    std::string site;
    std::int64_t element = 0;
    /// The posterior's mean less the guide's, in the posterior's standard deviations.
    double shift = 0;
    /// The posterior's standard deviation, over the guide's.
    double factor = 1;

    /// 1 for a mean that is 0.2 standard deviations off, or a standard deviation that is 15% off.
    double severity() const {
      return std::max(std::abs(shift) / 0.2, std::abs(1 / factor - 1) / 0.15);
    }
  };

  /// Pareto k-hat, the shape of the importance ratios' tail. Past 0.7 the guide misses part of the
  /// posterior, and `corrections` tells how much if it can.
  std::optional<double> pareto_k{};
  /// One entry for each latent, the worst first. Empty if the check was not made, or if the
  /// weights are too uneven to tell.
  std::vector<Correction> corrections{};
  /// One entry for each latent, the worst first. Empty if the check was not made.
  std::vector<Understatement> understated{};
  /// A latent along which the density does not fall off, because of a flat prior. The posterior is
  /// then improper, and no other check is made. This one is made at any size.
  std::optional<std::string> improper{};
};

}  // namespace ppl
