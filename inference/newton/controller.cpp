#include "inference/newton/controller.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "graph/shapes.hpp"
#include "inference/engine/engine.hpp"
#include "inference/newton/constants.hpp"
#include "inference/newton/linear_response.hpp"
#include "inference/newton/rebasing.hpp"
#include "inference/newton/schedule.hpp"
#include "inference/newton/trust_region.hpp"

namespace ppl::newton {
namespace {

using State = Verdict::State;

struct Progress {
  enum class Phase : std::uint8_t {
    /// The border is held while the others grow out of their start. A scale that met them there
    /// would shrink to fit them, and stay in the neck of the funnel.
    Waiting,
    /// All unknowns are stepped.
    Joint,
    /// The next step measures the border's marginal posterior, and moves the border by that.
    Measuring,
    /// The border is held while the others catch up with it.
    Settling,
  };

  constexpr void for_each_field(const auto& visit) {
    schedule.for_each_field(visit);
    visit("state", state);
    visit("phase", phase);
    visit("first_step", first_step);
    visit("rounds", rounds);
    visit("round_start", round_start);
    visit("round_end", round_end);
    visit("fixed_loss", fixed_loss);
    visit("round_loss", round_loss);
    visit("round_weight", round_weight);
    visit("cycle_loss", cycle_loss);
    visit("cycle_gain", cycle_gain);
    visit("cycle_cramped", cycle_cramped);
    visit("radius", radius);
    visit("has_ties", has_ties);
    visit("refuted", refuted);
    visit("void_rounds", void_rounds);
    visit("flat_rounds", flat_rounds);
    visit("corrections", corrections);
    visit("settled_at", settled_at);
    visit("settled_loss", settled_loss);
    visit("loss_before_step", loss_before_step);
    visit("has_stepped_back", has_stepped_back);
    visit("is_corrected", is_corrected);
    visit("is_solved", is_solved);
  }

  Schedule schedule;
  State state = State::Running;
  Phase phase = Phase::Joint;
  std::int64_t first_step = 0;
  std::int64_t rounds = 0;
  /// The steps at which this round began, and at which it will have ended.
  std::int64_t round_start = 0;
  std::int64_t round_end = 0;
  /// The part of the loss that no minibatch changes.
  double fixed_loss = 0;
  double round_loss = 0;
  double round_weight = 0;
  /// Sums over the rounds of this cycle of sweeps.
  double cycle_loss = 0;
  double cycle_gain = 0;
  double cycle_cramped = 0;
  double radius = 1;
  /// As in `Controls::ties`. Far from the optimum, ties would widen the draws until they overflow.
  bool has_ties = false;
  /// As in `Rebasing::run`.
  std::int64_t refuted = 0;
  /// The rounds in a row whose loss was not finite, and those in which curvature was missing.
  std::int64_t void_rounds = 0;
  std::int64_t flat_rounds = 0;
  /// How often the border has been measured, and the round after which it next will be.
  std::int64_t corrections = 0;
  std::int64_t settled_at = 0;
  /// The mean loss over the later half of the last settling, and of the one before.
  double settled_loss = 0;
  double loss_before_step = 0;
  /// Whether a step on the border's marginal posterior has failed, which ends those steps.
  bool has_stepped_back = false;
  /// Whether the guide holds the border's marginal covariance, and whether that was found in full.
  bool is_corrected = false;
  bool is_solved = false;
};

class BlockNewton : public Controller {
 public:
  BlockNewton(FitEngine& fit, Problem problem)
      : fit_(&fit),
        problem_(std::move(problem)),
        panel_(fit, problem_.sparsity().width(problem_.sparsity().border)),
        draws_(problem_, panel_),
        stored_(fit.machine(), "newton"),
        sweeps_(all_sweeps()),
        rebasing_(problem_, panel_, draws_, sweeps_) {
    if (corrects() || (has_shared_scale() && !has_points() && !rebasing_.has_products()))
      response_.emplace(problem_, panel_, draws_);
    for (const SubsampledPlate& plate : fit.minibatches().plates()) {
      epoch_ = plate.steps_per_epoch();
      shortest_round_ = std::max(ceil_div(fewest_rows_in_round, plate.batch * plate.ranks),
                                 fewest_steps_to_draw_anew);
    }
    if (!draws_.draws_each_step() || epoch_ < 4 * shortest_round_) shortest_round_ = epoch_;
    const Sparsity whole = problem_.sparsity().whole();
    cycle_work_ = fit.plain().traces.elements();
    for (const Group& group : whole.groups)
      cycle_work_ +=
          static_cast<double>(element_count(group.blocks())) * std::pow(whole.width(group), 3) / 3;
    cycle_work_ = std::max(cycle_work_, least_cycle_work);
  }

