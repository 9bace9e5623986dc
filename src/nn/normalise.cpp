// The layers that rescale their input: batch norm, layer norm and dropout.
#include <fmt/core.h>

#include <numeric>
#include <vector>

#include "graph/node.hpp"
#include "nn/weights.hpp"
#include "ppl/handlers.hpp"
#include "ppl/nn.hpp"
#include "ppl/ops.hpp"

namespace ppl::nn {
namespace {

Tensor rescaled(const std::string& name, const Tensor& centred, const Tensor& variance,
                double epsilon) {
  const Shape channels{centred.shape().back()};
  const Tensor gain = param(name + ".weight", ones(channels)) / sqrt(variance + epsilon);
  return gain * centred + param(name + ".bias", zeros(channels));
}

}  // namespace

Tensor BatchNorm::operator()(const Operand& x) const {
  const Label label(name, x.line);
  const Layer layer{"BatchNorm", name};
  const bool evaluates = Evaluation::is_active();
  layer.check_input(x, channels, evaluates ? 1 : 2);
  if (!(momentum >= 0 && momentum <= 1)) {
    layer.fail(fmt::format("its momentum is {}, but must be from 0 to 1", momentum));
  }
  const Tensor running_mean = state(name + ".mean", zeros({channels}));
  const Tensor running_variance = state(name + ".variance", ones({channels}));
  if (evaluates) return rescaled(name, x - running_mean, running_variance, epsilon);
  if (x.size() < 2 * channels) layer.fail("in training it needs at least two rows");

  std::vector<int> leading(x.rank() - 1);
  std::iota(leading.begin(), leading.end(), 0);
  Tensor rows = 1;
  for (const int axis : leading) rows = rows * length_of(x.shape()[axis]);
  const Tensor centre = mean(x, leading);
  const Tensor variance = mean(square(x - centre), leading);
  const Tensor unbiased = variance * rows / maximum(rows - 1, 1);
  set_state(name + ".mean", running_mean + momentum * (centre - running_mean));
  set_state(name + ".variance", running_variance + momentum * (unbiased - running_variance));
  return rescaled(name, x - centre, variance, epsilon);
}

Tensor LayerNorm::operator()(const Operand& x) const {
  const Label label(name, x.line);
  Layer{"LayerNorm", name}.check_input(x, channels);
  const Tensor centred = x - mean(x, -1, keepdims);
  return rescaled(name, centred, mean(square(centred), -1, keepdims), epsilon);
}

Tensor Dropout::operator()(const Operand& x) const {
  const Label label(name, x.line);
  if (!(rate >= 0 && rate < 1)) {
    Layer{"Dropout", name}.fail(
        fmt::format("its rate is {}, but must be at least 0 and below 1", rate));
  }
  if (rate == 0 || Evaluation::is_active()) return x;
  return where(random_uniform(fresh_noise(name, x.shape())) < rate, 0, x / (1 - rate));
}

}  // namespace ppl::nn
