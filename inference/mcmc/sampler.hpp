// Runs several chains of NUTS on threads, from the draws of a guide to checked draws of the
// posterior.
//
// The chains share one geometry and one step size, which are fitted to the draws of them all, so
// each chain's warm-up is short. They meet only where a window ends or the draws are reviewed. So
// the result depends neither on the number of threads, nor on where a run was paused.
//
// On a GPU each thread has an arena and a stream of its own, so the card computes the gradients of
// several chains at once, while other chains take their steps on the host.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "inference/mcmc/cost.hpp"
#include "inference/mcmc/schedule.hpp"
#include "inference/mcmc/state.hpp"

namespace ppl::mcmc {

struct SamplerProgress {
  bool is_warming_up = true;
  /// Of a chain, and those that are planned for now.
  std::int64_t iterations = 0;
  std::int64_t length = 0;
};

/// An optional sampler may defer to the guide or give up, and takes `draws` as a least number.
enum class Commitment : bool { Required, Optional };

class Sampler {
 public:
  /// Returns whether to pause.
  using Poll = std::function<bool(const SamplerProgress&)>;

  /// Traces and compiles, and allocates nothing yet. It takes fewer threads if that meets the
  /// budget in `options`, and else throws `BudgetError`.
  Sampler(const Model& model, const FitOptions& options, const NutsOptions& settings,
          Commitment commitment = Commitment::Required);

  const SampledModel& model() const { return model_; }
  const NutsOptions& settings() const { return settings_; }
  const SamplingCost& cost() const { return cost_; }
  std::string device() const { return workers_.front()->density.machine().device().name(); }
  /// The most that it will hold.
  std::int64_t planned_bytes() const { return bytes_with(std::ssize(workers_)); }

  /// Gives the model's params and states their values.
  void hold(const NamedTensors& values);
  /// The columns that `start` takes.
  Index start_draws() const;
  /// From draws of a guide, which took so many gradients and seconds to fit.
  void start(const Matrix& draws, double gradients, double seconds);
  /// Drops the chains and their draws.
  void forget() { state_ = {}; }
  /// Works on other threads, and calls `poll` on this one twenty times a second. Returns false if
  /// it was paused, and true once it is finished, deferred or abandoned.
  bool run(const Poll& poll);

  Stage stage() const { return state_.stage; }
  /// Nothing before every chain has a few. Later runs leave the copy as it is.
  std::optional<StoredDraws> draws() const;
  /// Of those draws.
  const ChainDiagnostics& diagnostics();
  /// All so far, the guide's included.
  double gradients() const { return state_.gradients + recent_leapfrogs(); }
  double step_size() const { return state_.chains.front().tuner.current(); }

  // For checkpoints.
  const SamplerState& state() const { return state_; }
  /// Every row that is in use, whatever the stage.
  StoredDraws stored() const;
  /// Throws `Error` if the state does not suit the model. A finished run goes on if it is now asked
  /// for more draws.
  void restore(SamplerState state, const StoredDraws& rows);

 private:
  struct Worker {
    Worker(const SampledModel& model, const DeviceOptions& device, const std::atomic<bool>& pause,
           const ChainDensity* compiled)
        : density(model, device, pause, compiled) {}

    ChainDensity density;
    std::optional<Trajectory> trajectory;
    /// Room for a chain's next point, and for a jump between modes.
    Point point, proposal;
    /// A row of the store.
    Vector row;
  };

  // In sampler.cpp: memory, threads and stored draws.
  Index size() const { return model_.coordinates.size; }
  ChainDensity& density() { return workers_.front()->density; }
  std::int64_t bytes_with(std::int64_t workers) const;
  /// How many are of use, whatever the budget.
  std::int64_t most_workers(int threads) const;
  /// Readies the workers on a GPU, and drops those for which it has no room.
  void load_workers();
  /// The draws that each chain keeps of the posterior: at first, now, and at most. The store
  /// doubles where a heavy tail needs that.
  std::int64_t first_capacity() const;
  std::int64_t capacity() const;
  std::int64_t most_capacity() const;
  /// The draws that each chain keeps of a window of warm-up.
  std::int64_t window_capacity() const;
  std::int64_t store_rows() const;
  /// Copies the draws to a new store of so many rows.
  void move_store(std::int64_t rows, const StoredDraws& draws);
  void allocate();
  StoredDraws first_draws(std::int64_t per_chain) const;
  /// The draws that every chain has in the store.
  std::int64_t kept() const;
  /// Those draws from the `first` on, a chain after another.
  Matrix kept_matrix(std::int64_t first = 0) const;
  /// Of a latent with more elements than that, only the first are checked.
  ChainDiagnostics check_draws(std::int64_t most_elements) const;
  void align();
  void thin();

  // In chains.cpp: transitions.
  void run_chains();
  void advance(Worker& worker, std::int64_t number, const Matrix& peaks);
  double recent_leapfrogs() const;
  double recent_work() const;
  /// The leapfrogs after which a chain stops short of its length.
  double most_leapfrogs() const;

  // In stages.cpp: what happens between the runs of the chains. Each is done whole or not at all.
  void work();
  void leave_guide();
  void end_window();
  void review();
  /// Fits the geometry to `draws`, and moves each chain to its column of `places`.
  void adapt(SamplerState& next, const Matrix& draws, const Matrix& places);
  void begin_window(SamplerState& next, int window) const;
  void begin_sampling(SamplerState& next);
  /// A copy of the state, in which the chains' recent work counts as past.
  SamplerState settled();
  void commit(SamplerState next);

  SampledModel model_;
  NutsOptions settings_;
  Commitment commitment_;
  RandomBits bits_;
  SamplingCost cost_;
  std::vector<std::unique_ptr<Worker>> workers_;

  SamplerState state_;
  std::shared_ptr<DrawStore> store_;
  std::optional<ChainDiagnostics> diagnostics_;
  /// The first worker's evaluations when the present adaptation began.
  std::int64_t evaluations_before_ = 0;

  // Shared with the thread that polls.
  std::atomic<bool> pause_ = false;
  std::atomic<bool> is_warming_up_ = true;
  std::atomic<std::int64_t> shown_iterations_ = 0;
  std::atomic<std::int64_t> shown_length_ = 0;
};

}  // namespace ppl::mcmc
