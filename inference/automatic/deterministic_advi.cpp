#include "inference/automatic/deterministic_advi.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "inference/automatic/multi_start.hpp"
#include "inference/automatic/sample_average.hpp"
#include "inference/density/improper.hpp"
#include "inference/density/metric.hpp"
#include "inference/engine/engine.hpp"
#include "inference/engine/fault.hpp"
#include "inference/optimizers/lbfgs.hpp"
#include "ppl/error.hpp"

namespace ppl {
namespace {

using State = Verdict::State;

constexpr std::int64_t most_steps = 150;
constexpr Index draws_for_curvature = 8;
/// The tolerance of the search is in nats for each standard deviation.
constexpr LBFGS search{.history = 12, .tolerance = 5e-4};
/// How far new draws may move any mean, in standard deviations, or the logarithm of any standard
/// deviation. The new draws are four times as many, so their own error is under half of that.
constexpr double agreement = 0.05;
/// The agreement that suffices when no more draws are affordable.
constexpr double poorest_agreement = 0.2;

/// The training state of deterministic ADVI. A level is one set of draws.
struct AdviProgress {
  constexpr void for_each_field(const auto& visit) {
    visit("steps", steps);
    visit("state", state);
    visit("level", level);
    visit("steps_on_level", steps_on_level);
    visit("idle_steps", idle_steps);
    visit("failed_starts", failed_starts);
    visit("wants_new_start", wants_new_start);
    visit("searches", searches);
    visit("elbo", elbo);
    visit("gain", gain);
    visit("slope", slope);
    visit("change", change);
  }

  /// The steps since the method began. At 0, it takes its guide from the fit's parameters.
  std::int64_t steps = 0;
  State state = State::Running;
  /// How often the draws have been multiplied, and the steps since they last were.
  int level = 0;
  std::int64_t steps_on_level = 0;
  /// The steps in a row that gained nothing.
  std::int64_t idle_steps = 0;
  /// The starts that were given up, and whether the next step is to take a new one.
  int failed_starts = 0;
  bool wants_new_start = false;
  /// The multi-start searches for a higher maximum so far.
  int searches = 0;
  /// The last step's ELBO, its gain, and the largest element of the gradient where it ended.
  double elbo = 0;
  double gain = 0;
  double slope = 0;
  /// How far this level's answer is from the last level's. It is infinite if the two agree, but a
  /// third set of draws refutes them.
  double change = 0;
};

/// The arrays that one step hands on to the next, in float64 whatever the fit's precision.
struct AdviEstimate {
  /// Visits every array, in the order in which the arena stores them.
  void for_each(const std::function<void(std::span<double>)>& visit) {
    const auto whole = [&](auto& array) {
      visit({array.data(), static_cast<std::size_t>(array.size())});
    };
    whole(guide.mean);
    for (CovarianceFactor& factor : guide.factors) whole(factor.matrix);
    whole(metric);
    whole(last_mean);
    whole(last_sd);
  }

  HostGuide guide;
  Matrix metric;
  /// The last level's answer.
  Vector last_mean, last_sd;
};

class DeterministicAdvi : public Controller {
 public:
  DeterministicAdvi(FitEngine& fit, GuideLayout layout, BatchedDensity density)
      : fit_(&fit),
        layout_(std::move(layout)),
        density_(std::move(density)),
        stored_progress_(fit.machine(), "direct") {
    AdviEstimate estimate = blank();
    std::int64_t size = 0;
    estimate.for_each([&](std::span<double> array) { size += std::ssize(array); });
    stored_ = variable("direct.estimate", Role::Optimizer, DType::Float64, {size});
    fit.machine().keep(stored_);
    noise_size_ = estimate.guide.noise_size();
    local_size_ = SampleAverage::local_size(estimate.guide);
    for (const CovarianceFactor& factor : estimate.guide.factors) {
      while (fewest_draws_ < 4 * factor.matrix.cols()) fewest_draws_ += density_.lanes();
    }
  }