  void step(const StepRequest& /*request*/) override {
    Progress& progress = stored_.get();
    if (progress.schedule.rate == 0 || std::exchange(is_stale_, false)) {
      progress = {.schedule = Schedule::at_start(),
                  .phase = has_funnel() ? Progress::Phase::Waiting : Progress::Phase::Joint,
                  .first_step = fit_->steps(),
                  .is_corrected = corrects()};
    }
    if (progress.void_rounds >= most_void_rounds || progress.flat_rounds >= most_flat_rounds)
      throw NeedsGradientSteps();
    if (progress.state == State::Running && progress.phase == Progress::Phase::Measuring)
      step_border();
    const double loss = progress.state == State::Running ? take_rows() : fit_->loss_now();
    if (progress.state == State::Running && fit_->steps() + 1 == fit_->expected_steps && corrects())
      correct_now();
    write_record(fit_->machine(), fit_->status_variable(), StepStatus{.loss = loss});
    stored_.save();
  }

  void forget_progress() override { is_stale_ = true; }

  void reload() override {
    stored_.reload();
    is_stale_ = false;
  }

  State state() override { return is_stale_ ? State::Running : stored_.get().state; }

  Verdict verdict() override {
    const Progress& progress = stored_.get();
    const Schedule& schedule = progress.schedule;
    Verdict verdict{state(), Verdict::Method::Newton};
    if (is_stale_ || schedule.stages < 2) {
      verdict.reason = "there have been too few steps to measure progress";
    } else if (verdict.converged()) {
      verdict.reason = fmt::format(
          "the ELBO has levelled off: the last passes over the data changed it by {:.4g} nats, or "
          "{:.1g} for each element that is learned",
          schedule.gain, schedule.gain / problem_.elements());
    } else if (progress.phase > Progress::Phase::Joint) {
      verdict.reason = "the ELBO has levelled off, but the shared latents are still moving";
    } else {
      verdict.reason = fmt::format(
          "the last passes over the data still changed the ELBO by {:.6g} nats", schedule.gain);
    }
    verdict.has_corrected_intervals = !is_stale_ && progress.is_corrected && progress.is_solved;
    return verdict;
  }

  std::optional<std::int64_t> steps_left() override {
    const Progress& progress = stored_.get();
    if (state() != State::Running) return 0;
    if (progress.phase > Progress::Phase::Joint)
      return (std::max<std::int64_t>(progress.settled_at - progress.rounds, 0) +
              settling_rounds()) *
             epoch_;
    const std::optional<double> cycles = progress.schedule.cycles_left(tolerance());
    if (!cycles || is_stale_) return std::nullopt;
    return std::max<std::int64_t>(std::llround(*cycles * static_cast<double>(sweeps() * epoch_)) -
                                      (fit_->steps() - progress.round_start),
                                  1);
  }

  std::vector<KeptArray> arrays() const override {
    std::vector<KeptArray> all{stored_.array()};
    for (const Tensor& array : draws_.arrays()) all.push_back({array});
    if (response_) all.push_back({response_->array()});
    for (const Sweep& sweep : sweeps_) {
      for (const Tensor& array : sweep.arrays()) all.push_back({array});
    }
    return all;
  }

  std::string_view state_version() const override { return block_newton_version; }
  const Job* own_job() const override { return &sweeps_.front().job(); }
  std::int64_t host_bytes() const override { return rebasing_.host_bytes(); }

 private:
  std::deque<Sweep> all_sweeps() {
    const Sparsity& sparsity = problem_.sparsity();
    std::vector<std::vector<int>> groups = sparsity.sweeps;
    if (sparsity.border_meets_rows || groups.empty()) groups.emplace(groups.begin());
    std::deque<Sweep> all;
    for (const std::vector<int>& each : groups)
      all.emplace_back(problem_, panel_, draws_, each,
                       all.empty() && !problem_.row_groups().empty());
    return all;
  }

