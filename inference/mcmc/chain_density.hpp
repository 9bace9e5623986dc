// The programs of a `SampledModel` on an arena of their own. Each thread that runs chains has one.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "inference/mcmc/sampled_model.hpp"
#include "inference/mcmc/trajectory.hpp"
#include "runtime/machine.hpp"

namespace ppl::mcmc {

/// The Gaussian message to each coordinate. Those that are not non-centred have zeros.
struct Messages {
  static Messages none(Index size) {
    return {Vector::Zero(size), Vector::Zero(size), Vector::Zero(size),
            Matrix::Zero(most_joint, size)};
  }

  Vector mean;
  Vector precision;
  Vector joint_mean;
  /// A coordinate's column begins with its row of the matrix of the vector that it is part of.
  Matrix joint_precision;
};

class ChainDensity {
 public:
  /// Compiles the programs, or takes them from `compiled`. Once `pause` is set, an evaluation
  /// throws `Paused`. The model and the flag must outlive it.
  ChainDensity(const SampledModel& model, const DeviceOptions& device,
               const std::atomic<bool>& pause, const ChainDensity* compiled = nullptr);

  const SampledModel& model() const { return *model_; }
  Index size() const { return model_->coordinates.size; }
  const Machine& machine() const { return *machine_; }
  /// How many gradients it has computed.
  std::int64_t evaluations() const { return evaluations_; }

  /// Allocates, and readies the programs that a chain runs. Otherwise their first runs do.
  void load();
  void hold(const NamedTensors& values);
  void set(const Messages& messages);

  // Positions are in the sampler's coordinates, and draws in the model's.

  /// It allocates nothing.
  double operator()(const Vector& position, Vector& gradient);
  /// Its density is -infinity if that or the gradient is not finite.
  Point at(Vector position);
  DensityAt as_function() {
    return [this](Vector position) { return at(std::move(position)); };
  }
  void to_model(const Vector& position, std::span<double> draw);
  Vector to_model(const Vector& position);
  Vector to_sampler(const Vector& draw);
  Vector likelihood_gradient(const Vector& position, const Vector& nudge);

 private:
  void run(Job& job, const Vector& point, const Vector& nudge = {});
  void read(const Job& job, std::size_t result, std::span<double> into);

  const SampledModel* model_;
  const std::atomic<bool>* pause_;
  std::unique_ptr<Machine> machine_;
  JobHandle gradient_, to_model_, to_sampler_, likelihood_gradient_;
  /// Where the gradient's two results lie in the arena, once it has run.
  std::vector<std::int64_t> offsets_;
  std::int64_t evaluations_ = 0;
};

/// The mean and the standard deviations of some draws, in the sampler's coordinates.
struct Spread {
  Spread(ChainDensity& density, Matrix draws);

  Vector centre;
  Vector scales;
};

}  // namespace ppl::mcmc
