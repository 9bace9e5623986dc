#include "inference/adam.hpp"

#include <fmt/core.h>

#include <cmath>

#include "graph/node.hpp"
#include "graph/shapes.hpp"
#include "ppl/error.hpp"
#include "ppl/ops.hpp"

namespace ppl {

AdamState::AdamState(const Parameter& parameter) {
  const Tensor& whole = parameter.whole;
  const Label same(attribution_of(*whole.node()));
  Shape counts;
  if (parameter.plate)
    counts = with_axis(with_rank({}, whole.rank()), parameter.axis, parameter.plate->size());
  m = variable(parameter.name + ".m", Role::Optimizer, whole.dtype(), whole.shape());
  v = variable(parameter.name + ".v", Role::Optimizer, whole.dtype(), whole.shape());
  steps = variable(parameter.name + ".steps", Role::Optimizer, DType::Int32, counts);
}

void check(const Adam& adam) {
  const auto require = [](bool holds, const char* name, double value, const char* wanted) {
    if (!holds) throw Error(fmt::format("Adam: {} is {}, but must be {}", name, value, wanted));
  };
  require(std::isfinite(adam.learning_rate) && adam.learning_rate >= 0, "learning_rate",
          adam.learning_rate, "finite and at least 0");
  require(adam.beta1 >= 0 && adam.beta1 < 1, "beta1", adam.beta1, "at least 0 and below 1");
  require(adam.beta2 >= 0 && adam.beta2 < 1, "beta2", adam.beta2, "at least 0 and below 1");
  require(adam.epsilon > 0, "epsilon", adam.epsilon, "positive");
}

Tensors adam_update(const Adam& adam, const Tensor& learning_rate, const Parameter& parameter,
                    const AdamState& state, const Tensor& gradient) {
  const DType dtype = gradient.dtype();
  // The count stops short of overflowing, long after it has ceased to matter.
  const Tensor steps = minimum(parameter.part_of(state.steps), 1 << 30) + 1;
  const Tensor m = adam.beta1 * parameter.part_of(state.m) + (1 - adam.beta1) * gradient;
  const Tensor v = adam.beta2 * parameter.part_of(state.v) + (1 - adam.beta2) * square(gradient);

  // Both bias corrections move into the rate and epsilon, which are small arrays.
  const auto correction = [&](double beta) { return -expm1(cast(steps, dtype) * std::log(beta)); };
  const Tensor root = sqrt(correction(adam.beta2));
  const Tensor rate = cast(learning_rate, dtype) * root / correction(adam.beta1);
  const Tensor value = parameter.value - rate * (m / (sqrt(v) + adam.epsilon * root));

  return {parameter.update(parameter.whole, value), parameter.update(state.m, m),
          parameter.update(state.v, v), parameter.update(state.steps, steps)};
}

}  // namespace ppl
