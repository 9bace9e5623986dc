// Fixed-step solvers for dy/dt = f(t, y). They are scans, so a gradient through millions of steps
// takes little memory.
//
//   auto decay = [&](const Tensor& t, const Tensor& y) { return -rate * y; };
//   Tensor path = odeint(decay, ones({}), times, {.substeps = 10});
#pragma once

#include <cstdint>
#include <functional>
#include <source_location>

#include "ppl/tensor.hpp"

namespace ppl {

enum class OdeMethod : std::uint8_t { Euler, RK4 };

struct OdeOptions {
  OdeMethod method = OdeMethod::RK4;
  /// Equal steps from each time to the next. Only the states at the times are kept.
  std::int64_t substeps = 1;
};

using Dynamics = std::function<Tensor(const Tensor& t, const Tensor& y)>;
/// For a state of several tensors.
using SystemDynamics = std::function<Tensors(const Tensor& t, const Tensors& y)>;

/// The state at each of `times`, along a new first axis. It is `start` at the first of them.
Tensor odeint(const Dynamics& f, const Tensor& start, const Tensor& times,
              const OdeOptions& options = {},
              std::source_location line = std::source_location::current());
Tensors odeint(const SystemDynamics& f, const Tensors& start, const Tensor& times,
               const OdeOptions& options = {},
               std::source_location line = std::source_location::current());

/// One step from `t`, for a scan of your own, such as one with resets.
Tensors ode_step(const SystemDynamics& f, const Tensor& t, const Tensors& state, const Tensor& dt,
                 OdeMethod method = OdeMethod::RK4);

}  // namespace ppl
