#include "ppl/ode.hpp"

#include <fmt/core.h>

#include "graph/promotion.hpp"
#include "graph/shapes.hpp"
#include "ppl/label.hpp"
#include "ppl/ops.hpp"
#include "ppl/scan.hpp"

namespace ppl {
namespace {

Tensors checked_slopes(const SystemDynamics& f, const Tensor& t, const Tensors& y) {
  Tensors slopes = f(t, y);
  if (slopes.size() != y.size()) {
    fail("odeint", fmt::format("the state has {} parts, but its slope {}", y.size(), slopes.size()),
         {});
  }
  for (std::size_t i = 0; i < y.size(); ++i) {
    if (broadcast(slopes[i].shape(), y[i].shape()) == y[i].shape()) continue;
    fail("odeint",
         fmt::format("a state of shape {} has a slope of shape {}", to_string(y[i].shape()),
                     to_string(slopes[i].shape())),
         {});
  }
  return slopes;
}

/// Each part keeps its own precision.
Tensors advanced(Tensors y, const Tensor& dt, const Tensors& slopes) {
  for (std::size_t i = 0; i < y.size(); ++i) {
    y[i] = y[i] + cast(dt, y[i].dtype()) * cast(slopes[i], y[i].dtype());
  }
  return y;
}

}  // namespace

Tensors ode_step(const SystemDynamics& f, const Tensor& t, const Tensors& y, const Tensor& dt,
                 OdeMethod method) {
  Tensors k1 = checked_slopes(f, t, y);
  if (method == OdeMethod::Euler) return advanced(y, dt, k1);
  const Tensors k2 = checked_slopes(f, t + dt / 2, advanced(y, dt / 2, k1));
  const Tensors k3 = checked_slopes(f, t + dt / 2, advanced(y, dt / 2, k2));
  const Tensors k4 = checked_slopes(f, t + dt, advanced(y, dt, k3));
  for (std::size_t i = 0; i < y.size(); ++i) k1[i] = k1[i] + 2 * (k2[i] + k3[i]) + k4[i];
  return advanced(y, dt / 6, k1);
}

Tensors odeint(const SystemDynamics& f, const Tensors& start, const Tensor& times,
               const OdeOptions& options, std::source_location line) {
  const Label label("", line);
  if (times.rank() != 1 || times.size() == 0) {
    fail("odeint",
         fmt::format("the times have shape {}, but must be a vector of at least one",
                     to_string(times.shape())),
         line);
  }
  if (options.substeps < 1) {
    fail("odeint", fmt::format("substeps is {}, but must be at least 1", options.substeps), line);
  }
  const auto interval = [&](const Tensors& y, const Tensors& ends) {
    const Tensor dt = (ends[1] - ends[0]) / options.substeps;
    // The time comes from a count, since adding small steps to it would drift.
    const auto substep = [&](const Tensors& carry, const Tensors&) {
      const Tensor t = ends[0] + cast(carry.back(), dt.dtype()) * dt;
      Tensors next = ode_step(f, t, {carry.begin(), carry.end() - 1}, dt, options.method);
      next.push_back(carry.back() + 1);
      return ScanResult{next};
    };
    Tensors carry = y;
    carry.push_back(zeros({}, DType::Int64));
    carry = options.substeps == 1 ? substep(carry, {}).carry
                                  : scan(substep, carry, {}, {.length = options.substeps}).carry;
    carry.pop_back();
    return ScanResult{carry, carry};
  };
  Tensors first;
  for (const Tensor& y : start) first.push_back(cast(y, promoted({y, zeros({})})));
  const std::int64_t count = times.size();
  Tensors path =
      scan(interval, first, {slice(times, 0, 0, count - 1), slice(times, 0, 1, count)}).outputs;
  for (std::size_t i = 0; i < path.size(); ++i) {
    path[i] = concatenate({expand_dims(first[i], 0), path[i]}, 0);
  }
  return path;
}

Tensor odeint(const Dynamics& f, const Tensor& start, const Tensor& times,
              const OdeOptions& options, std::source_location line) {
  const auto system = [&](const Tensor& t, const Tensors& y) { return Tensors{f(t, y[0])}; };
  return odeint(SystemDynamics(system), Tensors{start}, times, options, line)[0];
}

}  // namespace ppl
