// The elements of a log likelihood that have an outcome. A missing one would count as a perfect
// fit, so it is left out.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "ppl/posterior.hpp"
#include "results/outputs.hpp"

namespace ppl {

class ScoredElements {
 public:
  using Receive = std::function<void(std::int64_t first, std::span<const double> values)>;

  ScoredElements(const Posterior& posterior, const Output& output);

  bool has_gaps() const { return !places_.empty(); }
  /// With gaps there is just one, which is named after all the plates if there are several.
  const std::vector<Dimension>& dimensions() const { return dimensions_; }
  /// Passes on what a block of the whole array has of them, in runs along that one dimension.
  void for_each_run(const Draw& block, const Receive& receive) const;

 private:
  std::vector<Dimension> dimensions_;
  std::vector<std::int64_t> shape_;
  /// Of each element of the whole array, or -1.
  std::vector<std::int64_t> places_;
};

}  // namespace ppl
