// A distribution checks its parameters before it belongs to a site, and so before any mask is
// known. These find the site afterwards, and excuse the elements that it leaves out.
#pragma once

#include <vector>

#include "distributions/checks.hpp"
#include "graph/walk.hpp"
#include "inference/guides/traces.hpp"

namespace ppl {

class MaskedChecks {
 public:
  explicit MaskedChecks(const Traces& traces);

  /// The condition of a check of parameters, made true at the elements that only masked values
  /// read. It belongs to the sites whose densities share most of its graph, and among those to the
  /// sites of its own distribution, if that is not wrapped in another.
  Tensor excused(const DeferredChecks::Check& check) const;

 private:
  struct Reader {
    /// Both have the shape of the site's batch plates. `mask` is undefined if it has none.
    Tensor density;
    Tensor mask;
    NodeSet nodes;
    /// Null for a factor.
    const Distribution::Density* distribution = nullptr;
  };

  /// Empty if no site has a mask.
  std::vector<Reader> readers_;
};

}  // namespace ppl
