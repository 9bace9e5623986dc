// Reads a value with a site's shape over the site's whole plates, by computing it a minibatch at a
// time.
#pragma once

#include <functional>

#include "effects/minibatches.hpp"
#include "ppl/svi.hpp"

namespace ppl {

SiteInfo site_info(const Site& site);

class SiteReader {
 public:
  /// Gets a constant, and where it starts along the subsampled axis.
  using Receive = std::function<void(const Tensor& part, std::int64_t start)>;

  SiteReader(const Site& site, const Tensor& value, Machine& machine, Minibatches& minibatches);

  /// The subsampled axis, or 0.
  int axis() const { return axis_; }
  /// The whole value in order, in one part if the site has no subsampled plate.
  void for_each_part(const Receive& receive);
  /// A range of the first axis; all of a scalar.
  Tensor read(RowRange rows);

 private:
  void compute(std::int64_t batch);
  Tensor part();

  Machine& machine_;
  Minibatches& minibatches_;
  Shape shape_;
  int axis_ = 0;
  SubsampledPlate* plate_ = nullptr;
  Tensor result_;
  JobHandle job_;
};

}  // namespace ppl
