// Layers. Each is a description: calling it declares its weights as "NAME.weight" and so on, so the
// same name shares them. Channels are the last axis, and leading axes are free.
//
//   nn::Linear hidden{"hidden", 2, 64}, out{"out", 64, 1};
//   Tensor y = out(tanh(hidden(x)));
//   Scope bayesian{nn::Prior(Normal(0, 1))};  // from here on, weights are latents
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "ppl/model.hpp"

namespace ppl::nn {

Tensor relu(const Operand& x);

/// `x weight + bias`, with a weight of [inputs, outputs].
struct Linear {
  Tensor operator()(const Operand& x) const;

  std::string name;
  std::int64_t inputs = 0;
  std::int64_t outputs = 0;
  bool bias = true;
};

/// The rows of a weight of [count, width].
struct Embedding {
  Tensor operator()(const Operand& indices) const;

  std::string name;
  std::int64_t count = 0;
  std::int64_t width = 0;
};

/// Over [..., time, inputs]. An output sees its own time and `taps - 1` earlier ones, `dilation`
/// apart, with zeros before the start. The weight is [taps, inputs, outputs], earliest tap first.
struct CausalConv1d {
  Tensor operator()(const Operand& x) const;

  std::string name;
  std::int64_t inputs = 0;
  std::int64_t outputs = 0;
  std::int64_t taps = 2;
  std::int64_t dilation = 1;
};

/// Two linear maps, "NAME.input" and "NAME.hidden", each give the reset gate, the update gate and
/// the candidate, in that order.
struct GRUCell {
  Tensor operator()(const Operand& x, const Tensor& hidden) const;

  std::string name;
  std::int64_t inputs = 0;
  std::int64_t width = 0;
};

/// Standardises each channel over all leading axes. It keeps the states "NAME.mean" and
/// "NAME.variance", which it uses under `Evaluation`.
struct BatchNorm {
  Tensor operator()(const Operand& x) const;

  std::string name;
  std::int64_t channels = 0;
  /// The share of each batch in the running statistics.
  double momentum = 0.1;
  double epsilon = 1e-5;
};

/// Standardises each row over its channels.
struct LayerNorm {
  Tensor operator()(const Operand& x) const;

  std::string name;
  std::int64_t channels = 0;
  double epsilon = 1e-5;
};

/// Zeroes elements at this rate, and scales up the rest. It does nothing under `Evaluation`.
struct Dropout {
  Tensor operator()(const Operand& x) const;

  std::string name;
  double rate = 0.5;
};

/// The edges of a graph: the numbers of the nodes at their two ends, and a row of features for
/// each.
struct Edges {
  Tensor sources;
  Tensor targets;
  Tensor features;
};

enum class Aggregate : bool { Sum, Mean };

/// Edge-conditioned message passing (Simonovsky and Komodakis 2017). A node gets the linear map
/// "NAME.root" of itself, plus each source times a matrix that `edge_network` makes of the edge.
struct EdgeConv {
  Tensor operator()(const Operand& nodes, const Edges& edges) const;

  std::string name;
  std::int64_t inputs = 0;
  std::int64_t outputs = 0;
  /// From [edges, features] to [edges, inputs * outputs].
  std::function<Tensor(const Tensor&)> edge_network;
  Aggregate aggregate = Aggregate::Mean;
};

/// Turns the params under it into latents, each with a plate "NAME.0", "NAME.1"... for each axis.
/// Enter it inside the model.
class Prior : public Handler {
 public:
  /// Gives a param's prior from its name and shape; an undefined one leaves it a param.
  using Choice = std::function<Distribution(const std::string& name, const Shape& shape)>;

  explicit Prior(Choice choice);
  explicit Prior(const Distribution& for_all);

  void enter() override { drawn_.clear(); }
  void process(Site& site) override;

 private:
  Choice choice_;
  /// A layer may be called many times, but a latent is sampled once.
  std::map<std::string, Tensor> drawn_;
};

}  // namespace ppl::nn
