// The size of a model, counted from its declarations without tracing it.
#pragma once

#include <cstdint>

#include "lang/syntax/ast.hpp"
#include "lang/variables/inputs.hpp"

namespace ppl::spec {

struct ModelSize {
  /// Whether it has at most 4 million data and `most_unknowns`, none over a plate with a batch.
  bool is_small(std::int64_t most_unknowns) const;

  /// The elements of all data, and of the latents and params that a fit does not sum out.
  double data = 0;
  double unknowns = 0;
  bool has_batched_unknowns = false;
};

/// A plate that is unknown counts as one element; `translate` reports the mistake.
ModelSize size_of(const Statements& statements, const Inputs& inputs);

}  // namespace ppl::spec
