// A leaky integrate-and-fire neuron, stepped every 0.1 ms. Its spike is a hard step with a
// sigmoid's slope, so the count of spikes has a gradient.
#pragma once

#include <cstdint>
#include <ppl/ppl.hpp>

namespace deep {

inline constexpr double neuron_step_seconds = 1e-4;
inline constexpr double neuron_time_constant = 0.02;

/// The potential starts at 0, relaxes towards `current`, and returns to 0 when it reaches 1.
inline ppl::Tensor count_spikes(const ppl::Tensor& current, std::int64_t steps) {
  using namespace ppl;
  const auto advance = [&](const Tensors& carry, const Tensors&) {
    const Tensor v = carry[0] + (current - carry[0]) * (neuron_step_seconds / neuron_time_constant);
    const Tensor fired = spike(v - 1, 10);
    return ScanResult{{v * (1 - fired), carry[1] + fired}};
  };
  const Tensor zero = zeros(current.shape(), current.dtype());
  return scan(advance, {zero, zero}, {}, {.length = steps}).carry[1];
}

}  // namespace deep
