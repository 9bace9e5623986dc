// The sampler's memory, its threads and its stored draws.
#include "inference/mcmc/sampler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <future>
#include <utility>

#include "cpu/cores.hpp"
#include "inference/engine/controller.hpp"
#include "inference/mcmc/diagnostics.hpp"
#include "ppl/log.hpp"

namespace ppl::mcmc {
namespace {

constexpr std::int64_t usual_draws = 1000;
/// R-hat needs two halves of at least two draws.
constexpr std::int64_t fewest_draws = 4;

void check(const NutsOptions& settings) {
  for (const auto& [name, count] :
       {std::pair("chains", settings.chains), std::pair("warmup", settings.warmup.value_or(1)),
        std::pair("draws", settings.draws.value_or(1))}) {
    if (count < 1) throw Error(fmt::format("{} is {}, but must be at least 1", name, count));
  }
}

bool suits(const SamplerState& state, Index size, std::int64_t plates) {
  const auto& [messages, mass] = state.geometry;
  const auto is_placed = [&](const Chain& chain) {
    return chain.point.position.size() == size && chain.point.gradient.size() == size;
  };
  return state.thinning >= 1 && state.window < warmup_windows && state.stage <= Stage::Abandoned &&
         state.ridge < size &&
         std::ranges::all_of(
             state.pivots, [&](const Pivot& each) { return each.plate < plates; }) &&
         (state.stage == Stage::Starting ||
          (std::ranges::all_of(state.chains, is_placed) && messages.mean.size() == size &&
           messages.precision.size() == size && messages.joint_mean.size() == size &&
           messages.joint_precision.size() == size * most_joint && mass.scales.size() == size &&
           mass.variances.size() <= highest_rank &&
           mass.directions.size() == size * mass.variances.size() && mass.ties.lie_within(size) &&
           state.peaks.size() == size * state.peaks.cols()));
}

}  // namespace

Sampler::Sampler(const Model& model, const FitOptions& options, const NutsOptions& settings,
                 Commitment commitment)
    : model_(model, options),
      settings_(settings),
      commitment_(commitment),
      bits_(Noise::over({}, options.seed).fork("chains").key),
      cost_{size(), work_of(model_.gradient)} {
  check(settings);
  // A chain's gradients come one at a time, and seldom fill a GPU. So it takes one only if told to.
  const bool is_told = commitment == Commitment::Required && options.device != "auto";
  const DeviceOptions device{.threads = 1, .device = is_told ? options.device : "cpu"};
  workers_.push_back(std::make_unique<Worker>(model_, device, pause_, nullptr));
  if (options.memory > 0 && bytes_with(1) > options.memory) {
    throw BudgetError(fmt::format("sampling needs {}, and the memory budget leaves it {}",
                                  format_bytes(bytes_with(1)), format_bytes(options.memory)),
                      bytes_with(1));
  }
  const std::int64_t most =
      most_workers(options.threads > 0 ? options.threads : cpu::available_cores());
  while (std::ssize(workers_) < most &&
         (options.memory == 0 || bytes_with(std::ssize(workers_) + 1) <= options.memory))
    workers_.push_back(std::make_unique<Worker>(model_, device, pause_, &density()));
}

// An arena that takes much of a card has a gradient that fills it, so a second would gain little.
std::int64_t Sampler::most_workers(int threads) const {
  const std::int64_t busy = std::min(threads, settings_.chains);
  const Machine& machine = workers_.front()->density.machine();
  if (machine.is_on_cpu()) return busy;
  const std::int64_t room = machine.device().target().most_optional_bytes;
  return std::min(busy, 1 + room / machine.memory().planned_bytes());
}

// One after another, since starting a context or a library may disturb another thread's capture.
void Sampler::load_workers() {
  if (density().machine().is_on_cpu()) return;
  density().load();
  for (std::size_t i = 1; i < workers_.size(); ++i) {
    try {
      workers_[i]->density.load();
    } catch (const FitError& error) {
      warn(fmt::format("only {} of {} chains run at once: {}", i, settings_.chains, error.what()));
      workers_.resize(i);
    }
  }
}

std::int64_t Sampler::bytes_with(std::int64_t workers) const {
  // Fitting the mass matrix holds the draws and the gradients in up to so many forms at once.
  constexpr std::int64_t copies_of_window = 9;
  constexpr std::int64_t square_matrices = 8;
  constexpr std::int64_t checked_numbers = 1 << 18;
  const std::int64_t window = window_capacity() * settings_.chains;
  const std::int64_t span = std::min(size(), 2 * window);
  const std::int64_t numbers =
      std::max(copies_of_window * size() * window + square_matrices * span * span,
               workers * std::min(checked_numbers, size() * settings_.chains * most_capacity())) +
      2 * size() * (cost_.most_rank() + 3 * widest_family + 2 * std::int64_t{settings_.chains});
  // A store that doubles is held together with the one before it.
  const auto resident = [&](std::int64_t rows) {
    return DrawStore::resident_bytes(size() + statistics_width, rows);
  };
  std::int64_t stores = resident(store_rows());
  for (std::int64_t draws = first_capacity(); draws < most_capacity(); draws *= 2)
    stores = std::max(stores,
                      resident(draws * settings_.chains) + resident(2 * draws * settings_.chains));
  return workers * (workers_.front()->density.machine().memory().planned_bytes() +
                    Trajectory::bytes(size())) +
         numbers * std::int64_t{sizeof(double)} + stores;
}

std::int64_t Sampler::first_capacity() const {
  if (settings_.draws && commitment_ == Commitment::Required) return *settings_.draws;
  const std::int64_t draws = std::max<std::int64_t>(settings_.draws.value_or(0), usual_draws);
  return draws + draws % 2;  // Thinning keeps one of each pair.
}

std::int64_t Sampler::capacity() const {
  const bool has_length = state_.stage == Stage::Sampling || state_.stage == Stage::Finished;
  std::int64_t draws = first_capacity();
  while (has_length && draws < most_capacity() && draws * state_.thinning < state_.length)
    draws *= 2;
  return draws;
}

std::int64_t Sampler::most_capacity() const {
  constexpr std::int64_t most_numbers = 1 << 22;
  std::int64_t draws = first_capacity();
  while (!settings_.draws && draws < 4 * usual_draws &&
         2 * draws * settings_.chains * size() <= most_numbers)
    draws *= 2;
  return draws;
}

std::int64_t Sampler::window_capacity() const {
  return ceil_div(cost_.adaptation_draws(), std::int64_t{settings_.chains});
}

std::int64_t Sampler::store_rows() const {
  return settings_.chains * std::max(first_capacity(), window_capacity());
}

void Sampler::move_store(std::int64_t rows, const StoredDraws& draws) {
  auto store = std::make_shared<DrawStore>(size() + statistics_width, rows);
  std::vector<double> row(store->width());
  for (std::int64_t i = 0; i < draws.count(); ++i) {
    draws.store->read(i, 0, row);
    store->write(i, row);
  }
  store_ = std::move(store);
}

void Sampler::allocate() {
  load_workers();
  for (const std::unique_ptr<Worker>& worker : workers_) {
    if (worker->trajectory) continue;
    worker->trajectory.emplace(std::ref(worker->density), size());
    worker->point = worker->proposal = {Vector(size()), Vector(size())};
    worker->row.resize(size() + statistics_width);
  }
  if (!store_) move_store(store_rows(), {});
  // A posterior that has been handed out keeps the old store.
  if (store_.use_count() > 1) move_store(store_->rows(), stored());
}

void Sampler::hold(const NamedTensors& values) {
  if (values.empty()) return;
  load_workers();
  for (const std::unique_ptr<Worker>& worker : workers_) worker->density.hold(values);
}

Index Sampler::start_draws() const {
  const std::int64_t enough = ceil_div(std::max<Index>(3 * size(), 48), Index{settings_.chains});
  return settings_.chains * std::min(enough, window_capacity());
}

void Sampler::start(const Matrix& draws, double gradients, double seconds) {
  store_.reset();
  allocate();
  Vector row = Vector::Zero(size() + statistics_width);
  for (Index i = 0; i < draws.cols(); ++i) {
    row.head(size()) = draws.col(i);
    store_->write(i, span_of(row));
  }
  state_ = {.stage = Stage::Starting,
            .warmup = settings_.warmup.value_or(cost_.warmup(settings_.chains)),
            .gradients = gradients,
            .seconds = seconds,
            .chains = {static_cast<std::size_t>(settings_.chains),
                       Chain{.iterations = draws.cols() / settings_.chains}}};
  diagnostics_.reset();
}

bool Sampler::run(const Poll& poll) {
  if (state_.stage == Stage::Finished || state_.stage == Stage::Abandoned) return true;
  constexpr std::chrono::milliseconds between_polls(50);
  allocate();
  diagnostics_.reset();
  const auto began = std::chrono::steady_clock::now();
  const auto asks_to_pause = [&] {
    return poll({is_warming_up_, shown_iterations_ / settings_.chains, shown_length_});
  };
  std::exception_ptr from_poll;
  std::future<void> working = std::async(std::launch::async, [this] { work(); });
  try {
    while (working.wait_for(between_polls) != std::future_status::ready && !asks_to_pause()) {
    }
  } catch (...) {
    from_poll = std::current_exception();
  }
  pause_ = true;
  working.wait();
  pause_ = false;
  state_.seconds += seconds_since(began);
  align();
  if (from_poll) std::rethrow_exception(from_poll);
  try {
    working.get();
  } catch (const Paused&) {
    return false;
  }
  return true;
}

StoredDraws Sampler::first_draws(std::int64_t per_chain) const {
  StoredDraws draws{store_, {}, settings_.chains, per_chain};
  for (const Segment& segment : model_.coordinates.segments)
    draws.latents.push_back({segment.site, segment.first, segment.size});
  return draws;
}

std::int64_t Sampler::kept() const {
  return std::ranges::min(state_.chains, {}, &Chain::iterations).iterations / state_.thinning;
}

StoredDraws Sampler::stored() const {
  const auto furthest = std::ranges::max_element(state_.chains, {}, &Chain::iterations);
  return first_draws(furthest->iterations / state_.thinning);
}

std::optional<StoredDraws> Sampler::draws() const {
  const bool has_draws = state_.stage == Stage::Finished ||
                         (state_.stage == Stage::Sampling && kept() >= fewest_draws);
  return has_draws ? std::optional(first_draws(kept())) : std::nullopt;
}

ChainDiagnostics Sampler::check_draws(std::int64_t most_elements) const {
  ChainDiagnostics found =
      diagnose(first_draws(kept()), model_,
               {state_.thinning, most_elements, static_cast<int>(workers_.size())}, pause_);
  if (state_.has_ridge) {
    const Segment& segment = model_.coordinates.segment_at(state_.ridge);
    found.ridge = {segment.site, state_.ridge - segment.first};
  }
  return found;
}

const ChainDiagnostics& Sampler::diagnostics() {
  if (!diagnostics_) diagnostics_ = check_draws(INT64_MAX);
  return *diagnostics_;
}

Matrix Sampler::kept_matrix(std::int64_t first) const {
  const std::int64_t count = kept() - first;
  Matrix draws(size(), count * settings_.chains);
  for (Index column = 0; column < draws.cols(); ++column) {
    store_->read((first + column % count) * settings_.chains + column / count, 0,
                 {draws.col(column).data(), static_cast<std::size_t>(size())});
  }
  return draws;
}

void Sampler::align() {
  if (state_.stage != Stage::Sampling || state_.aligned >= kept()) return;
  Vector draw(size());
  for (const Pivot& pivot : state_.pivots) {
    Components components(model_, plates_of_latents(model_).at(pivot.plate));
    for (Index row = state_.aligned * settings_.chains; row < kept() * settings_.chains; ++row) {
      store_->read(row, 0, span_of(draw));
      store_->write(row, span_of(components.aligned(draw, pivot)));
    }
  }
  state_.aligned = kept();
}

void Sampler::thin() {
  const StoredDraws draws = first_draws(kept());
  Vector row(size() + statistics_width);
  for (Index to = 0; to < draws.count() / 2; ++to) {
    const Index dropped = to + to / draws.chains * draws.chains;
    DrawStatistics both = draws.statistics(dropped + draws.chains);
    both.absorb(draws.statistics(dropped));
    store_->read(dropped + draws.chains, 0, span_of(row));
    std::ranges::copy(both.numbers(), row.begin() + size());
    store_->write(to, span_of(row));
  }
  state_.thinning *= 2;
  state_.aligned = kept();
}

void Sampler::restore(SamplerState state, const StoredDraws& rows) {
  if (rows.unknowns() != size() || std::ssize(state.chains) != settings_.chains ||
      !suits(state, size(), std::ssize(plates_of_latents(model_))))
    throw Error("the sampler's state does not suit the model");
  state_ = std::move(state);
  const std::int64_t planned = state_.length / state_.thinning * settings_.chains;
  move_store(std::max({store_rows(), rows.count(), planned}), rows);
  if (state_.stage == Stage::Finished && settings_.draws > kept()) {
    state_.stage = Stage::Sampling;
    state_.length = capacity() * state_.thinning;
  }
}

}  // namespace ppl::mcmc
