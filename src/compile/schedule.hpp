// Orders work backwards, from the assignments to what they need. Tiling and fusion both grow their
// groups this way: everything lands as late as it can, which is beside the code that uses it.
#pragma once

#include <functional>
#include <set>
#include <vector>

#include "graph/walk.hpp"

namespace ppl {

class BackwardSchedule {
 public:
  /// The units and leaves that a unit reads. An assignment does not read its target.
  using Reads = std::function<Tensors(const Tensor&)>;

  struct Progress {
    /// For each unit, how many must still be taken before it.
    std::vector<int> waits;
    std::set<int, std::greater<>> ready;
  };

  BackwardSchedule(const Tensors& effects, const Reads& reads);

  bool done() const { return progress_.ready.empty(); }
  /// The units that may be taken next: all that read them are taken, and so are all that overwrite
  /// a variable that they read.
  Tensors ready() const;
  /// The ready unit of least weight.
  Tensor lightest(const std::function<std::int64_t(const Tensor&)>& weight) const;
  void take(const Tensor& unit);
  /// Takes ready units until `admit` refuses all that are left.
  void take_while(const std::function<bool(const Tensor&)>& admit);
  const Progress& progress() const { return progress_; }
  void rewind(const Progress& earlier) { progress_ = earlier; }

  /// The units that read a unit or a leaf.
  const Tensors& readers(const Tensor& x) const;

 private:
  Tensors units_;
  NodeMap<int> numbers_;
  NodeMap<Tensors> readers_;
  std::vector<std::vector<int>> releases_;
  Progress progress_;
};

}  // namespace ppl
