// What stands behind a `Trainer` or an `SVI`: the traces, their programs, and the machine that they
// share. The engine compiles and runs steps, and leaves any strategy to a `Controller`.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "distributions/checks.hpp"
#include "effects/feeds.hpp"
#include "effects/minibatches.hpp"
#include "effects/surroundings.hpp"
#include "inference/engine/controller.hpp"
#include "inference/engine/fault.hpp"
#include "inference/engine/lbfgs_driver.hpp"
#include "inference/engine/program_context.hpp"
#include "inference/engine/shuffle.hpp"
#include "inference/engine/step.hpp"
#include "inference/guides/structure.hpp"
#include "inference/objectives/elbo.hpp"
#include "inference/objectives/estimators.hpp"
#include "ppl/guides.hpp"
#include "ppl/trainer.hpp"
#include "runtime/collectives.hpp"

namespace ppl {

/// Throws `Error` for a setting that is out of range.
void check(const FitOptions& options);

/// One run of the guide and the model for a step, and the estimate of the ELBO that it gives.
struct TracedElbo {
  Traces traces;
  Tensor estimate;
  /// The new value of each state that was set.
  NamedTensors states;
  Particles particles{};
  GuideStructure structure{};
  std::vector<DeferredChecks::Check> checks{};
};

/// One run of the guide and the model for the posterior, with layers in evaluation mode and every
/// latent drawn.
struct FittedTraces {
  Trace guide;
  Trace model;
  /// For the latents that were summed out: a joint draw, and their marginals.
  NamedTensors discrete{};
  NamedTensors probabilities{};
  /// The model with its observations drawn anew, once that has been asked for.
  std::optional<Trace> redrawn{};
};

class FitEngine {
 public:
  using UpdateRule = std::variant<Optimizer, ScaledAdam::Settings>;
  using ControllerFactory = std::function<std::unique_ptr<Controller>(FitEngine&)>;

  /// Without a guide, the model is a plain loss. `make_controller` is called once the model is
  /// traced and before the budget is applied, so the budget covers the controller's programs.
  FitEngine(Model model, std::optional<Guide> guide, const UpdateRule& rule,
            const FitOptions& options, const ControllerFactory& make_controller = {});

  const Model& model() const { return model_; }
  const Guide& guide() const { return *guide_; }
  const FitOptions& options() const { return options_; }
  /// The model's starting trace, from which an automatic guide is built.
  const Trace& prior() const { return prior_; }
  /// The ELBO as it is traced without any handler from outside.
  const TracedElbo& plain() const { return plain_; }
  const std::vector<SiteInfo>& sites() const { return sites_; }

  Minibatches& minibatches() { return minibatches_; }
  Feeds& feeds() { return feeds_; }
  /// Null unless the guide reads the draws of a sampler.
  const StoredDraws* stored_draws() const { return draw_feed_.draws(); }
  /// The input that picks a program's random draws.
  const Tensor& stream() const { return stream_; }
  const Parameters& parameters() const { return parameters_; }
  Updates& updates() { return updates_; }
  /// The variable that holds the `StepStatus`.
  const Tensor& status_variable() const { return status_; }

  /// The machine, whose arena may not be allocated yet.
  Machine& machine() { return machine_; }
  const Machine& machine() const { return machine_; }
  MemoryReport memory() const;
  /// Compiles the step, and makes room for the optimiser's state, unless that has been done.
  void prepare_gradient_steps();
  /// The optimiser's arrays, by parameter. Empty if the controller makes steps of its own.
  const std::map<std::string, Tensors>& optimizer_states() const;
  const Job& step_job() const;

  /// Null for a fit that simply follows its optimiser.
  const Controller* controller() const { return controller_.get(); }
  Controller* controller() { return controller_.get(); }
  bool has_controller() const { return controller_ != nullptr; }
  bool has_ended() { return controller_ && controller_->state() != Verdict::State::Running; }
  /// Whether the guide has reached the posterior's bulk, though not yet its best fit.
  bool has_settled() { return controller_ && controller_->has_settled(); }
  Verdict verdict();
  /// Whether the caller has handlers active on this thread.
  static bool has_outer_handlers() { return !Surroundings().empty(); }

  // Running steps, in stepping.cpp.

  /// The machine, once every parameter has been given its starting value.
  Machine& started();
  ProgramContext context() { return {started(), minibatches_, &feeds_, stream_, &draw_feed_}; }
  std::int64_t steps() const { return steps_; }
  /// Starts one update, on `batch` or on the next rows. `checked_status` gives its result.
  void launch_step(const Batch& batch);
  /// Waits for the steps so far. Without a controller, it also reports skipped updates.
  StepStatus checked_status();
  /// Runs the compiled step on the rows that are selected.
  void take_step();
  /// The loss that the next step would see on the rows that are selected.
  double loss_now();
  LossAndGradients gradients(const Batch& batch);
  /// The gradients on the last step's rows and draws, at the parameters as they are now.
  LossAndGradients last_gradients();
  /// The ELBO of all rows, averaged over the draws numbered from `first` on. A number gives the
  /// same draw at every call.
  double elbo(int draws, int first = 0);

