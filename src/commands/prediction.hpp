// A fit carried over to the rows that it saw, or to new ones.
#pragma once

#include <optional>

#include "commands/fitted.hpp"
#include "lang/inputs/new_rows.hpp"
#include "ppl/monitor.hpp"
#include "results/outputs.hpp"

namespace ppl::spec {

struct PredictRequest {
  Changes changes{};
  NewLevels new_levels = NewLevels::Refuse;
  /// Whether it is an error that there are no outcomes to score.
  bool log_likelihood = false;
};

struct Prediction {
  /// Of each chain: as many as suit all its variables together.
  int draws();

  SVI svi;
  Spec spec;
  /// The plates that have new rows or levels.
  Names new_plates{};
  /// New draws of the observations, their data, and the sites that score those.
  Outputs predicted{};
  Outputs observed{};
  Outputs scored{};
  /// The latents of new data, and then those that are as they were fitted.
  Outputs new_latents{};
  Outputs shared_latents{};
};

/// Nothing if it was interrupted.
std::optional<Prediction> predict(const FittedSpec& fitted, const PredictRequest& request,
                                  Monitor& monitor);

}  // namespace ppl::spec