  void forget_progress() override { is_stale_ = true; }
  void reload() override {
    stored_progress_.reload();
    is_stale_ = false;
  }
  State state() override { return is_stale_ ? State::Running : stored_progress_.get().state; }
  bool has_settled() override {
    return state() != State::Running || (!is_stale_ && stored_progress_.get().level > 0);
  }
  std::vector<KeptArray> arrays() const override { return {{stored_}, stored_progress_.array()}; }
  std::string_view state_version() const override { return "fixed-draws/1"; }

  std::int64_t host_bytes() const override {
    constexpr std::int64_t square_matrices = 10;
    const std::int64_t numbers =
        noise_size_ * draws_on(last_level()) + stored_.size() +
        square_matrices * layout_.coordinates.size * layout_.coordinates.size;
    return numbers * std::int64_t{sizeof(double)} + Lbfgs::bytes(search, local_size_);
  }

  void step(const StepRequest& /*request*/) override {
    AdviProgress& progress = stored_progress_.get();
    if (std::exchange(is_stale_, false)) progress = {};
    const double before =
        state() == State::Running ? advance_or_start_again(progress) : progress.elbo;
    write_record(fit_->machine(), fit_->status_variable(), StepStatus{.loss = -before});
  }

  Verdict verdict() override {
    const AdviProgress& progress = stored_progress_.get();
    Verdict verdict{state(), Verdict::Method::FixedDraws};
    if (is_stale_ || progress.steps == 0) {
      verdict.reason = "it has taken no steps";
    } else if (verdict.converged() && noise_size_ == 0) {
      verdict.reason = "the log density is at a maximum, to well within a standard deviation";
    } else if (std::isinf(progress.change)) {
      verdict.reason =
          "the ELBO is ruled by the guide's rarest draws, which reach where the density is next to "
          "nothing; a vague prior that the data bound on one side only does that";
    } else if (verdict.converged() || (verdict.ended() && progress.change > poorest_agreement)) {
      verdict.reason = fmt::format(
          "the best guides for two sets of draws, of {} and {}, differ by {}{:.2g} standard "
          "deviations",
          draws_on(progress.level - 1), draws_on(progress.level),
          verdict.converged() ? "at most " : "", std::max(progress.change, 0.01));
    } else if (verdict.ended() && progress.idle_steps > 0) {
      verdict.reason =
          "no step improves the ELBO, and yet its slope is not zero: the density may have a jump, "
          "or no maximum";
    } else if (progress.steps_on_level == 0) {
      verdict.reason = "more draws have yet to confirm the answer";
    } else {
      verdict.reason = fmt::format("the last step still gained {:.3g} nats", progress.gain);
    }
    return verdict;
  }

 private:
  AdviEstimate blank() const {
    const Index size = layout_.coordinates.size;
    return {zero_guide(layout_), Matrix(size, size), Vector::Zero(size), Vector::Zero(size)};
  }

  void transfer(AdviEstimate& estimate, bool to_arena) {
    Arena& arena = fit_->started().arena();
    std::int64_t offset = fit_->machine().layout().offset(stored_);
    estimate.for_each([&](std::span<double> array) {
      to_arena ? arena.write(offset, std::as_bytes(array))
               : arena.read(offset, std::as_writable_bytes(array));
      offset += static_cast<std::int64_t>(array.size_bytes());
    });
  }

  /// The wording of `purpose` decides the draws, so changing it changes results.
  std::uint64_t seed_for(std::string_view purpose, int number) const {
    return Noise::over({}, fit_->options().seed).fork(fmt::format("{} {}", purpose, number)).key;
  }

  Index draws_on(int level) const { return fewest_draws_ << (2 * level); }

  /// The last level that has no more than `most` draws, or level 1 if that is higher.
  int level_within(double most) const {
    const double level = std::floor(std::log2(most / static_cast<double>(fewest_draws_)) / 2);
    return static_cast<int>(std::max(level, 1.0));
  }

  /// The last level that the fit can afford, in time and in memory.
  int last_level() const {
    const double in_memory = 0x1p20 / static_cast<double>(std::max<Index>(noise_size_, 1));
    return level_within(std::min({0x1p15, in_memory, 1e9 / density_.cost()}));
  }

  /// Two levels can agree by chance, so draws that cost next to nothing are always taken.
  int first_level_to_end_on() const {
    return std::min(level_within(std::min(0x1p13, 6e6 / density_.cost())), last_level());
  }

