#include "inference/newton/block_step.hpp"

#include <cmath>
#include <numeric>
#include <ranges>

#include "graph/shapes.hpp"
#include "inference/curvature/elimination.hpp"
#include "inference/newton/constants.hpp"
#include "ppl/ops.hpp"

namespace ppl::newton {
namespace {

using curvature::block_product;
using curvature::block_transpose;

Tensor total_of(const Tensor& x) { return cast(sum(x), DType::Float64); }

Tensor times_vector(const Tensor& matrix, const Tensor& vector) {
  return sum(matrix * expand_dims(vector, 0), 1);
}

/// The sum of a' b over all blocks, as one product along their longest plate. It is in float64,
/// since a Schur complement cancels most of the matrix that it is added to.
Tensor summed_over_blocks(const Tensor& a, const Tensor& b) {
  const int last = a.rank() - 1;
  int longest = 2;
  for (int axis = 3; axis <= last; ++axis)
    longest = a.size(axis) > a.size(longest) ? axis : longest;
  const auto as_matrices = [&](const Tensor& x) {
    return cast(move_axis(move_axis(x, longest, last), 1, last - 1), DType::Float64);
  };
  std::vector<int> leading(last - 1);
  std::iota(leading.begin(), leading.end(), 0);
  return sum(matmul(as_matrices(a), move_axis(as_matrices(b), last, last - 1)), leading);
}

/// What a group's blocks follow, [slot, block...]: the parent's vector and then the border's.
Tensor followed_by(const Sparsity& sparsity, const Group& group, const Tensor& parent,
                   const Tensor& border, DType dtype) {
  Tensors parts;
  if (group.parent) parts.push_back(sparsity.from_parent(parent, group, 1));
  const int rank = static_cast<int>(group.plates.size()) + 1;
  if (border.defined()) parts.push_back(along_axis(cast(border, dtype), 0, rank));
  if (parts.size() == 1) return parts.front();
  parts[1] = broadcast_to(parts[1], with_axis(parts[0].shape(), 0, border.size()));
  return concatenate(parts, 0);
}

/// The length of each block's move at the rate, by its longest element. A band moves as one.
Tensor length_of_move(const Problem& problem, const ControlPanel& panel, const Group& group,
                      const Tensor& own) {
  const Tensor units =
      problem.sparsity().packed(group, [&](int member) { return problem.unit(member); });
  return cast(panel.inputs().rate, problem.dtype) *
         max(abs(own) / units, group.bandwidth > 0 ? Axes{0, group.band_plate + 1} : Axes(0),
             keepdims);
}

/// The share of the full step that each block takes.
Tensor share_taken(const ControlPanel& panel, const Tensor& length) {
  const Tensor radius = cast(panel.inputs().radius, length.dtype());
  return cast(panel.inputs().rate, length.dtype()) * radius / maximum(length, radius);
}

/// Half of x' A x, for each block or for each band.
Tensor energy_of(const Tensor& x, const curvature::BlockSystem& system, const Group& group) {
  Tensor pulled = times_vector(system.matrix, x);
  if (group.bandwidth == 0) return abs(sum(x * pulled, 0)) / 2;
  const int axis = group.band_plate + 1;
  Tensors next;
  for (int ahead = 1; ahead <= group.bandwidth; ++ahead)
    next.push_back(pad(slice(x, axis, ahead, x.size(axis)), axis, 0, ahead));
  return abs(sum(x * (pulled + 2 * times_vector(system.band, concatenate(next, 0))), {0, axis})) /
         2;
}

/// `solved` has a column for each coupling, and then one for the force.
Direction direction_of(const Tensor& solved) {
  const std::int64_t couplings = solved.size(1) - 1;
  return {reshape(slice(solved, 1, couplings, couplings + 1), without_axis(solved.shape(), 1)),
          couplings == 0 ? Tensor() : slice(solved, 1, 0, couplings)};
}

class StepBuilder {
 public:
  StepBuilder(const Problem& problem, const ControlPanel& panel,
              const curvature::Derivatives& derivatives, bool is_bordered)
      : problem_(problem),
        sparsity_(problem.sparsity()),
        panel_(panel),
        derivatives_(derivatives),
        is_bordered_(is_bordered),
        rate_(cast(panel.inputs().rate, problem.dtype)) {}

