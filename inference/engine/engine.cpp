// Tracing a fit, and compiling its programs.
#include "inference/engine/engine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>
#include <variant>

#include "distributions/checks.hpp"
#include "effects/particle.hpp"
#include "effects/site.hpp"
#include "effects/stack.hpp"
#include "inference/engine/data_checks.hpp"
#include "inference/engine/dependence.hpp"
#include "inference/engine/rollback.hpp"
#include "inference/guides/start.hpp"
#include "ppl/error.hpp"
#include "ppl/ops.hpp"
#include "runtime/eval.hpp"

namespace ppl {
namespace {

/// Refuses an estimate that uses a scan's argument outside the scan, where it has no value.
void refuse_escaped(const Tensor& estimate) {
  const auto has_escaped = [](const Tensor& x) {
    return x->op == Op::Variable && x->attributes.role == Role::Temporary;
  };
  if (std::ranges::none_of(topological_order({estimate}), has_escaped)) return;
  throw Error(
      "a value from inside the body of a scan is used outside it; return it among the scan's "
      "outputs");
}

Updates updates_for(const FitEngine::UpdateRule& rule, const Parameters& parameters,
                    const Minibatches& minibatches) {
  if (const auto* optimizer = std::get_if<Optimizer>(&rule)) return Updates(*optimizer);
  return Updates(ScaledAdam(std::get<ScaledAdam::Settings>(rule), parameters, minibatches));
}

}  // namespace

void check(const FitOptions& options) {
  check(options.elbo);
  for (const std::optional<double>& bound : {options.clip.value, options.clip.norm}) {
    if (!bound || *bound > 0) continue;
    throw Error(fmt::format("gradients are clipped to {}, but the bound must be positive", *bound));
  }
  if (is_real(options.precision)) return;
  throw Error(fmt::format("the precision must be float32 or float64, not {}",
                          to_string(options.precision)));
}

FitEngine::FitEngine(Model model, std::optional<Guide> guide, const UpdateRule& rule,
                     const FitOptions& options, const ControllerFactory& make_controller)
    : model_(std::move(model)),
      guide_(std::move(guide)),
      options_(options),
      machine_(DeviceOptions{options.threads, options.device, 0, options.tensor_cores},
               if_several(options.ranks)),
      parameters_(options.precision),
      updates_(updates_for(rule, parameters_, minibatches_)) {
  check(options);
  machine_.keep(status_);
  if (const auto* optimizer = std::get_if<Optimizer>(&rule)) {
    if (const auto* lbfgs = std::get_if<LBFGS>(&optimizer->rules().front().method))
      lbfgs_driver_.emplace(*lbfgs, machine_, status_);
  }
  if (ranks() != nullptr) partition_rows();
  compile_plain_and_check_data();
  for (const Site& site : plain_.traces.model.sites()) sites_.push_back(site_info(site));
  for (const Site& site : plain_.traces.enumerated()) {
    std::ranges::find(sites_, site.name, &SiteInfo::name)->classes =
        site.distribution.categories().value_or(0);
  }
  updates_.check_rules(parameters_);
  check_dependence(plain_.estimate, parameters_);
  for (const SubsampledPlate& plate : minibatches_.plates()) add_shuffle(plate);
  if (make_controller) controller_ = make_controller(*this);
  if (!controller_) prepare_gradient_steps();
  // A rank may be unable to read the rows of the others.
  if (options.memory > 0 && ranks() == nullptr) minibatches_.offer_data_to(machine_);
  machine_.set_budget(options.memory);
}

void FitEngine::with_handlers(const std::function<void()>& trace) {
  Rollback rollback(parameters_);
  const Scope batched(minibatches_);
  const Scope fed(feeds_);
  const Scope drawn(draw_feed_);
  const Scope stored(parameters_);
  // The innermost seed wins, so ours would silence one that the caller has put around the step.
  std::optional<Scope> seeded;
  if (innermost_handler<Seed>() == nullptr)
    seeded.emplace(Seed(options_.seed, stream_, options_.precision));
  trace();
  rollback.dismiss();
  adopt_new_parameters();
}

TracedElbo FitEngine::traced(std::optional<std::size_t> failed_check) {
  TracedElbo result;
  const DeferredChecks deferred(failed_check);
  with_handlers([&] {
    StateUpdates states;
    const Scope updated(states);
    Particle particle;
    std::optional<Scope> numbered;
    if (options_.elbo.particles > 1) numbered.emplace(particle);
    const Scope described(result.structure);
    result.traces = trace_guide_and_model(model_, guide_.value_or([] {}), prior_, options_);
    result.particles = {numbered ? particle.number() : Tensor(), options_.elbo.particles};
    result.estimate = estimate_elbo(result.traces, options_.elbo, result.particles.variable);
    refuse_escaped(result.estimate);
    // States follow the first particle.
    for (const auto& [name, value] : states.latest) {
      result.states[name] =
          substitute({value}, {{id(particle.number()), scalar(0, DType::Int64)}})[0];
    }
  });
  feeds_.note_lookups({result.estimate});
  result.checks = deferred.checks();
  return result;
}

void FitEngine::compile_plain() {
  const Isolation isolation;
  if (guide_) {
    const Scope batched(minibatches_);
    const Scope fed(feeds_);
    prior_ = starting_trace(model_, options_);
  }
  plain_ = traced();
  if (!guide_) return;
  const ProgramGraph graph = program_computing({plain_.estimate}, false);
  elbo_result_ = graph.results.front();
  elbo_job_ = machine_.add(graph);
}

void FitEngine::compile_plain_and_check_data() {
  compile_plain();
  if (const std::optional<std::size_t> failed =
          failed_check(plain_.checks, plain_.traces, minibatches_)) {
    const Isolation isolation;
    traced(failed);
  }
}

// Traces the model again with a minibatch of varying length. If the model cannot take one, the
// rollback lets the fit go on with full minibatches.
void FitEngine::allow_short(SubsampledPlate& plate) {
  if (plate.length.defined()) return;
  started();
  Rollback rollback(minibatches_, parameters_, prior_, plain_);
  Minibatches::allow_short(plate);
  compile_plain();
  rollback.dismiss();
  surroundings_.reset();
  fitted_.reset();
}

void FitEngine::compile_step() {
  // If compiling throws, the next step must not find the old program and take it for the new one.
  surroundings_.reset();
  Surroundings surroundings;
  const Scope live(surroundings);
  const TracedElbo elbo = surroundings.empty() ? plain_ : traced();
  step_ = step_graph({-elbo.estimate, elbo.states, partitioned()}, parameters_, updates_,
                     options_.clip, status_);
  step_job_.reset();
  step_job_ = machine_.add(step_.program);
  if (options_.profile) step_job_->timings.emplace();
  if (lbfgs_driver_) {
    check_searchable(*step_job_, minibatches_, stream_, options_.clip);
    lbfgs_driver_->follow(step_, *step_job_, parameters_);
  }
  surroundings_ = surroundings;
  for (const SubsampledPlate& plate : minibatches_.plates().subspan(shuffles_.size()))
    add_shuffle(plate);
}

void FitEngine::add_shuffle(const SubsampledPlate& plate) {
  shuffles_.emplace_back(plate, Noise::over({}, options_.seed).fork("rows").fork(plate.name).key);
  sorted_rows_.reserve(plate.batch);
}

void FitEngine::prepare_gradient_steps() {
  if (std::exchange(has_gradient_steps_, true)) return;
  for (const auto& [name, arrays] : updates_.states()) {
    for (const Tensor& array : arrays) machine_.keep(array);
  }
  compile_step();
}

const std::map<std::string, Tensors>& FitEngine::optimizer_states() const {
  static const std::map<std::string, Tensors> none;
  return !controller_ || controller_->takes_gradient_steps() ? updates_.states() : none;
}

const Job& FitEngine::step_job() const {
  return !controller_ || controller_->takes_gradient_steps() ? *step_job_ : *controller_->own_job();
}

void FitEngine::adopt_new_parameters() {
  const std::size_t first = adopted_;
  while (adopted_ < parameters_.all().size()) {
    const Parameter& parameter = parameters_.all()[adopted_++];
    machine_.keep(parameter.whole);
    for (const Tensor& array : updates_.adopt(parameter)) {
      if (has_gradient_steps_) machine_.keep(array);
    }
  }
  schedule_starts(first);
}

void FitEngine::schedule_starts(std::size_t first) {
  std::map<std::string, Tensors> starts;
  for (const Parameter& parameter : parameters_.all() | std::views::drop(first)) {
    starts[parameter.plate ? parameter.plate->name() : ""].push_back(
        parameter.update(parameter.whole, parameter.initial));
  }
  for (const auto& [plate, effects] : starts) {
    pending_starts_.push_back(
        {machine_.add({.phases = {{"start", effects}}, .repeats = false}), plate});
  }
}

MemoryReport FitEngine::memory() const {
  MemoryReport report = machine_.memory();
  report.data += minibatches_.resident_bytes();
  if (lbfgs_driver_) report.history = lbfgs_driver_->bytes();
  if (controller_) report.history = controller_->host_bytes();
  return report;
}

Verdict FitEngine::verdict() {
  if (controller_) return controller_->verdict();
  return {.reason = "convergence is not checked when the optimiser and the steps are given"};
}

}  // namespace ppl