  /// A proper density can look level where a long move has overshot, as far up the logarithm of a
  /// flat scale. So the posterior is called improper only if other starts end likewise.
  double advance_or_start_again(AdviProgress& progress) {
    try {
      return advance(progress);
    } catch (const ImproperPosterior&) {
      if (!may_start_again(progress)) throw;
      give_up(progress);
      stored_progress_.save();
      return progress.elbo;
    }
  }

  /// Makes one step: measures the curvature, runs L-BFGS, and judges the result. Returns the ELBO
  /// from before the step.
  double advance(AdviProgress& progress) {
    AdviEstimate estimate = blank();
    if (progress.steps == 0) {
      estimate.guide = load_guide(*fit_, layout_);
    } else {
      transfer(estimate, false);
    }
    const SampleAverage draws(density_, noise_size_, draws_on(progress.level),
                              seed_for("level", progress.level));
    if (progress.wants_new_start) start_again(estimate, progress);
    const bool is_new_level = progress.level > 0 && progress.steps_on_level == 0;
    const double before =
        narrowed(estimate.guide, draws, is_new_level ? progress.elbo - 100 : -HUGE_VAL);
    // A metric that led nowhere may have come from a region without curvature.
    if (progress.steps_on_level == 0 ? progress.level == 0
                                     : progress.idle_steps == 1 && progress.slope > 1)
      estimate.metric = first_metric(estimate.guide);

    bool is_whitened = false;
    for (int pass = 0; pass < 3 && !is_whitened; ++pass) {
      is_whitened =
          update_metric(estimate.metric, density_, draws.draws(estimate.guide, draws_for_curvature),
                        layout_.coordinates);
      // An endless ridge must be found before any move along it, which would leave too few digits
      // to tell. On such a ridge, the entropy alone gives a slope of 0.7.
      if (progress.steps_on_level > 0 && progress.slope < 1) check_ridge(estimate);
    }
    if (noise_size_ > 0 && progress.level == 0) {
      HostGuide rescaled = with_scales_of(estimate.metric, estimate.guide);
      if (draws.elbo(rescaled) > before) estimate.guide = std::move(rescaled);
    }
    // The curvature changes fast at first, and must be measured again soon.
    const int moves = std::min(10 + 3 * static_cast<int>(progress.steps), 100);
    progress.slope = climb(estimate, draws, moves, progress.elbo);
    progress.gain = progress.elbo - before;
    ++progress.steps;
    ++progress.steps_on_level;
    if (has_diverged(estimate.guide)) {
      give_up(progress);
      stored_progress_.save();
      return before;
    }
    judge(progress, estimate, draws, is_whitened);

    transfer(estimate, true);
    store_guide(estimate.guide, *fit_, layout_);
    stored_progress_.save();
    return before;
  }

  /// Puts the guide at a random point near the origin, and nearer after each failed start.
  void start_again(AdviEstimate& estimate, AdviProgress& progress) const {
    const double size = std::pow(0.1, progress.failed_starts);
    estimate.guide.mean = size * standard_normals(layout_.coordinates.size, 1,
                                                  seed_for("start", progress.failed_starts));
    for (CovarianceFactor& factor : estimate.guide.factors) {
      factor.matrix.setZero();
      factor.matrix.diagonal().setConstant(size / 10);
    }
    progress.steps_on_level = progress.idle_steps = 0;
    progress.wants_new_start = false;
  }

  /// Narrows the guide until its ELBO is above `least`, or at any rate finite, and returns that
  /// ELBO. New draws reach further out than the old ones, perhaps to where the density vanishes.
  double narrowed(HostGuide& guide, const SampleAverage& draws, double least) {
    constexpr int most_tries = 16;
    for (int tries = 1; tries <= most_tries; ++tries) {
      const double elbo = draws.elbo(guide);
      if (std::isfinite(elbo) && (elbo > least || tries == most_tries)) return elbo;
      for (CovarianceFactor& factor : guide.factors) factor.matrix *= 0.7;
    }
    throw DivergenceError(
        fmt::format("{}: {}. Look for a scale or rate that can reach zero or below, or a bound "
                    "that can pass the value",
                    fit_->steps() == 0 ? "the fit cannot start"
                                       : "the guide reaches where the model is not defined",
                    find_fault(*fit_)));
  }

