// All that running one unit in tiles along one of its loops would read and compute.
#pragma once

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "compile/recompute.hpp"

namespace ppl {

/// A value, read a tile at a time along an axis, or whole (`no_axis`).
using Access = std::pair<const Node*, int>;

/// The most bytes that any value has for one element of the tiled axis.
struct Slices {
  Slices joined(const Slices& other) const {
    return {std::max(bytes, other.bytes), std::max(vector_bytes, other.vector_bytes)};
  }
  /// Whether a tile should hold whole vectors, because values that matter lie along the axis.
  bool vectorised() const { return vector_bytes > 0 && 64 * vector_bytes >= bytes; }
  std::int64_t thinnest_tile() const { return vectorised() ? 16 : 1; }

  std::int64_t bytes = 0;
  /// Among those whose last axis it is, and products that it cuts.
  std::int64_t vector_bytes = 0;
};

class Footprint {
 public:
  Footprint(const Tensor& unit, int loop, const Transients& transients, const Target& target);

  bool feasible() const;

  std::vector<Access> reads;
  /// The ops, each with the bytes of its result for one element of the axis.
  std::vector<std::pair<Tensor, std::int64_t>> computed;
  /// Large transients that every tile would have to compute whole.
  Tensors blockers;
  Slices slices;
  std::int64_t partial_bytes = 0;

 private:
  void compute(const Tensor& x, int loop);
  void read(const Tensor& x, int axis);
  std::int64_t measure(const Tensor& x, int axis);

  const Transients& transients_;
  const Target& target_;
  bool can_tile_;
  std::set<Access> seen_;
};

}  // namespace ppl