  /// Children must come before their parents.
  void add(int number) {
    const Group& group = sparsity_.groups[number];
    const bool is_tied = problem_.layout.is_tied[number];
    curvature::BlockSystem system = system_of(group);
    const Tensor diagonal = curvature::block_diagonal(step.blocks[number] = system.matrix);
    const Tensor least_precision = by_slot(group, &Problem::least_precision);
    Tensor precision = averaged(group, diagonal, least_precision);
    guard(system, number, diagonal, precision);
    const Tensor wants_ties =
        feeds_exponential(number) ? panel_.inputs().ties > 0 : ones({}, DType::Bool);
    if (is_tied) system.least_pivots = where(wants_ties, least_precision, system.least_pivots);
    if (const auto found = from_children_.find(number); found != from_children_.end()) {
      const std::int64_t width = sparsity_.width(group);
      const std::int64_t rest = found->second.size(1) - width;
      system.matrix = system.matrix + slice(found->second, 1, 0, width);
      system.right = system.right + slice(found->second, 1, width, width + rest);
    }

    const curvature::BlockSolution solution = solve_blocks(system, group);
    // A block that is not positive definite takes a step by its diagonal alone.
    const Tensor by_diagonal = system.right / expand_dims(maximum(diagonal, precision), 1);
    const Tensor solved = finite_or(where(solution.is_definite, solution.solved, by_diagonal), 0);
    const Direction direction = step.directions[number] = direction_of(solved);
    pass_on(group, system.right, solved);
    if (is_tied) {
      const Tensor has_ties = logical_and(wants_ties, solution.is_definite);
      precision = where(has_ties, averaged(group, solution.pivots, least_precision), precision);
      set_regressions(group, solution, solved, has_ties);
    }
    set_scales(group, precision);

    const Tensor length = length_of_move(problem_, panel_, group, direction.own);
    const Tensor taken = share_taken(panel_, length) / rate_ * direction.own;
    step.gain = step.gain + total_of(finite_or(energy_of(taken, system, group), 0));
    const Tensor scale = by_slot(group, &Problem::scale);
    const Tensor is_narrow = logical_and(scale > 0, 2 * abs(diagonal) * square(scale) < 1);
    step.cramped =
        step.cramped +
        cast(mean(cast(logical_or(is_narrow, length > 1), problem_.dtype)), DType::Float64);
    step.longest = maximum(step.longest, cast(max(length), DType::Float64));
    for (const int member : group.members) {
      if (!sparsity_.unknowns[member].feeds_exponential && problem_.log_scales[member] != nullptr)
        step.flat = step.flat + total_of(cast(sparsity_.unpacked(diagonal, member, group) <= 0,
                                              problem_.dtype));
    }
  }

  BlockStep step;

 private:
  Tensor by_slot(const Group& group, Tensor (Problem::*of)(int) const) const {
    return sparsity_.packed(group, [&](int member) { return (problem_.*of)(member); });
  }

  /// Whether any unknown of the group's family does.
  bool feeds_exponential(int number) const {
    const auto root_of = [&](int each) { return sparsity_.groups[each].parent.value_or(each); };
    for (int each = 0; each < std::ssize(sparsity_.groups); ++each) {
      for (const int member : sparsity_.groups[each].members) {
        if (root_of(each) == root_of(number) && sparsity_.unknowns[member].feeds_exponential)
          return true;
      }
    }
    return false;
  }