  Tolerance tolerance() {
    const double elements = problem_.elements();
    const double work = static_cast<double>(stored_.get().schedule.cycles) * cycle_work_;
    if (work >= cheap_elements) return {loose_tolerance * elements, loose_tolerance * elements};
    // The factors of a product are far from normal, so no care would make their scales exact.
    const bool is_exacting = work < very_cheap_elements && !rebasing_.has_products();
    const double exacting = is_exacting ? tolerance_per_root * std::sqrt(elements) : HUGE_VAL;
    return {std::min(tight_tolerance * elements, exacting),
            std::min(cheap_gain_share * tight_tolerance * elements, exacting)};
  }

  /// Whether the guide has room for the border's marginal covariance.
  bool corrects() const {
    return problem_.layout.is_bordered && !problem_.sparsity().border.members.empty();
  }
  bool any_in_groups(const auto& holds) const {
    return std::ranges::any_of(problem_.sparsity().groups, [&](const Group& group) {
      return std::ranges::any_of(group.members, holds);
    });
  }
  bool has_points() const {
    return any_in_groups([&](int member) { return problem_.log_scales[member] == nullptr; });
  }
  bool has_funnel() const {
    return has_shared_scale() && any_in_groups([&](int member) {
             return !problem_.sparsity().unknowns[member].is_constrained;
           });
  }
  bool has_shared_scale() const {
    const Sparsity& sparsity = problem_.sparsity();
    return !sparsity.groups.empty() &&
           std::ranges::any_of(sparsity.border.members, [&](int member) {
             return sparsity.unknowns[member].feeds_exponential;
           });
  }
  bool has_ties_to_make() const { return std::ranges::count(problem_.layout.is_tied, true) > 0; }
  std::int64_t sweeps() const { return std::ssize(sweeps_); }
  Sweep& sweep() { return sweeps_[stored_.get().rounds % sweeps()]; }
  /// Whether the round that begins at `step` is one of the short ones in a first, long epoch.
  bool is_early(std::int64_t step) const { return step < epoch_ && shortest_round_ < epoch_; }

  void begin_round() {
    Progress& progress = stored_.get();
    const std::int64_t now = progress.round_start = fit_->steps();
    progress.round_end = (now / epoch_ + 1) * epoch_;
    const std::int64_t early_length = std::max(shortest_round_, now / 3);
    if (is_early(now) && now + 2 * early_length <= epoch_) progress.round_end = now + early_length;
    progress.round_loss = progress.round_weight = 0;
    set_controls();
    progress.fixed_loss = sweep().begin();
  }

  void set_controls() {
    const Progress& progress = stored_.get();
    const Schedule& schedule = progress.schedule;
    Controls& controls = panel_.controls;
    const double ranks = panel_.ranks();
    controls.rate = schedule.rate;
    controls.radius = 1;
    controls.ties = progress.has_ties ? 1 : 0;
    // Each rank has been left the sum over all.
    controls.decay = (1 - schedule.rate) * schedule.rate_before() / schedule.rate / ranks;
    controls.row_weight = 1;
    for (const SubsampledPlate& plate : fit_->minibatches().plates())
      controls.row_weight =
          static_cast<double>(plate.selected.size()) / static_cast<double>(plate.size);
    const bool draws_anew = draws_.draws_each_step();
    controls.prior_weight =
        1 /
        (ranks * static_cast<double>(draws_anew ? progress.round_end - progress.round_start : 1));
    controls.draw = draws_anew ? fit_->steps() : progress.round_start;
    controls.group_spread = 1;
    // Corrected scales are too wide to draw from alone, and the end of the round replaces them.
    controls.border_spread = progress.is_corrected ? 0 : 1;
  }

  double take_rows() {
    Progress& progress = stored_.get();
    if (fit_->steps() >= progress.round_end) begin_round();
    set_controls();
    if (is_early(fit_->steps()) && progress.rounds > 0) {
      for (int extra = 0; extra < first_row_steps; ++extra) sweep().settle_rows();
    }
    const double loss = sweep().take_rows() + progress.fixed_loss;
    progress.round_loss += panel_.total(panel_.controls.row_weight * loss);
    progress.round_weight += panel_.total(panel_.controls.row_weight);
    if (fit_->steps() + 1 == progress.round_end) end_round();
    return loss;
  }

