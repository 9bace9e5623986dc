// Moves along the directions that leave the likelihood alone.
//
// The structure proposes them: two latents with a plate of components in common may be multiplied,
// so that one can be mapped and the other mapped back, and a latent may lie under a softmax, so
// that its level is free. The likelihood of a minibatch then has the last word on each move.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "inference/newton/basis.hpp"
#include "inference/newton/sweep.hpp"

namespace ppl::newton {

/// A way to move that the likelihood may not see.
struct Symmetry {
  struct Part {
    int group = 0;
    std::vector<Index> slots;
    bool is_dual = false;
  };

  /// One for a free level, and else the operands of a product.
  std::vector<Part> parts;
  bool shifts = false;
};

std::vector<Symmetry> propose_symmetries(const Problem& problem);

class Rebasing {
 public:
  Rebasing(const Problem& problem, ControlPanel& panel, const Draws& draws,
           const std::deque<Sweep>& sweeps);

  /// Makes each move that gains at least `least_gain`, cut to `longest`, and returns the nats that
  /// they gain. `refuted` has a bit for each symmetry that the likelihood has been seen to break.
  double run(double least_gain, double longest, std::int64_t& refuted);
  /// Whether two latents seem to be multiplied.
  bool has_products() const;
  std::int64_t host_bytes() const;

 private:
  /// The arrays through which programs see a group's map.
  struct MapArrays {
    Tensor map;
    Tensor log_scales;
  };

  void compile_summaries(const std::deque<Sweep>& sweeps);
  void compile_moves(const Draws& draws);
  std::map<int, GroupSummary> summaries();
  double likelihood_after(const std::map<int, Matrix>& maps);

  const Problem* problem_;
  ControlPanel* panel_;
  std::vector<Symmetry> symmetries_;
  /// By group.
  std::map<int, MapArrays> arrays_;
  JobHandle summary_job_;
  JobHandle likelihood_job_;
  JobHandle move_job_;
};

}  // namespace ppl::newton