  /// The right-hand sides are the couplings to the parent and to the border, and then the force.
  curvature::BlockSystem system_of(const Group& group) const {
    const auto part = [&](const Group& columns, int ahead = 0) {
      return assembled(derivatives_.hessian, sparsity_, group, columns, problem_.dtype, ahead);
    };
    Tensors right;
    if (group.parent) right.push_back(part(sparsity_.groups[*group.parent]));
    if (is_bordered_) right.push_back(part(sparsity_.border));
    right.push_back(expand_dims(
        sparsity_.packed(group, [&](int member) { return -derivatives_.gradients.at(member); }),
        1));
    Tensors band;
    for (int ahead = 1; ahead <= group.bandwidth; ++ahead) band.push_back(part(group, ahead));
    return {part(group), band.empty() ? Tensor() : concatenate(band, 1), concatenate(right, 1)};
  }

  /// The curvature of shared unknowns is a running average already. A row keeps only its scales, so
  /// they hold its average.
  Tensor averaged(const Group& group, const Tensor& found, const Tensor& least) const {
    if (!group.has_rows()) return maximum(found, least);
    const Tensor before = sparsity_.packed(group, [&](int member) {
      return problem_.log_scales[member] != nullptr ? 1 / square(problem_.scale(member))
                                                    : sparsity_.unpacked(found, member, group);
    });
    return maximum(before + rate_ * (found - before), least);
  }

  /// Gives the matrix the guide's precisions as its diagonal. Where one draw has shown a row more
  /// curvature than that, its correlations are kept.
  void guard(curvature::BlockSystem& system, int number, const Tensor& diagonal,
             const Tensor& precision) const {
    const Group& group = sparsity_.groups[number];
    const bool is_averaged = !group.has_rows();
    const bool is_tied = problem_.layout.is_tied[number];
    const Tensor wanted = is_averaged ? precision
                          : is_tied   ? maximum(diagonal, by_slot(group, &Problem::least_precision))
                                      : maximum(precision, rate_ * diagonal);
    if (!is_averaged && !is_tied) {
      const Tensor variance = sparsity_.packed(group, [&](int member) {
        return sparsity_.unknowns[member].feeds_exponential ? square(problem_.scale(member))
                                                            : scalar(0, problem_.dtype);
      });
      const Tensor trust = rate_ / (rate_ + variance);
      const Tensor shrink =
          expand_dims(where(diagonal > 0, sqrt(trust * minimum(wanted / diagonal, 1)), 0), 1);
      const std::int64_t couplings = system.right.size(1) - 1;
      system.matrix = shrink * system.matrix * block_transpose(shrink);
      system.right = concatenate({shrink * slice(system.right, 1, 0, couplings),
                                  slice(system.right, 1, couplings, couplings + 1)},
                                 1);
    }
    system.matrix =
        where(curvature::on_block_diagonal(system.matrix), expand_dims(wanted, 1), system.matrix);
    const Tensor damping = sparsity_.packed(group, [&](int member) {
      return scalar(sparsity_.unknowns[member].feeds_exponential ? least_exponential_pivot : 0,
                    problem_.dtype);
    });
    system.least_pivots = maximum(least_pivot_share * wanted, minimum(damping, wanted));
  }

  /// Hands the Schur complement to the parent and to the border.
  void pass_on(const Group& group, const Tensor& right, const Tensor& solved) {
    const std::int64_t columns = solved.size(1);
    const std::int64_t parent = group.parent ? sparsity_.width(sparsity_.groups[*group.parent]) : 0;
    const auto accumulate = [](Tensor& total, const Tensor& part) {
      total = total.defined() ? total - part : -part;
    };
    if (group.parent) {
      accumulate(from_children_[*group.parent],
                 sparsity_.onto_parent(
                     block_product(block_transpose(slice(right, 1, 0, parent)), solved), group, 2));
    }
    if (!is_bordered_) return;
    const Tensor couplings = finite_or(slice(right, 1, parent, columns - 1), 0);
    accumulate(step.schur_complement,
               summed_over_blocks(couplings, slice(solved, 1, parent, columns)));
  }