  // Changing the state from outside a step, in state.cpp.

  void feed(const NamedTensors& values);
  void set_parameter(const Tensor& whole, const Tensor& constant);
  void write_state(const Tensor& array, std::int64_t first_byte, std::span<const std::byte> bytes);
  void set_steps(std::int64_t steps);
  /// Gives every parameter its starting value again.
  void start_over();
  /// Calls `update`, which computes states from the parameters, unless the parameters and inputs
  /// are as they were at the last call.
  void update_derived_states(const std::function<void(FitEngine&)>& update);

  // Traces for results, in fitted.cpp.

  Tensors evaluate(const std::function<Tensors()>& function);
  FittedTraces& fitted();
  const Trace& redrawn();

  // Fits over several processes, in ranks.cpp.

  /// Null for one process.
  Ranks* ranks() const { return if_several(options_.ranks); }
  /// Whether the parameter's rows are divided among ranks.
  bool is_by_rank(const Parameter& parameter) const;
  /// For a parameter that is divided among ranks: a mask that is true in this rank's rows.
  Tensor own_rows(const Parameter& parameter) const;
  void gather_rows();

  /// The plate whose rows are divided among ranks, or null.
  const SubsampledPlate* partitioned() const {
    return partitioned_plate_ ? &minibatches_.plates()[*partitioned_plate_] : nullptr;
  }

  /// The length of the fit as the caller has announced it, or 0.
  std::int64_t expected_steps = 0;
  /// The points at which the density of all rows has been evaluated, outside the compiled step.
  std::int64_t density_evaluations = 0;
  /// Called between those evaluations. Under deterministic ADVI and in a check of the guide it may
  /// throw `Paused`, and a step then leaves no trace.
  std::function<void()> heartbeat{};
  UserWords words{};

 private:
  /// A program that gives some parameters their starting values, and has yet to run.
  struct PendingStart {
    JobHandle job;
    /// Empty for the parameters that all rows share.
    std::string plate;
  };

  /// Calls `trace` with the fit's own handlers active.
  void with_handlers(const std::function<void()>& trace);
  void after_fit(const std::function<void()>& trace);
  /// With the number of a deferred check that failed, it throws that check's refusal.
  TracedElbo traced(std::optional<std::size_t> failed_check = {});
  void compile_plain();
  void compile_plain_and_check_data();
  void compile_step();
  void add_shuffle(const SubsampledPlate& plate);
  void allow_short(SubsampledPlate& plate);
  void adopt_new_parameters();
  void schedule_starts(std::size_t first);
  void run_starts();
  void fill(const Job& job, const Inputs& inputs, std::int64_t stream);
  /// Throws `FitError` unless the first loss and gradient are those of the CPU. In gpu_check.cpp.
  void check_against_cpu();
  LossAndGradients gradients_of(std::int64_t step);
  void forget_derived();
  StepStatus read_status() { return read_record<StepStatus>(machine_, status_); }
  void select(const Batch& batch);
  void prepare_step(const Batch& batch);
  void run(Job& job, std::int64_t stream, std::size_t phases = Machine::all_phases);
  void partition_rows();
  void check_own(const Batch& batch) const;

  Model model_;
  std::optional<Guide> guide_;
  FitOptions options_;

  Machine machine_;
  Minibatches minibatches_;
  Feeds feeds_;
  DrawFeed draw_feed_;
  Parameters parameters_;
  Updates updates_;
  /// How many of the parameters have their place in the arena and their optimiser's state.
  std::size_t adopted_ = 0;
  Tensor status_ = record_variable<StepStatus>("the step's status");
  Tensor stream_ = variable("the step's random draws", Role::Minibatch, DType::Int64, {});

  Trace prior_;
  TracedElbo plain_;
  std::optional<FittedTraces> fitted_;
  /// The step at which the derived states were computed, if they still hold.
  std::optional<std::int64_t> derived_at_step_;
  std::vector<SiteInfo> sites_;
  std::vector<PendingStart> pending_starts_;
  Tensor elbo_result_;
  JobHandle elbo_job_;
  /// The caller's handlers that the step was compiled under.
  std::optional<Surroundings> surroundings_;
  StepGraph step_;
  JobHandle step_job_;
  std::optional<LbfgsDriver> lbfgs_driver_;
  std::unique_ptr<Controller> controller_;

  /// The number of the plate whose rows are divided among ranks.
  std::optional<std::size_t> partitioned_plate_;
  /// One shuffle for each subsampled plate.
  std::vector<Shuffle> shuffles_;
  /// Room to check a caller's minibatch without allocating.
  std::vector<std::int64_t> sorted_rows_;
  std::int64_t steps_ = 0;
  bool has_gradient_steps_ = false;
  bool has_warned_of_skips_ = false;
  bool is_device_trusted_ = false;
};

}  // namespace ppl
