// Prior scales: members of the border that set the precision of a large group's normal prior.
//
// Such a scale and the group's variances chase each other as in the EM algorithm, which is slow
// where the data say little about each block. The rate is there to average noise, and would slow
// both further. But the prior's curvature has no noise, so it is kept out of the average. And a
// scale's gradient sums over all blocks and has little, so it takes full steps. A group that feeds
// an exponential is left out, since rare draws then make that gradient very noisy.
#pragma once

#include <map>
#include <vector>

#include "inference/newton/controls.hpp"
#include "inference/newton/problem.hpp"

namespace ppl::newton {

class PriorScales {
 public:
  /// `groups` are those of one sweep.
  PriorScales(const Problem& problem, ControlPanel& panel, std::vector<int> groups);

  /// The assignments that add a round to the running sums of the priors' precisions.
  Tensors summing() const;
  /// The running average of the groups' curvature, with their priors' part as it is now.
  curvature::HessianParts with_present_priors(curvature::HessianParts averages) const;
  /// Lengthens the scales' part of the border's direction by as much as the rate will shorten it.
  void hasten(Vector& direction) const;

  /// The arrays that ranks must sum.
  Tensors totals() const;

 private:
  /// The precision of an unknown's prior at the means, and its running sum.
  struct Precision {
    Tensor now;
    Tensor total;
  };

  const Problem* problem_;
  ControlPanel* panel_;
  std::vector<int> groups_;
  /// By unknown.
  std::map<int, Precision> precisions_;
  /// For each slot of the border, 1 if it is a prior scale.
  Vector is_scale_;
};

}  // namespace ppl::newton
