#include "inference/newton/rebasing.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "graph/shapes.hpp"
#include "inference/engine/engine.hpp"
#include "inference/newton/constants.hpp"
#include "ppl/ops.hpp"
#include "runtime/eval.hpp"

namespace ppl::newton {
namespace {

/// One bit of a number in a checkpoint goes to each.
constexpr std::size_t most_symmetries = 52;
constexpr std::size_t results_per_group = 4;

/// `slots` is [slot, block].
Tensor mapped(const Tensor& map, const Tensor& slots) {
  const std::int64_t width = slots.size(0);
  const Tensor upper = slice(map, 0, 0, width);
  return matmul(slice(upper, 1, 0, width), slots) + slice(upper, 1, width, width + 1);
}

Tensor sample_of_blocks(const Problem& problem, const ControlPanel& panel,
                        const std::deque<Sweep>& sweeps, int number) {
  const Group& group = problem.sparsity().groups[number];
  for (const Sweep& sweep : sweeps) {
    if (const auto found = sweep.row_blocks().find(number); found != sweep.row_blocks().end())
      return found->second;
    if (std::ranges::count(sweep.groups(), number) == 0) continue;
    const std::int64_t size = group.plates.front().size();
    const std::int64_t width = problem.sparsity().width(group);
    const std::int64_t count =
        std::min({size, problem.layout.is_tied[number] ? sampled_tied_blocks : sampled_blocks,
                  most_sampled_numbers / (width * width)});
    const Tensor picked = cast(cast(arange(count), DType::Float64) *
                                   (static_cast<double>(size) / static_cast<double>(count)),
                               DType::Int64);
    return cast(panel.inputs().rate, problem.dtype) *
           sampled(sweep.curvature(), problem.sparsity(), group, picked, problem.dtype);
  }
  return {};
}

/// The blocks without their priors, less those that are not nearly positive definite.
Matrix usable_curvature(const Vector& blocks, const Vector& prior) {
  const Index width = prior.size();
  const auto by_block = blocks.reshaped(blocks.size() / (width * width), width * width);
  Matrix all(by_block.rows() * width, width);
  Index used = 0;
  for (Index number = 0; number < by_block.rows(); ++number) {
    Matrix block = by_block.row(number).reshaped(width, width);
    block.diagonal() -= 0.75 * prior;
    if (!cholesky(block)) continue;
    block.diagonal() -= 0.25 * prior;
    all.middleRows(width * used++, width) = block;
  }
  return all.topRows(width * used);
}

std::vector<Matrix> best_maps(const Symmetry& symmetry, const std::map<int, GroupSummary>& groups,
                              double longest) {
  std::vector<ProductOperand> operands;
  operands.reserve(symmetry.parts.size());
  for (const auto& [group, slots, is_dual] : symmetry.parts)
    operands.push_back({&groups.at(group), slots, is_dual});
  const std::vector<Index>& slots = operands.front().slots;
  if (operands.size() > 1)
    return best_basis(operands, std::ssize(slots) - (symmetry.shifts ? 1 : 0), symmetry.shifts,
                      longest);
  const GroupSummary& group = *operands.front().group;
  const Index width = group.width();
  Matrix map = Matrix::Identity(width + 1, width + 1);
  for (const Index slot : slots)
    map(slot, width) = group.prior_mean[slot] - group.moments(slot, width) / group.blocks();
  return {map};
}

}  // namespace

Rebasing::Rebasing(const Problem& problem, ControlPanel& panel, const Draws& draws,
                   const std::deque<Sweep>& sweeps)
    : problem_(&problem), panel_(&panel), symmetries_(propose_symmetries(problem)) {
  symmetries_.resize(std::min(symmetries_.size(), most_symmetries));
  if (symmetries_.empty()) return;
  const Sparsity& sparsity = problem.sparsity();
  for (const Symmetry& symmetry : symmetries_) {
    for (const Symmetry::Part& part : symmetry.parts) {
      if (arrays_.contains(part.group)) continue;
      const std::int64_t width = sparsity.width(sparsity.groups[part.group]);
      arrays_[part.group] = {panel.keep("a change of basis", problem.dtype, {width + 1, width + 1}),
                             panel.keep("its effect on scales", problem.dtype, {width, 1})};
    }
  }
  compile_summaries(sweeps);
  compile_moves(draws);
}

void Rebasing::compile_summaries(const std::deque<Sweep>& sweeps) {
  const Sparsity whole = problem_->sparsity().whole();
  FitEngine& fit = panel_->fit();
  const Tensors means = problem_->means();
  Tensors results;
  for (const auto& [number, arrays] : arrays_) {
    const Group& group = whole.groups[number];
    Tensor slots =
        pad(whole.packed(group, [&](int member) { return problem_->locations[member]->whole; }), 0,
            0, 1, 1);
    if (const Parameter& first = *problem_->locations[group.members.front()]; fit.is_by_rank(first))
      slots = where(reshape(fit.own_rows(first), {slots.size(1)}), slots, 0);
    const auto of_prior = [&](Tensor Problem::NormalPrior::* moment) {
      Tensors parts;
      for (const int member : group.members) {
        const Tensor each = problem_->has_common_prior(member, group)
                                ? problem_->normal_priors.at(member).*moment
                                : scalar(0, problem_->dtype);
        const Shape one_block = with_axis(whole.unknowns[member].value.shape(),
                                          whole.axes_of(member, group.plates).front(), 1);
        parts.push_back(reshape(broadcast_to(problem_->at({each}, means)[0], one_block),
                                {element_count(one_block)}));
      }
      return concatenate(parts, 0);
    };
    results.insert(results.end(),
                   {matmul(slots, transpose(slots)), of_prior(&Problem::NormalPrior::mean),
                    of_prior(&Problem::NormalPrior::precision),
                    sample_of_blocks(*problem_, *panel_, sweeps, number)});
  }
  summary_job_ = panel_->add(program_computing(results, false));
}

void Rebasing::compile_moves(const Draws& draws) {
  const Sparsity& sparsity = problem_->sparsity();
  const Sparsity whole = sparsity.whole();
  Tensors values = draws.pair()[0];
  std::set<std::string> priors;
  Tensors effects;
  for (const auto& [number, arrays] : arrays_) {
    const Group& group = sparsity.groups[number];
    const Group& all_blocks = whole.groups[number];
    const Tensor drawn =
        mapped(arrays.map, sparsity.packed(group, [&](int member) { return values[member]; }));
    const Tensor means = mapped(arrays.map, whole.packed(all_blocks, [&](int member) {
      return problem_->locations[member]->whole;
    }));
    for (const int member : group.members) {
      if (!problem_->has_common_prior(member, group)) continue;
      priors.insert(sparsity.unknowns[member].name);
      values[member] = sparsity.unpacked(drawn, member, group);
      effects.push_back(
          assign(problem_->locations[member]->whole, whole.unpacked(means, member, all_blocks)));
      const Parameter* log_scale = problem_->log_scales[member];
      if (log_scale == nullptr) continue;
      const Tensor change = broadcast_to(arrays.log_scales, means.shape());
      effects.push_back(
          assign(log_scale->whole, log_scale->whole + whole.unpacked(change, member, all_blocks)));
    }
  }
  Tensor loss = zeros({}, DType::Float64);
  for (const Problem::Term& term : problem_->terms) {
    if (!priors.contains(term.site)) loss = loss + term.loss;
  }
  likelihood_job_ = panel_->add(program_computing(problem_->at({loss}, values), true));
  move_job_ = panel_->add({.phases = {{"rebase", effects}}, .repeats = false});
}

std::map<int, GroupSummary> Rebasing::summaries() {
  panel_->run(*summary_job_);
  Ranks* ranks = panel_->fit().ranks();
  std::map<int, GroupSummary> all;
  for (const auto& [number, arrays] : arrays_) {
    const Group& group = problem_->sparsity().groups[number];
    const auto result = [&, first = results_per_group * all.size()](std::size_t place) {
      return panel_->result(*summary_job_, first + place);
    };
    Vector moments = result(0);
    Vector blocks = result(3);
    if (ranks != nullptr && group.has_rows()) {
      if (ranks->rank() > 0) blocks.setZero();
      ranks->sum(span_of(moments));
      ranks->sum(span_of(blocks));
    }
    const Index width = problem_->sparsity().width(group);
    const bool has_scales = std::ranges::all_of(
        group.members, [&](int member) { return problem_->log_scales[member] != nullptr; });
    all[number] = {moments.reshaped(width + 1, width + 1), result(1), result(2),
                   has_scales ? usable_curvature(blocks, result(2)) : Matrix(),
                   problem_->layout.is_tied[number]};
    if (has_scales && all[number].curvature.size() == 0) return {};
  }
  return all;
}

double Rebasing::likelihood_after(const std::map<int, Matrix>& maps) {
  for (const auto& [number, map] : maps) panel_->write(arrays_.at(number).map, map);
  panel_->run(*likelihood_job_);
  return -panel_->total(panel_->result(*likelihood_job_, 0)[0]) / panel_->ranks();
}

double Rebasing::run(double least_gain, double longest, std::int64_t& refuted) {
  if (symmetries_.empty()) return 0;
  std::map<int, GroupSummary> groups = summaries();
  if (groups.empty()) return 0;
  std::map<int, Matrix> maps;
  std::map<int, Vector> log_scales;
  for (const auto& [number, group] : groups) {
    maps[number] = Matrix::Identity(group.width() + 1, group.width() + 1);
    log_scales[number] = Vector::Zero(group.width());
  }

  const double likelihood = likelihood_after(maps);
  double total = 0;
  bool has_shifted = false;
  for (std::size_t bit = 0; bit < symmetries_.size(); ++bit) {
    const Symmetry& symmetry = symmetries_[bit];
    // A product is listed with its shifts first, and needs to be tried without only if those fail.
    const bool is_needless =
        symmetry.parts.size() > 1 && !symmetry.shifts && std::exchange(has_shifted, false);
    if ((refuted >> bit & 1) != 0 || is_needless) continue;
    const std::vector<Matrix> own = best_maps(symmetry, groups, longest);
    std::map<int, Matrix> together = maps;
    double gain = 0;
    for (std::size_t i = 0; i < own.size(); ++i) {
      const int number = symmetry.parts[i].group;
      Matrix unused;
      gain += groups.at(number).cost(Matrix::Identity(own[i].rows(), own[i].cols()), unused) -
              groups.at(number).cost(own[i], unused);
      together[number] = product(own[i], maps[number]);
    }
    const bool pays = gain > least_gain && gain < HUGE_VAL && std::isfinite(likelihood);
    if (pays && !(std::abs(likelihood_after(together) - likelihood) <=
                  (total + gain) / 100 + 1e-5 * std::abs(likelihood))) {
      refuted |= std::int64_t{1} << bit;
      continue;
    }
    has_shifted |= symmetry.shifts;
    if (!pays) continue;
    maps = together;
    total += gain;
    for (std::size_t i = 0; i < own.size(); ++i)
      groups.at(symmetry.parts[i].group).apply(own[i], log_scales[symmetry.parts[i].group]);
  }

  if (total == 0) return 0;
  for (const auto& [number, arrays] : arrays_) {
    panel_->write(arrays.map, maps[number]);
    panel_->write(arrays.log_scales, log_scales[number]);
  }
  panel_->run(*move_job_);
  return total;
}

bool Rebasing::has_products() const {
  return std::ranges::any_of(symmetries_,
                             [](const Symmetry& each) { return each.parts.size() > 1; });
}

// The blocks are held as they are read, as they are kept, and times a map.
std::int64_t Rebasing::host_bytes() const {
  std::int64_t numbers = 0;
  for (std::size_t group = 0; group < arrays_.size(); ++group)
    numbers += summary_job_->graph.results[results_per_group * group + 3].size();
  return 4 * numbers * bytes_of(DType::Float64);
}

}  // namespace ppl::newton
