// What it takes to run a program that was traced from a model: its machine, and its inputs.
#pragma once

#include <functional>

#include "effects/minibatches.hpp"
#include "runtime/arguments.hpp"

namespace ppl {

struct Workbench {
  /// `draw` picks the random numbers. Steps use those from 0 up.
  void fill(const Job& job, const Inputs& inputs, std::int64_t draw) const {
    minibatches.fill(job, inputs);
    if (feeds != nullptr) feeds->fill(job, inputs);
    if (stream.defined()) inputs.set(stream, draw);
  }

  Machine& machine;
  Minibatches& minibatches;
  const Arguments* feeds = nullptr;
  Tensor stream{};
};

inline std::int64_t minibatch_count(const Minibatches& minibatches) {
  std::int64_t count = 1;
  for (const SubsampledPlate& plate : minibatches.plates()) count *= plate.steps_per_epoch();
  return count;
}

/// Selects every combination of this rank's minibatches in turn. Each gives an estimate that is
/// scaled up to all rows, so it counts by `share`.
inline void for_each_minibatch(Minibatches& minibatches,
                               const std::function<void(double share)>& visit) {
  std::int64_t count = 1;
  for (const SubsampledPlate& plate : minibatches.plates()) count *= plate.own_batches();
  for (std::int64_t number = 0; number < count; ++number) {
    double share = 1;
    std::int64_t rest = number;
    for (SubsampledPlate& plate : minibatches.plates()) {
      plate.select_own(rest % plate.own_batches());
      rest /= plate.own_batches();
      share *= static_cast<double>(plate.selected.size()) / static_cast<double>(plate.size);
    }
    visit(share);
  }
}

}  // namespace ppl
