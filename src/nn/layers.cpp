// The layers that have weight matrices.
#include <fmt/core.h>

#include <algorithm>

#include "nn/weights.hpp"
#include "ppl/label.hpp"
#include "ppl/nn.hpp"
#include "ppl/ops.hpp"

namespace ppl::nn {
namespace {

/// `x` as it was `delay` steps earlier.
Tensor delayed(const Tensor& x, std::int64_t delay) {
  const std::int64_t lost = std::min(delay, x.size(-2));
  return pad(slice(x, -2, 0, x.size(-2) - lost), -2, lost, 0);
}

}  // namespace

Tensor relu(const Operand& x) { return where({x <= 0, x.line}, 0, x); }

Tensor Linear::operator()(const Operand& x) const {
  const Label label(name, x.line);
  const Layer layer{"Linear", name};
  layer.check_sizes({outputs});
  layer.check_input(x, inputs);
  const Tensor product = matmul(x, uniform_weight(name + ".weight", {inputs, outputs}, inputs));
  return bias ? product + uniform_weight(name + ".bias", {outputs}, inputs) : product;
}

Tensor Embedding::operator()(const Operand& indices) const {
  const Label label(name, indices.line);
  Layer{"Embedding", name}.check_sizes({count, width});
  return take(normal_weight(name + ".weight", {count, width}), indices);
}

Tensor CausalConv1d::operator()(const Operand& x) const {
  const Label label(name, x.line);
  const Layer layer{"CausalConv1d", name};
  layer.check_sizes({outputs, taps, dilation});
  layer.check_input(x, inputs, 2);
  if (x.shape().end()[-2].extent)
    layer.fail("its time axis must have a fixed length; pad the series");
  Tensors seen;
  for (std::int64_t tap = taps - 1; tap > 0; --tap) seen.push_back(delayed(x, tap * dilation));
  seen.push_back(x);
  const std::int64_t fan_in = taps * inputs;
  const Tensor weight = uniform_weight(name + ".weight", {taps, inputs, outputs}, fan_in);
  return matmul(concatenate(seen, -1), reshape(weight, {fan_in, outputs})) +
         uniform_weight(name + ".bias", {outputs}, fan_in);
}

Tensor GRUCell::operator()(const Operand& x, const Tensor& hidden) const {
  const Label label(name, x.line);
  const Layer layer{"GRUCell", name};
  layer.check_input(x, inputs);
  layer.check_input(hidden, width);
  const Tensor from_input = Linear{name + ".input", inputs, 3 * width}(x);
  const Tensor from_hidden = Linear{name + ".hidden", width, 3 * width}(hidden);
  const auto part = [&](const Tensor& all, int i) {
    return slice(all, -1, i * width, (i + 1) * width);
  };
  const Tensor reset = sigmoid(part(from_input, 0) + part(from_hidden, 0));
  const Tensor update = sigmoid(part(from_input, 1) + part(from_hidden, 1));
  const Tensor candidate = tanh(part(from_input, 2) + reset * part(from_hidden, 2));
  return candidate + update * (hidden - candidate);
}

Tensor EdgeConv::operator()(const Operand& nodes, const Edges& edges) const {
  const Label label(name, nodes.line);
  const Layer layer{"EdgeConv", name};
  layer.check_input(nodes, inputs, 2);
  if (nodes.rank() != 2 || edges.sources.rank() != 1 ||
      edges.targets.shape() != edges.sources.shape()) {
    layer.fail(fmt::format(
        "it takes a matrix of nodes and two vectors of one length, but is given {}, {} and {}",
        to_string(nodes.shape()), to_string(edges.sources.shape()),
        to_string(edges.targets.shape())));
  }
  if (!edge_network) layer.fail("it has no edge network");
  const Axis& count = edges.sources.shape().front();
  const Tensor matrices = edge_network(edges.features);
  if (const Shape wanted{count, inputs * outputs}; matrices.shape() != wanted) {
    layer.fail(fmt::format("its edge network gives shape {}, but must give {}",
                           to_string(matrices.shape()), to_string(wanted)));
  }
  const Tensor senders = expand_dims(take(nodes, edges.sources), -1);
  const Tensor messages = sum(senders * reshape(matrices, {count, inputs, outputs}), 1);
  const auto gather = aggregate == Aggregate::Sum ? segment_sum : segment_mean;
  return Linear{name + ".root", inputs, outputs}(nodes) +
         gather(messages, edges.targets, nodes.shape().front());
}

}  // namespace ppl::nn