  void end_round() {
    Progress& progress = stored_.get();
    if (std::exchange(progress.is_corrected, false)) response_->uncorrect();
    Findings found = sweep().solve(/*holds_border=*/progress.phase != Progress::Phase::Joint);
    const auto steps = static_cast<double>(progress.round_end - progress.round_start);
    progress.radius = move_within_radius(sweep(), panel_.controls, found, progress.radius,
                                         static_cast<double>(epoch_) * std::sqrt(2 / steps));
    const double loss = progress.round_loss / progress.round_weight;
    progress.void_rounds = std::isfinite(loss) ? 0 : progress.void_rounds + 1;
    progress.flat_rounds = found.flat == 0 ? 0 : progress.flat_rounds + 1;
    progress.cycle_loss += loss / static_cast<double>(sweeps());
    progress.cycle_gain += found.gain;
    progress.cycle_cramped += found.cramped;
    if (++progress.rounds % sweeps() == 0) end_cycle();
  }

  void end_cycle() {
    Progress& progress = stored_.get();
    Schedule& schedule = progress.schedule;
    const double loss = std::exchange(progress.cycle_loss, 0);
    const double gain = std::exchange(progress.cycle_gain, 0);
    const double cramped = std::exchange(progress.cycle_cramped, 0);
    if (progress.phase == Progress::Phase::Waiting) {
      if (!(cramped > 0.5) || progress.rounds >= most_waiting_cycles * sweeps())
        progress.phase = Progress::Phase::Joint;
      return;
    }
    if (progress.phase == Progress::Phase::Settling) {
      settle(loss);
      return;
    }
    if (is_early(progress.round_start) || !std::isfinite(loss) ||
        !schedule.add_cycle(loss, gain, tolerance()))
      return;
    if (!progress.has_ties && has_ties_to_make() &&
        (schedule.is_level || (schedule.rate <= rate_to_tie &&
                               schedule.noise_cost < noise_cost_to_tie * problem_.elements()))) {
      progress.has_ties = true;
      schedule.is_level = false;
    }
    // A step that the radius has cut short says nothing of what is left to gain.
    if (schedule.is_level && progress.radius >= 1 && progress.flat_rounds == 0) {
      if (response_) progress.phase = Progress::Phase::Measuring;
      if (!response_) progress.state = State::Converged;
    } else if (schedule.cycles >= most_cycles) {
      progress.state = State::GaveUp;
      if (corrects()) correct_now();
    } else if (schedule.stages > 1) {
      rebasing_.run(tolerance().noise / 100, schedule.rate == 1 ? HUGE_VAL : longest_late_rebasing,
                    progress.refuted);
    }
  }

  /// The later half of a settling.
  std::int64_t settled_cycles() {
    return std::llround(settling_steps / 2 / stored_.get().schedule.rate);
  }
  std::int64_t settling_rounds() { return 2 * settled_cycles() * sweeps(); }

  void begin_settling() {
    Progress& progress = stored_.get();
    progress.phase = Progress::Phase::Settling;
    progress.settled_at = progress.rounds + settling_rounds();
    progress.loss_before_step = std::exchange(progress.settled_loss, 0);
  }

  /// Takes in a cycle's loss. A step of the border that has plainly raised it is undone.
  void settle(double loss) {
    Progress& progress = stored_.get();
    const auto cycles = static_cast<double>(settled_cycles());
    if (progress.settled_at - progress.rounds < settled_cycles() * sweeps())
      progress.settled_loss += loss / cycles;
    if (progress.rounds < progress.settled_at) return;
    const double margin =
        tolerance().noise + resolved_errors * std::sqrt(problem_.elements() / cycles);
    if (progress.corrections > 1 && !progress.has_stepped_back &&
        !(progress.settled_loss <= progress.loss_before_step + margin)) {
      response_->move_back();
      progress.has_stepped_back = true;
      begin_settling();
    } else {
      progress.phase = Progress::Phase::Measuring;
    }
  }

