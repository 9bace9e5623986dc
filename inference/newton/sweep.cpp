#include "inference/newton/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "graph/shapes.hpp"
#include "inference/engine/engine.hpp"
#include "ppl/ops.hpp"
#include "runtime/eval.hpp"

namespace ppl::newton {
namespace {

void append(Tensors& to, const Tensors& more) { to.insert(to.end(), more.begin(), more.end()); }

bool is_in(const Group& group, int unknown) {
  return std::ranges::count(group.members, unknown) > 0;
}

}  // namespace

Sweep::Sweep(const Problem& problem, ControlPanel& panel, const Draws& draws,
             std::vector<int> groups, bool steps_rows)
    : problem_(&problem),
      panel_(&panel),
      draws_(&draws),
      groups_(std::move(groups)),
      steps_rows_(steps_rows),
      has_border_(!problem.sparsity().border.members.empty()),
      borders_rows_(has_border_ && steps_rows && groups_.empty()),
      name_(groups_.empty()
                ? "rows"
                : problem.sparsity()
                      .unknowns[problem.sparsity().groups[groups_.front()].members.front()]
                      .name),
      tally_(keep("tally", DType::Float64, {3})),
      scales_(problem, panel, groups_) {
  compile_round();
  compile_solution();
  compile_moves();
}

Tensor Sweep::keep(const std::string& name, DType dtype, const Shape& shape) {
  return panel_->keep(fmt::format("{} (sweep of {})", name, name_), dtype, shape);
}

curvature::Derivatives Sweep::derivatives(const Tensor& loss, const std::vector<int>& groups,
                                          bool bordered) const {
  curvature::Derivatives found = differentiate(loss, problem_->sparsity(), groups, bordered);
  Tensors general;
  found.for_each([&](const Tensor& x) { general.push_back(x); });
  const Draws::Pair pair = draws_->pair();
  Tensors means = problem_->at(general, pair[0]);
  // The gradients come first.
  if (!draws_->pairs_curvature()) general.resize(found.gradients.size());
  const Tensors mirrored = problem_->at(general, pair[1]);
  for (std::size_t i = 0; i < mirrored.size(); ++i) means[i] = (means[i] + mirrored[i]) / 2;
  found.for_each([next = means.begin()](Tensor& x) mutable { x = *next++; });
  return found;
}

Tensor Sweep::mean_at(const Tensor& loss, const Draws::Pair& pair) const {
  return (problem_->at({loss}, pair[0])[0] + problem_->at({loss}, pair[1])[0]) / 2;
}

Tensors Sweep::summing(const curvature::Derivatives& found) {
  const Sparsity& sparsity = problem_->sparsity();
  Tensors effects;
  const auto add = [&](Tensor& total, int row, const std::string& name, const Tensor& value) {
    const Attributed same(problem_->locations[row]->whole);
    if (!total.defined())
      total =
          keep(name, is_in(sparsity.border, row) ? DType::Float64 : problem_->dtype, value.shape());
    effects.push_back(assign(total, value, Fn::Add));
  };
  const auto name_of = [&](int unknown) { return sparsity.unknowns[unknown].name; };
  for (const auto& [row, gradient] : found.gradients) {
    if (!problem_->locations[row]->plate)
      add(sums_.gradients[row], row, "gradient of " + name_of(row), gradient);
  }
  for (const auto& [pair, part] : found.hessian) {
    if (problem_->locations[pair.row]->plate) continue;
    const std::string ahead = pair.ahead > 0 ? fmt::format(" {} ahead", pair.ahead) : "";
    add(sums_.hessian[pair], pair.row,
        fmt::format("curvature of {} and {}{}", name_of(pair.row), name_of(pair.column), ahead),
        part);
  }
  return effects;
}

Tensors Sweep::stepping_rows(const Tensor& loss) {
  const Sparsity& sparsity = problem_->sparsity();
  const std::vector<int> groups = problem_->row_groups();
  const curvature::Derivatives found = derivatives(loss, groups, borders_rows_);
  const BlockStep step = block_step(
      *problem_, *panel_, groups, with_damped_couplings(*problem_, *panel_, found), borders_rows_);
  Tensors effects = step.reshaping;
  const Tensors moves = moves_of(*problem_, *panel_, step.directions);
  for (const int number : groups) {
    const Group& group = sparsity.groups[number];
    for (const int member : group.members) {
      const Parameter& location = *problem_->locations[member];
      effects.push_back(location.update(location.whole, location.value + moves[member]));
    }
    const std::string& name = sparsity.unknowns[group.members.front()].name;
    if (group.plates.size() == 1) {
      // A short minibatch leaves the other blocks of the one before.
      const Tensor& blocks = step.blocks.at(number);
      const Tensor& array = row_blocks_[number] =
          keep("blocks of " + name, blocks.dtype(), with_axis(blocks.shape(), 2, blocks.size(2)));
      effects.push_back(
          assign(window(array, 2, scalar(0, DType::Int64), blocks.shape()[2]), blocks));
    }
    if (!borders_rows_) continue;
    const Tensor& response = step.directions.at(number).response;
    row_responses_[number].response =
        keep("response of " + name, response.dtype(), response.shape());
    effects.push_back(assign(row_responses_[number].response, response));
  }
  effects.push_back(assign(
      tally_, stack({step.gain, step.flat, panel_->inputs().row_weight * step.cramped}), Fn::Add));
  if (!borders_rows_) return effects;
  rows_schur_ = keep("Schur complement", DType::Float64, step.schur_complement.shape());
  effects.push_back(assign(rows_schur_, step.schur_complement, Fn::Add));
  append(effects, summing(found));
  return effects;
}

void Sweep::compile_round() {
  const auto& inputs = panel_->inputs();
  const bool draws_anew = draws_->draws_each_step();
  const Tensor priors = problem_->loss(/*reads_minibatch=*/false);
  const Tensor streamed = problem_->loss(/*reads_minibatch=*/true);
  const Tensor weighted =
      inputs.row_weight * streamed + (draws_anew ? inputs.prior_weight * priors : 0);
  const Tensor shared_loss = mean_at(priors, draws_->pair()) - draws_->shared_entropy();

  const Tensor loss = mean_at(streamed, draws_->pair()) - draws_->row_entropy();
  ProgramGraph rows = program_computing({draws_anew ? loss + shared_loss : loss}, true);
  if (steps_rows_) append(rows.phases.back().effects, stepping_rows(weighted));
  if (!borders_rows_ && (has_border_ || !groups_.empty())) {
    // In a phase of their own, the sums see the rows where they have moved to.
    if (steps_rows_) rows.phases.push_back({.name = "sum"});
    append(rows.phases.back().effects, summing(derivatives(weighted, groups_, has_border_)));
  }
  if (draws_anew) rows.phases.insert(rows.phases.begin(), {"draw", draws_->drawing()});
  rows_job_ = panel_->add(rows);
  if (panel_->fit().options().profile) rows_job_->timings.emplace();

  ProgramGraph begin =
      program_computing({draws_anew ? scalar(0, DType::Float64) : shared_loss}, true);
  if (!draws_anew) {
    append(begin.phases[0].effects,
           summing(derivatives(inputs.prior_weight * priors, groups_, has_border_)));
    begin.phases.insert(begin.phases.begin(), {"draw", draws_->drawing()});
  }
  const auto decayed = [&](const Tensor& total) {
    return cast(inputs.decay, total.dtype()) * finite_or(total, 0);
  };
  Tensors clearing{assign(tally_, scalar(0, DType::Float64))};
  for (const auto& [unknown, total] : sums_.gradients)
    clearing.push_back(assign(total, scalar(0, total.dtype())));
  for (const auto& [pair, total] : sums_.hessian) clearing.push_back(assign(total, decayed(total)));
  append(clearing, scales_.summing());
  if (rows_schur_.defined())
    clearing.push_back(assign(rows_schur_, where(arange(rows_schur_.size(1)) < rows_schur_.size(0),
                                                 decayed(rows_schur_), 0)));
  begin.phases.insert(begin.phases.begin(), {"clear", clearing});
  begin_job_ = panel_->add(begin);
}

// Each round adds its curvature with a weight of 1, so the running average is the rate times the
// sum.
void Sweep::compile_solution() {
  const Sparsity& sparsity = problem_->sparsity();
  const Tensor& rate = panel_->inputs().rate;
  curvature::Derivatives averages = with_damped_couplings(*problem_, *panel_, sums_);
  for (auto& [pair, part] : averages.hessian) part = cast(rate, part.dtype()) * part;
  averages.hessian = scales_.with_present_priors(std::move(averages.hessian));
  const BlockStep step = block_step(*problem_, *panel_, groups_, averages, has_border_);

  Tensors effects = step.reshaping;
  for (const auto& [number, direction] : step.directions) {
    const Group& group = sparsity.groups[number];
    const auto stored = [&](const char* what, const Tensor& value) {
      if (!value.defined()) return value;
      const Attributed same(problem_->locations[group.members.front()]->whole);
      const Tensor array =
          keep(what + sparsity.unknowns[group.members.front()].name, value.dtype(), value.shape());
      effects.push_back(assign(array, value));
      return array;
    };
    directions_[number] = {stored("step of ", direction.own),
                           stored("response of ", direction.response)};
  }

  Tensors results{stack({step.gain, step.longest, step.flat, step.cramped})};
  if (has_border_) {
    const Group& border = sparsity.border;
    const std::int64_t width = sparsity.width(border);
    Tensor schur = step.schur_complement.defined() ? step.schur_complement
                                                   : zeros({width, width + 1}, DType::Float64);
    if (rows_schur_.defined())
      schur = schur + where(arange(width + 1) < width, rate, 1) * rows_schur_;
    const Tensor held = assembled(averages.hessian, sparsity, border, border, DType::Float64);
    const Tensor gradient =
        sparsity.packed(border, [&](int member) { return sums_.gradients.at(member); });
    append(results, {held, held + slice(schur, 1, 0, width),
                     reshape(slice(schur, 1, width, width + 1), {width}) - gradient,
                     sparsity.packed(border, [&](int member) { return problem_->unit(member); }),
                     sparsity.packed(
                         border, [&](int member) { return problem_->least_precision(member); })});
  }
  ProgramGraph graph = program_computing(results, true);
  append(graph.phases[0].effects, effects);
  solve_job_ = panel_->add(graph);
}

void Sweep::compile_moves() {
  const Sparsity& sparsity = problem_->sparsity();
  const auto& inputs = panel_->inputs();
  Tensors moves = moves_of(*problem_, *panel_, directions_);
  Tensors effects;
  for (const int member : sparsity.border.members) {
    moves[member] =
        cast(sparsity.unpacked(inputs.border_step, member, sparsity.border), problem_->dtype);
    const Parameter* log_scale = problem_->log_scales[member];
    if (log_scale == nullptr) continue;
    const Tensor value =
        -0.5 * log(sparsity.unpacked(inputs.border_precision, member, sparsity.border));
    effects.push_back(assign(log_scale->whole, finite_or(value, log_scale->whole)));
  }

  // The rows follow the border only in their next step, but a trial must see that they will.
  const Tensors following = moves_of(*problem_, *panel_, row_responses_, /*moves_own=*/false);
  Draws::Pair points = draws_->pair();
  for (std::size_t unknown = 0; unknown < moves.size(); ++unknown) {
    const Tensor& move = moves[unknown].defined() ? moves[unknown] : following[unknown];
    if (!move.defined()) continue;
    for (Tensors& values : points) values[unknown] = values[unknown] + move;
    const Tensor& location = problem_->locations[unknown]->whole;
    if (moves[unknown].defined()) effects.push_back(assign(location, location + move));
  }
  if (effects.empty()) return;
  move_job_ = panel_->add({.phases = {{"move", effects}}});
  trial_job_ = panel_->add(
      program_computing({mean_at(problem_->loss(true) + problem_->loss(false), points)}, true));
}

Tensors Sweep::totals() const {
  Tensors all{tally_};
  for (const auto& [unknown, total] : sums_.gradients) all.push_back(total);
  for (const auto& [pair, total] : sums_.hessian) all.push_back(total);
  if (rows_schur_.defined()) all.push_back(rows_schur_);
  append(all, scales_.totals());
  return all;
}

Tensors Sweep::arrays() const {
  Tensors all = totals();
  for (const auto& [group, blocks] : row_blocks_) all.push_back(blocks);
  return all;
}

double Sweep::begin() {
  panel_->run(*begin_job_);
  return panel_->result(*begin_job_, 0)[0];
}

double Sweep::take_rows() {
  panel_->controls.border_step.setZero();
  panel_->run(*rows_job_);
  return panel_->result(*rows_job_, 0)[0];
}

void Sweep::settle_rows() {
  panel_->controls.border_step.setZero();
  if (!steps_rows_ || groups_.empty()) return;
  // The tally is to count each row once.
  const Tensor tally = panel_->fit().machine().read(tally_);
  panel_->run(*rows_job_, rows_job_->graph.phases.size() - 1);
  panel_->fit().machine().write(tally_, tally);
}

Findings Sweep::solve(bool holds_border) {
  Machine& machine = panel_->fit().machine();
  if (Ranks* ranks = panel_->fit().ranks()) {
    for (const Tensor& array : totals()) machine.sum_over(*ranks, array);
  }
  const Vector tally = vector_of(machine.read(tally_));
  panel_->run(*solve_job_);
  const auto result = [&](std::size_t number) { return panel_->result(*solve_job_, number); };
  const Vector own = result(0);
  Findings found{own[0] + tally[0], own[1], own[2] + tally[1], own[3] + tally[2]};
  if (!has_border_) return found;

  const Index width = panel_->controls.border_step.size();
  const auto matrix = [&](std::size_t number) {
    return Matrix(result(number).reshaped(width, width));
  };
  const BorderSystem system{matrix(1), matrix(2), result(3), result(4), result(5)};
  found.border = border_step(
      system, problem_->dtype == DType::Float32 ? std::numeric_limits<float>::epsilon() : 1e-14);
  if (holds_border) found.border.direction.setZero();
  const Vector taken = found.border.move(panel_->controls.rate, 1) / panel_->controls.rate;
  found.gain += taken.dot(Vector(product(found.border.metric, taken))) / 2;
  scales_.hasten(found.border.direction);
  const Sparsity& sparsity = problem_->sparsity();
  for (const int member : sparsity.border.members) {
    if (sparsity.unknowns[member].feeds_exponential || problem_->log_scales[member] == nullptr)
      continue;
    const Vector diagonal = system.held.diagonal().segment(
        sparsity.first_slot(member, sparsity.border), sparsity.width(member, sparsity.border));
    found.flat += static_cast<double>((diagonal.array() <= 0).count());
  }
  return found;
}

double Sweep::loss_after_move() {
  if (!trial_job_) return 0;
  panel_->run(*trial_job_);
  return panel_->total(panel_->result(*trial_job_, 0)[0]) / panel_->ranks();
}

void Sweep::move() {
  if (move_job_) panel_->run(*move_job_);
}

}  // namespace ppl::newton