  /// Makes up to so many `moves` of L-BFGS. Returns the largest element of the final gradient.
  double climb(AdviEstimate& estimate, const SampleAverage& draws, int moves, double& elbo) {
    const double rounding = density_.rounds_to_float32() ? std::numeric_limits<float>::epsilon()
                                                         : std::numeric_limits<double>::epsilon();
    Lbfgs lbfgs(search, local_size_, 4 * rounding);
    lbfgs.assume_whitened();
    const Lbfgs::Evaluate evaluate = [&](Lbfgs::Point& point) {
      point.loss = -draws.elbo(estimate.guide, estimate.metric, point.x, point.gradient);
      for (double& slope : point.gradient) slope = -slope;
    };
    lbfgs.start(evaluate);
    for (int move = 0; move < moves && lbfgs.here().is_finite() && lbfgs.move(evaluate); ++move) {
    }

    const Lbfgs::Point& end = lbfgs.here();
    estimate.guide = SampleAverage::moved(estimate.guide, estimate.metric, end.x);
    elbo = -end.loss;
    return Eigen::Map<const Vector>(end.gradient.data(), local_size_).lpNorm<Eigen::Infinity>();
  }

  bool may_start_again(const AdviProgress& progress) const {
    constexpr int most_failed_starts = 3;
    return progress.level == 0 && progress.steps < most_steps &&
           progress.failed_starts < most_failed_starts && fit_->options().start.values.empty();
  }

  /// Ends the fit unconverged. Unless the caller chose the start, a few new starts are tried first.
  void give_up(AdviProgress& progress) const {
    if (may_start_again(progress)) {
      ++progress.failed_starts;
      progress.wants_new_start = true;
    } else {
      progress.state = State::GaveUp;
    }
  }

  /// Runs a multi-start search, and returns whether it moved the estimate. A density can be high
  /// where it has no mass, so a candidate must win by its ELBO, with the scales that suit it.
  bool moves_to_higher_maximum(AdviProgress& progress, AdviEstimate& estimate,
                               const SampleAverage& draws) const {
    constexpr double most_cost = 1e4;
    constexpr int most_searches = 3;
    if (density_.cost() > most_cost || !fit_->options().start.values.empty() ||
        ++progress.searches > most_searches)
      return false;
    const auto worth = [&](const AdviEstimate& one) {
      return draws.elbo(one.guide) +
             (noise_size_ > 0 ? 0 : triangular_root(one.metric).diagonal().array().log().sum());
    };
    for (const Vector& point : higher_maxima(estimate.guide.mean, density_, layout_.coordinates,
                                             seed_for("rivals", progress.searches))) {
      AdviEstimate candidate = estimate;
      candidate.guide.mean = point;
      whiten(candidate.metric, density_, point, layout_.coordinates, 4);
      candidate.guide = with_scales_of(candidate.metric, candidate.guide);
      if (!(worth(candidate) > worth(estimate) + 1)) continue;
      estimate = std::move(candidate);
      progress.idle_steps = 0;
      return true;
    }
    return false;
  }

  /// Whether the guide does about as well on other draws. Those may reach a region of vanishing
  /// density that the fitted draws miss.
  bool generalizes(const AdviProgress& progress, const HostGuide& guide) const {
    const SampleAverage others(density_, noise_size_, draws_on(progress.level),
                               seed_for("others", progress.level));
    return others.elbo(guide) > progress.elbo - 2 - static_cast<double>(noise_size_) / 10;
  }