  LinearResponse::Marginal measure_border(bool with_step) {
    const Progress& progress = stored_.get();
    const double cost =
        fit_->plain().traces.elements() + static_cast<double>(epoch_) * problem_.elements();
    const std::int64_t passes = std::max<std::int64_t>(
        progress.rounds, std::llround(std::min(cheap_elements / cost, 2000.0)));
    // The draws of the rounds count up from 0, and these down from far below.
    return response_->measure(passes, -(progress.corrections + 1) * (std::int64_t{1} << 20),
                              with_step);
  }

  void correct(const LinearResponse::Marginal& marginal) {
    Progress& progress = stored_.get();
    corrects() && marginal.covariance.size() > 0 ? response_->correct(marginal.covariance)
                                                 : response_->uncorrect();
    progress.is_corrected = corrects();
    progress.is_solved = marginal.is_solved;
    // The measurement has used up this round's draw.
    progress.round_end = 0;
  }

  /// Within a step that has already changed the fit, and so cannot be paused.
  void correct_now() {
    std::function<void()> heartbeat = std::exchange(fit_->heartbeat, nullptr);
    correct(measure_border(/*with_step=*/false));
    fit_->heartbeat = std::move(heartbeat);
  }

  /// A Newton step on the border's marginal posterior. Where the others are weakly informed, plain
  /// steps crawl as the EM algorithm does, and their gain is lost in the noise of the ELBO.
  void step_border() {
    Progress& progress = stored_.get();
    std::vector<std::vector<std::int64_t>> rows;
    for (const SubsampledPlate& plate : fit_->minibatches().plates())
      rows.push_back(plate.selected);
    const LinearResponse::Marginal marginal = [&] {
      try {
        return measure_border(/*with_step=*/progress.corrections > 0 && !progress.has_stepped_back);
      } catch (const Paused&) {
        response_->uncorrect();
        throw;
      }
    }();
    for (SubsampledPlate& plate : fit_->minibatches().plates())
      plate.selected.assign(rows.front().begin(), rows.front().end());

    // The first measurement only shows whether steps can be taken. They need the others settled,
    // and normal enough given the border, which the factors of a product are not.
    bool is_there = !marginal.is_solved || rebasing_.has_products() || progress.has_stepped_back;
    if (marginal.step.size() > 0 && marginal.step.allFinite()) {
      const Vector sd = marginal.covariance.diagonal().cwiseSqrt();
      is_there = (marginal.step.cwiseAbs() - 2 * marginal.error).cwiseQuotient(sd).maxCoeff() <
                 border_tolerance;
      response_->move(within_reach(marginal.step));
    }
    if (is_there || ++progress.corrections >= most_corrections) {
      correct(marginal);
      progress.state = is_there ? State::Converged : State::GaveUp;
    } else {
      response_->uncorrect();
      begin_settling();
    }
  }

  Vector within_reach(const Vector& step) const {
    const Sparsity& sparsity = problem_.sparsity();
    double longest = 1;
    for (const int member : sparsity.border.members) {
      const Vector own = step.segment(sparsity.first_slot(member, sparsity.border),
                                      sparsity.width(member, sparsity.border));
      if (sparsity.unknowns[member].feeds_exponential)
        longest = std::max(longest, own.cwiseAbs().maxCoeff() / longest_marginal_step);
    }
    return step / longest;
  }

  FitEngine* fit_;
  Problem problem_;
  ControlPanel panel_;
  Draws draws_;
  TrainingState<Progress> stored_;
  std::deque<Sweep> sweeps_;
  Rebasing rebasing_;
  std::optional<LinearResponse> response_;
  std::int64_t epoch_ = 1;
  std::int64_t shortest_round_ = 1;
  /// In elements of the data, with the elimination of blocks counted as so many.
  double cycle_work_ = 0;
  bool is_stale_ = false;
};

}  // namespace
}  // namespace ppl::newton

namespace ppl {

std::unique_ptr<Controller> block_newton(FitEngine& fit) {
  std::optional<newton::Problem> problem = newton::problem_of(fit);
  return problem ? std::make_unique<newton::BlockNewton>(fit, std::move(*problem)) : nullptr;
}

}  // namespace ppl