  void set_scales(const Group& group, const Tensor& precision) {
    for (const int member : group.members) {
      const Parameter* log_scale = problem_.log_scales[member];
      if (log_scale == nullptr) continue;
      const Tensor value = -0.5 * log(sparsity_.unpacked(precision, member, group));
      step.reshaping.push_back(
          log_scale->update(log_scale->whole, finite_or(value, log_scale->value)));
    }
  }

  void set_regressions(const Group& group, const curvature::BlockSolution& solution,
                       const Tensor& solved, const Tensor& has_ties) {
    const auto set = [&](const Parameter& parameter, const Tensor& value) {
      step.reshaping.push_back(
          parameter.update(parameter.whole, where(has_ties, finite_or(value, 0), 0)));
    };
    if (const Parameter* ties = problem_.regression(group, ParameterRole::Ties))
      set(*ties, solution.ties);
    if (const Parameter* band = problem_.regression(group, ParameterRole::Band))
      set(*band, solution.band);
    if (const Parameter* arrows = problem_.regression(group, ParameterRole::Arrows))
      set(*arrows, -slice(solved, 1, 0, arrows->whole.size(1)));
  }

  const Problem& problem_;
  const Sparsity& sparsity_;
  const ControlPanel& panel_;
  const curvature::Derivatives& derivatives_;
  bool is_bordered_;
  Tensor rate_;
  std::map<int, Tensor> from_children_;
};

}  // namespace

Tensor finite_or(const Tensor& x, const Tensor& otherwise) {
  return where(abs(x) < HUGE_VAL, x, otherwise);
}

curvature::Derivatives with_damped_couplings(const Problem& problem, const ControlPanel& panel,
                                             curvature::Derivatives derivatives) {
  const std::vector<curvature::Unknown>& unknowns = problem.sparsity().unknowns;
  for (auto& [pair, part] : derivatives.hessian) {
    if (pair.row != pair.column &&
        (unknowns[pair.row].is_constrained || unknowns[pair.column].is_constrained))
      part = cast(1 - panel.inputs().rate, part.dtype()) * part;
  }
  return derivatives;
}

BlockStep block_step(const Problem& problem, const ControlPanel& panel,
                     const std::vector<int>& groups, const curvature::Derivatives& derivatives,
                     bool is_bordered) {
  StepBuilder builder(problem, panel, derivatives, is_bordered);
  for (const int number : std::views::reverse(groups)) builder.add(number);
  return std::move(builder.step);
}

Tensors moves_of(const Problem& problem, const ControlPanel& panel, const Directions& directions,
                 bool moves_own) {
  const Sparsity& sparsity = problem.sparsity();
  std::map<int, Tensor> by_group;
  Tensors moves(sparsity.unknowns.size());
  for (const auto& [number, direction] : directions) {
    const Group& group = sparsity.groups[number];
    const auto& [own, response] = direction;
    Tensor move = moves_own ? share_taken(panel, length_of_move(problem, panel, group, own)) * own
                            : scalar(0, problem.dtype);
    if (response.defined()) {
      const std::int64_t parent = group.parent ? sparsity.width(sparsity.groups[*group.parent]) : 0;
      const Tensor border = response.size(1) > parent ? panel.inputs().border_step : Tensor();
      move = move - times_vector(response,
                                 followed_by(sparsity, group,
                                             group.parent ? by_group.at(*group.parent) : Tensor(),
                                             border, problem.dtype));
    }
    Shape shape = group.blocks();
    shape.insert(shape.begin(), sparsity.width(group));
    if (response.defined()) {
      const Tensor bound =
          2 * cast(panel.inputs().radius, problem.dtype) * sparsity.packed(group, [&](int member) {
            return scalar(sparsity.unknowns[member].feeds_exponential ? 1 : HUGE_VAL,
                          problem.dtype);
          });
      move = minimum(maximum(move, -bound), bound);
    }
    by_group[number] = broadcast_to(move, shape);
    for (const int member : group.members)
      moves[member] = sparsity.unpacked(by_group[number], member, group);
  }
  return moves;
}

}  // namespace ppl::newton
