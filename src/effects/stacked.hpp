// The distribution of a site in a scan's body, as seen from outside: each step's own, given the
// values that the earlier steps had.
#pragma once

#include <memory>

#include "graph/scan.hpp"
#include "ppl/model.hpp"

namespace ppl {

struct StackedSite {
  /// As the body has it.
  Site step;
  /// Where the steps lie among the site's axes.
  int axis = 0;
  /// What the scan itself has computed: the value, and its log density by element and in all.
  Tensor value, pointwise, total;
};

/// Anything else that is asked of it runs the scan again.
Distribution stacked_distribution(std::shared_ptr<const ScanBuilder> loop, StackedSite site);

}  // namespace ppl
