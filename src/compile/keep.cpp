#include "compile/keep.hpp"

#include <limits>
#include <ranges>

namespace ppl {
namespace {

/// Writing an element to memory beyond the caches, or reading it back, in additions.
constexpr double traffic_cost = 8;

/// What the nests would do, as they stand, if some transients were kept.
class Workload {
 public:
  explicit Workload(const Nesting& nesting) : nesting_(nesting) {
    for (const Nest& nest : nesting.nests) cones_.push_back(nesting.transients.cone(nest.units));
    tally();
  }

  double total() const { return total_; }
  /// With nothing computed twice.
  double least() const { return least_; }

  /// Undefined if none of at most `most_bytes` would save anything.
  Tensor best(std::int64_t most_bytes) const {
    Tensor found;
    double most = 0;
    for (const Tensor& x : computed_) {
      if (bytes_of(x) > most_bytes || kept_.contains(id(x))) continue;
      const double gain = savings_.at(id(x)) / static_cast<double>(bytes_of(x));
      if (gain > most) found = x, most = gain;
    }
    return found;
  }

  void keep(const Tensor& x) {
    kept_.insert(id(x));
    tally();
  }

 private:
  void tally() {
    total_ = least_ = 0;
    computed_.clear();
    savings_.clear();
    for (std::size_t i = 0; i < cones_.size(); ++i) tally(nesting_.nests[i].units, cones_[i]);
  }

  /// The work under a value is shared equally among those that use it.
  void tally(const Tensors& units, const Tensors& cone) {
    NodeMap<int> uses;
    const auto computes = [&](const Tensor& x) {
      const bool is_ready = kept_.contains(id(x)) && savings_.contains(id(x));
      return uses.contains(id(x)) && nesting_.transients.contains(x) && !is_ready;
    };
    for (const Tensor& unit : units) {
      for (const Tensor& x : operands_read(unit)) ++uses[id(x)];
      least_ += work_of(unit);
      total_ += work_of(unit);
    }
    for (const Tensor& y : std::views::reverse(cone)) {
      if (!computes(y)) continue;
      for (const Tensor& x : y->inputs) ++uses[id(x)];
    }
    NodeMap<double> shares;
    for (const Tensor& y : cone) {
      if (!computes(y)) continue;
      double share = is_recomputed(y) ? work_of(y) : 0;
      total_ += share;
      for (const Tensor& x : y->inputs) share += shares[id(x)] / uses.at(id(x));
      shares[id(y)] = share;
      if (!is_recomputed(y)) continue;
      const double traffic = traffic_cost * static_cast<double>(y.size());
      const auto [saving, is_first] = savings_.emplace(id(y), -traffic);
      if (!is_first) {
        saving->second += share - traffic;
        continue;
      }
      computed_.push_back(y);
      least_ += work_of(y);
    }
  }

  const Nesting& nesting_;
  std::vector<Tensors> cones_;
  NodeSet kept_;
  Tensors computed_;
  NodeMap<double> savings_;
  double total_ = 0;
  double least_ = 0;
};

}  // namespace

Tensors worth_keeping(const Nesting& nesting, const Target& target) {
  Workload workload(nesting);
  Tensors chosen;
  std::int64_t spare = target.spare_bytes;
  while (true) {
    const bool must = workload.total() > target.most_rework * workload.least();
    const Tensor x = workload.best(must ? std::numeric_limits<std::int64_t>::max() : spare);
    if (!x.defined()) return chosen;
    if (!must) spare -= bytes_of(x);
    workload.keep(chosen.emplace_back(x));
  }
}

}  // namespace ppl
