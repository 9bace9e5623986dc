// A fit as block Newton steps see it: a loss over unknowns, each with its parameters in the guide.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "inference/guides/sparse_normal.hpp"

namespace ppl {
class FitEngine;
}

namespace ppl::newton {

using curvature::Group;
using curvature::Sparsity;

struct Problem {
  /// Minus one site's log density, scaled from the minibatch to all rows.
  struct Term {
    std::string site;
    Tensor loss;
    bool reads_minibatch = false;
  };

  struct NormalPrior {
    Tensor mean;
    Tensor precision;
  };

  const Sparsity& sparsity() const { return layout.sparsity; }
  /// The sum of the terms that read a minibatch, or of the others.
  Tensor loss(bool reads_minibatch) const;
  /// `graphs` with these values for the unknowns.
  Tensors at(const Tensors& graphs, const Tensors& values) const;
  /// The guide's, over the rows of one step.
  Tensors means() const;
  /// Whether a member's prior is normal, and the same in all blocks of its group.
  bool has_common_prior(int unknown, const Group& group) const;

  /// An unknown's scale in one step, which is 0 for a point.
  Tensor scale(int unknown) const;
  /// The move that is of ordinary length for it.
  Tensor unit(int unknown) const;
  /// The least precision that it may take next, which keeps one bad draw from spoiling the rest.
  Tensor least_precision(int unknown) const;
  /// Null if the guide lacks that regression.
  const Parameter* regression(const Group& group, ParameterRole role) const;
  /// For each group, over the rows of one step or over all.
  std::vector<Regressions> regressions(Tensor Parameter::* part = &Parameter::value) const;
  /// The groups with rows.
  std::vector<int> row_groups() const;
  double elements() const;

  SparseLayout layout;
  std::vector<Term> terms{};
  /// For each unknown. A point has no scale.
  std::vector<const Parameter*> locations{};
  std::vector<const Parameter*> log_scales{};
  /// By unknown. Neither is broadcast further than it must be.
  std::map<int, NormalPrior> normal_priors{};
  const Parameters* parameters = nullptr;
  DType dtype = DType::Float32;
};

/// Nothing if the fit needs gradient steps.
std::optional<Problem> problem_of(FitEngine& fit);

}  // namespace ppl::newton
