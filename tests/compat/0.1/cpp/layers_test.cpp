// Layers, and the names and shapes of their weights.
#include "ppl/nn.hpp"
#include "support.hpp"

namespace compat {
namespace {

/// What `layer` gives with these weights.
template <class Layer>
Tensor with_weights(const NamedTensors& weights, const Layer& layer) {
  const Scope seeded{Seed(1)}, given{Substitute(weights)};
  return layer();
}

TEST_CASE("linear maps, embeddings and convolutions") {
  expect(nn::relu(tensor({-1, 2})), {0, 2});
  const Tensor x = tensor({1, 2});
  const NamedTensors weights = {{"f.weight", tensor({1, 2, 3, 4, 5, 6}, {2, 3})},
                                {"f.bias", tensor({10, 20, 30})}};
  const nn::Linear biased{"f", 2, 3}, bare{.name = "f", .inputs = 2, .outputs = 3, .bias = false};
  expect(with_weights(weights, [&] { return biased(x); }), {19, 32, 45});
  expect(with_weights(weights, [&] { return bare(x); }), {9, 12, 15});

  const nn::Embedding embedding{.name = "f", .count = 2, .width = 3};
  expect(with_weights(weights, [&] { return embedding(int64s({1})); }), {4, 5, 6});

  const Tensor series = tensor({1, 2, 3}, {3, 1});
  const NamedTensors taps = {{"f.weight", tensor({10, 1}, {2, 1, 1})}, {"f.bias", tensor({100})}};
  const nn::CausalConv1d dense{"f", 1, 1};
  const nn::CausalConv1d dilated{.name = "f", .inputs = 1, .outputs = 1, .taps = 2, .dilation = 2};
  expect(with_weights(taps, [&] { return dense(series); }), {101, 112, 123});
  expect(with_weights(taps, [&] { return dilated(series); }), {101, 102, 113});
}

TEST_CASE("a gated recurrent cell") {
  // The reset gate is 1 / 2, and the update gate 3 / 4.
  const NamedTensors weights = {{"f.input.weight", tensor({0, std::log(3.0), 0.5}, {1, 3})},
                                {"f.input.bias", zeros({3})},
                                {"f.hidden.weight", tensor({0, 0, 1}, {1, 3})},
                                {"f.hidden.bias", zeros({3})}};
  const nn::GRUCell cell{.name = "f", .inputs = 1, .width = 1};
  expect(with_weights(weights, [&] { return cell(tensor({1}), tensor({2})); }),
         {0.25 * std::tanh(0.5 + 0.5 * 2) + 0.75 * 2});
}

TEST_CASE("norms") {
  const Tensor x = tensor({1, 3}, {2, 1});
  const NamedTensors weights = {{"f.weight", 4.0}, {"f.bias", 10.0}};
  const nn::LayerNorm across{.name = "f", .channels = 2, .epsilon = 3};
  expect(with_weights(weights, [&] { return across(tensor({1, 3})); }), {8, 12});
  const nn::BatchNorm down{.name = "f", .channels = 1, .momentum = 0.25, .epsilon = 3};
  expect(with_weights(weights, [&] { return down(x); }), {8, 12});

  Trainer trainer([&] { return sum(square(down(x))); });
  trainer.step();
  expect(trainer.parameter("f.mean"), {0.25 * 2});
  expect(trainer.parameter("f.variance"), {0.75 + 0.25 * 2});
  CHECK(nn::BatchNorm{}.momentum == 0.1);
  CHECK(nn::BatchNorm{}.epsilon == 1e-5);
  CHECK(nn::LayerNorm{}.epsilon == 1e-5);
}

TEST_CASE("dropout") {
  const nn::Dropout dropout{.name = "f", .rate = 0.75};
  const Tensor dropped = with_weights({}, [&] { return dropout(ones({10000})); });
  expect(max(dropped), {4});
  expect(mean(dropped), {1}, 0.05);
  CHECK(nn::Dropout{}.rate == 0.5);
  const Scope scope{Evaluation()};
  expect(dropout(ones({2})), {1, 1});
}

TEST_CASE("message passing") {
  const Tensor nodes = tensor({1, 2, 3}, {3, 1});
  const nn::Edges edges{
      .sources = int64s({0, 1}), .targets = int64s({2, 2}), .features = tensor({10, 20}, {2, 1})};
  const NamedTensors weights = {{"f.root.weight", ones({1, 1})}, {"f.root.bias", zeros({1})}};
  nn::EdgeConv layer{.name = "f",
                     .inputs = 1,
                     .outputs = 1,
                     .edge_network = [](const Tensor& features) { return features; },
                     .aggregate = nn::Aggregate::Sum};
  expect(with_weights(weights, [&] { return layer(nodes, edges); }), {1, 2, 53});
  layer.aggregate = nn::Aggregate::Mean;
  expect(with_weights(weights, [&] { return layer(nodes, edges); }), {1, 2, 28});
  CHECK(nn::EdgeConv{}.aggregate == nn::Aggregate::Mean);
}

TEST_CASE("priors on weights") {
  const Model model = [] { nn::Linear{"f", 2, 3}(ones({2})); };
  const Trace all = trace(seed(handle(model, nn::Prior(Delta(5.0))), 1));
  CHECK(all.at("f.weight").kind == Site::Kind::Latent);
  CHECK(all.at("f.weight").plates.at(1).name() == "f.weight.1");
  expect(all.at("f.bias").value, {5, 5, 5});

  const nn::Prior::Choice only_bias = [](const std::string& name, const Shape& shape) {
    return name == "f.bias" ? Delta(full(shape, 7)) : Distribution();
  };
  const Trace some = trace(seed(handle(model, nn::Prior(only_bias)), 1));
  CHECK(some.at("f.weight").kind == Site::Kind::Param);
  expect(some.at("f.bias").value, {7, 7, 7});
}

}  // namespace
}  // namespace compat