  /// Decides what follows a step: another step, a new start, more draws, or the end.
  void judge(AdviProgress& progress, AdviEstimate& estimate, const SampleAverage& draws,
             bool is_whitened) {
    const bool is_near = progress.gain < 0.5;
    progress.idle_steps = progress.gain < 1e-4 ? progress.idle_steps + 1 : 0;
    // At a kink the slope never vanishes, and the curvature means little.
    const bool has_arrived = (is_whitened && is_near && progress.slope <= search.tolerance) ||
                             (progress.idle_steps >= (is_whitened ? 1 : 3) && progress.slope < 0.1);
    if (!has_arrived) {
      if (progress.idle_steps >= 4 || progress.steps >= most_steps) give_up(progress);
      if (state() == State::GaveUp) check_proper(estimate);
      return;
    }
    check_proper(estimate);
    if (progress.level == 0 && moves_to_higher_maximum(progress, estimate, draws)) return;
    if (noise_size_ == 0) {
      const std::optional<Vector> higher =
          higher_neighbour(estimate.metric, density_, estimate.guide.mean);
      if (higher) estimate.guide.mean = *higher;
      if (!higher || progress.steps >= most_steps)
        progress.state = higher ? State::GaveUp : State::Converged;
      return;
    }

    progress.change = progress.level > 0 ? change_of(estimate) : 0;
    const bool is_last = progress.level >= last_level();
    const bool agrees = progress.level >= first_level_to_end_on() &&
                        progress.change <= (is_last ? poorest_agreement : agreement);
    const bool has_converged = agrees && generalizes(progress, estimate.guide);
    if (has_converged || is_last) {
      progress.state = has_converged ? State::Converged : State::GaveUp;
      if (agrees && !has_converged) progress.change = HUGE_VAL;
      return;
    }
    estimate.last_mean = estimate.guide.mean;
    estimate.last_sd = estimate.guide.sd();
    ++progress.level;
    progress.steps_on_level = progress.idle_steps = 0;
    progress.change = 0;
  }

  /// The largest change since the last level. Means are measured in the posterior's standard
  /// deviations, which along a ridge are far larger than the guide's.
  static double change_of(const AdviEstimate& estimate) {
    const Vector sd = estimate.guide.sd();
    double change = 0;
    for (Index i = 0; i < sd.size(); ++i) {
      const double unit = std::max(sd[i], estimate.metric.row(i).norm());
      change = std::max(change, std::abs(estimate.guide.mean[i] - estimate.last_mean[i]) / unit);
      if (sd[i] > 0) change = std::max(change, std::abs(std::log(sd[i] / estimate.last_sd[i])));
    }
    return change;
  }

  bool has_diverged(const HostGuide& guide) const {
    Index place = 0;
    if (guide.mean.cwiseAbs().cwiseMax(guide.sd()).maxCoeff(&place) < 1e30) return false;
    if (layout_.coordinates.may_be_improper) layout_.coordinates.fail_improper(place);
    return true;
  }

  void check_ridge(const AdviEstimate& estimate) const {
    if (!layout_.coordinates.may_be_improper) return;
    if (const auto flat = endless_ridge(estimate.metric, density_, layout_.coordinates))
      layout_.coordinates.fail_improper(*flat);
  }

  void check_proper(const AdviEstimate& estimate) const {
    if (!layout_.coordinates.may_be_improper) return;
    check_ridge(estimate);
    if (const auto flat =
            level_direction(estimate.metric, density_, estimate.guide.mean, layout_.coordinates))
      layout_.coordinates.fail_improper(*flat);
  }

  FitEngine* fit_;
  GuideLayout layout_;
  BatchedDensity density_;
  TrainingState<AdviProgress> stored_progress_;
  /// The variable that holds an `AdviEstimate`.
  Tensor stored_;
  Index noise_size_ = 0;
  Index local_size_ = 0;
  Index fewest_draws_ = 32;
  /// Whether the objective has changed since the stored progress was measured.
  bool is_stale_ = false;
};

}  // namespace

std::unique_ptr<Controller> deterministic_advi(FitEngine& fit) {
  if (fit.options().elbo.importance_weighted) return nullptr;
  std::optional<GuideLayout> layout = guide_layout(fit, most_dense_unknowns);
  if (!layout) return nullptr;
  // On a model larger than this, the minibatches that the caller asked for converge sooner.
  const double most_elements =
      fit.minibatches().plates().empty() ? HUGE_VAL : most_dense_batched_elements;
  std::optional<BatchedDensity> density = density_of(fit, *layout, most_elements);
  if (!density) return nullptr;
  return std::make_unique<DeterministicAdvi>(fit, std::move(*layout), std::move(*density));
}

}  // namespace ppl
