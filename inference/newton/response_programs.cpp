// The programs of `LinearResponse`: passes over the rows, and arithmetic on whole fields.
#include <algorithm>

#include "graph/shapes.hpp"
#include "graph/vjp.hpp"
#include "inference/curvature/elimination.hpp"
#include "inference/engine/engine.hpp"
#include "inference/newton/linear_response.hpp"
#include "ppl/grad.hpp"
#include "ppl/ops.hpp"
#include "runtime/eval.hpp"

namespace ppl::newton {
namespace {

/// The guide's covariance given the border, times a vector that is given by group. The guide draws
/// by a linear map of noise, so this is that map times its transpose.
Tensors times_covariance(const Problem& problem, const Sparsity& whole, const Tensors& vector) {
  Tensors noise;
  for (const Tensor& each : vector) noise.push_back(storage_for(each, nullptr));
  const std::vector<Regressions> regressions = problem.regressions(&Parameter::whole);
  Tensors pulled = vjp(local_offsets(whole, regressions, noise), vector, noise);
  NodeMap<Tensor> unused;
  for (const Tensor& each : noise) unused[id(each)] = zeros(each.shape(), each.dtype());
  pulled = substitute(pulled, unused);
  for (std::size_t number = 0; number < pulled.size(); ++number)
    pulled[number] = pulled[number] * whole.packed(whole.groups[number], [&](int member) {
      return exp(2 * problem.log_scales[member]->whole);
    });
  return local_offsets(whole, regressions, pulled);
}

}  // namespace

LinearResponse::LinearResponse(const Problem& problem, ControlPanel& panel, const Draws& draws)
    : problem_(&problem),
      panel_(&panel),
      whole_(problem.sparsity().whole()),
      basis_(Matrix::Zero(whole_.width(whole_.border), whole_.width(whole_.border))),
      solution_(field("response")),
      residual_(field("residual")),
      direction_(field("direction")),
      product_(field("product")),
      coefficients_(panel.keep("coefficients", DType::Float64, {2})),
      weights_(panel.keep("weights of the basis", problem.dtype, {basis_.rows()})),
      mixing_(panel.keep("change of the basis", problem.dtype, {basis_.rows(), basis_.rows()})),
      last_move_(panel.keep("last move of the border", DType::Float64, {basis_.rows()})) {
  compile_passes(draws);
  compile_algebra();
}

LinearResponse::Field LinearResponse::field(const std::string& name) {
  Field arrays;
  for (const Parameter* location : problem_->locations) {
    const Attributed same(location->whole);
    const bool is_border = std::ranges::count(whole_.border.members, std::ssize(arrays)) > 0;
    arrays.push_back(panel_->keep(name + " of " + location->latent,
                                  is_border ? DType::Float64 : problem_->dtype,
                                  location->whole.shape()));
  }
  return arrays;
}

Tensor LinearResponse::responses_of(const Group& group) {
  if (const Parameter* own = problem_->regression(group, ParameterRole::Response))
    return own->whole;
  Shape shape = group.blocks();
  shape.insert(shape.begin(), {whole_.width(group), basis_.rows()});
  const Parameter& first = *problem_->locations[group.members.front()];
  const Attributed same(first.whole);
  return panel_->keep("responses of " + first.latent, problem_->dtype, shape);
}

void LinearResponse::compile_passes(const Draws& draws) {
  const Sparsity& sparsity = problem_->sparsity();
  const auto& inputs = panel_->inputs();
  Tensors unknowns;
  Tensors directions;
  for (std::size_t unknown = 0; unknown < product_.size(); ++unknown) {
    unknowns.push_back(sparsity.unknowns[unknown].value);
    directions.push_back(problem_->locations[unknown]->part_of(direction_[unknown]));
  }
  for (const int member : sparsity.border.members)
    directions[member] =
        cast(sparsity.unpacked(inputs.border_step, member, sparsity.border), problem_->dtype);
  draw_job_ = panel_->add({.phases = {{"draw", draws.drawing()}}});

  const auto summing = [&](bool reads_minibatch, bool is_hessian) {
    const Tensor weight = reads_minibatch ? inputs.row_weight : inputs.prior_weight;
    Tensors general = grad(weight / 2 * problem_->loss(reads_minibatch), unknowns);
    Tensor slope = zeros({}, DType::Float64);
    for (std::size_t unknown = 0; unknown < general.size(); ++unknown)
      slope = slope + cast(sum(general[unknown] * directions[unknown]), DType::Float64);
    if (is_hessian) general = grad(slope, unknowns);
    const Tensors plus = problem_->at(general, draws.pair()[0]);
    const Tensors minus = problem_->at(general, draws.pair()[1]);
    const Tensor parity = is_hessian ? cast(take(coefficients_, 0), problem_->dtype) : 1;
    Tensors effects;
    for (std::size_t unknown = 0; unknown < general.size(); ++unknown) {
      const Parameter& location = *problem_->locations[unknown];
      const Tensor value = plus[unknown] + parity * minus[unknown];
      if (!location.plate) {
        effects.push_back(assign(product_[unknown], value, reads_minibatch ? Fn::Add : Fn::Copy));
      } else if (reads_minibatch) {
        effects.push_back(location.update(product_[unknown], value));
      }
    }
    return panel_->add({.phases = {{"sum", effects}}});
  };
  gradient_pass_ = {summing(false, false), summing(true, false)};
  hessian_pass_ = {summing(false, true), summing(true, true)};
}

void LinearResponse::compile_algebra() {
  const Tensor first = cast(take(coefficients_, 0), problem_->dtype);
  const Tensor second = cast(take(coefficients_, 1), problem_->dtype);
  // A coefficient of 0 must also clear what is not finite.
  const auto times = [](const Tensor& coefficient, const Tensor& x) {
    return at_nonzeros(coefficient, coefficient * x);
  };
  const auto by_slot = [&](const Group& group, const Field& field) {
    return whole_.packed(group, [&](int member) { return field[member]; });
  };
  Tensors residuals;
  for (const Group& group : whole_.groups) residuals.push_back(by_slot(group, residual_));
  const Tensors preconditioned = times_covariance(*problem_, whole_, residuals);

  Tensor curve = zeros({}, DType::Float64);
  Tensor residual = curve;
  Tensor projection = zeros({basis_.rows()}, DType::Float64);
  Tensors advancing, preconditioning, turning, loading, storing, mixing, moving;
  for (std::size_t number = 0; number < whole_.groups.size(); ++number) {
    const Group& group = whole_.groups[number];
    const Tensor response = responses_of(group);
    // The ranks add their sums, and each has all of the shared unknowns.
    const double share = problem_->sparsity().groups[number].has_rows() ? 1 : 1 / panel_->ranks();
    const Tensor weights = along_axis(weights_, 1, response.rank());
    const Tensor loaded = sum(weights * response, 1);
    for (const int member : group.members) {
      const Tensor& location = problem_->locations[member]->whole;
      const Tensor scaled = whole_.unpacked(preconditioned[number], member, group);
      curve = curve + share * cast(sum(direction_[member] * product_[member]), DType::Float64);
      residual = residual + share * cast(sum(residual_[member] * scaled), DType::Float64);
      advancing.push_back(
          assign(solution_[member], times(first, solution_[member]) + second * direction_[member]));
      advancing.push_back(
          assign(residual_[member], times(first, residual_[member]) - second * product_[member]));
      preconditioning.push_back(assign(product_[member], scaled));
      turning.push_back(
          assign(direction_[member], first * product_[member] + times(second, direction_[member])));
      loading.push_back(assign(direction_[member], whole_.unpacked(loaded, member, group)));
      moving.push_back(assign(location, location + direction_[member]));
    }
    std::vector<int> others{0};
    for (int axis = 2; axis < response.rank(); ++axis) others.push_back(axis);
    projection =
        projection + share * cast(sum(response * expand_dims(by_slot(group, product_), 1), others),
                                  DType::Float64);
    storing.push_back(
        assign(response, weights * expand_dims(by_slot(group, solution_), 1), Fn::Add));
    Shape broadcast = mixing_.shape();
    broadcast.resize(response.rank(), 1);
    mixing.push_back(assign(
        response, times(first, curvature::block_product(response, reshape(mixing_, broadcast)))));
  }
  for (const int member : whole_.border.members) {
    const Tensor& location = problem_->locations[member]->whole;
    moving.push_back(assign(
        location, location + whole_.unpacked(panel_->inputs().border_step, member, whole_.border)));
  }

  const auto job = [&](const Tensors& effects) {
    return panel_->add({.phases = {{"response", effects}}, .repeats = false});
  };
  ProgramGraph advance = program_computing({residual}, false);
  advance.phases[0].effects.insert(advance.phases[0].effects.end(), preconditioning.begin(),
                                   preconditioning.end());
  advance.phases.insert(advance.phases.begin(), {"advance", advancing});
  advance_job_ = panel_->add(advance);
  curve_job_ = panel_->add(program_computing({curve}, false));
  project_job_ = panel_->add(program_computing({projection}, false));
  turn_job_ = job(turning);
  load_job_ = job(loading);
  store_job_ = job(storing);
  mix_job_ = job(mixing);
  move_job_ = job(moving);
}

}  // namespace ppl::newton
