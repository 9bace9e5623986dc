// Groups the ops of a section into kernels. Inside one, values stay in registers.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "graph/walk.hpp"

namespace ppl {

struct Kernel {
  /// Producers before consumers. A product, a concatenation or a scan is alone.
  Tensors units;
  /// If set, the units visit only these non-zeros. For a product, only they are read afterwards.
  const Node* pattern = nullptr;
};

struct Fusion {
  /// In the order in which they run.
  std::vector<Kernel> kernels;
  /// The units that another kernel reads, and so need memory.
  NodeSet stored;
  /// Assignments that need no code, by the unit that can write straight to their target.
  NodeMap<Tensor> destinations;
  /// Stored units that overwrite one of their kernel's operands, which nothing reads after it.
  NodeMap<Tensor> heirs;
  /// The targets into which scans stack, by the scan and the number of its result.
  std::map<std::pair<const Node*, int>, Tensor> stacks;
};

Fusion fuse(const Tensors& effects);

/// What a concatenation reads for one of its parts: a broadcast is not made first.
const Tensor& copied_from(const Tensor& part);

/// Whether a kernel over `pattern` computes `x` itself, at the non-zeros, rather than reading it.
bool is_computed_at(const Node& pattern, const Tensor& x);

}  // namespace ppl
