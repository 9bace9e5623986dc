// A graph network learns to recover planted matchings. The graphs change in size from step to step,
// and all share one program and one arena.
#include "deep/matching.hpp"

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <ppl/ppl.hpp>
#include <random>
#include <vector>

using namespace ppl;

namespace {

constexpr std::int64_t fewest = 6;
constexpr std::int64_t most = 16;
constexpr std::int64_t channels = 8;

/// Each right node has the features of its partner, plus noise.
NamedTensors planted_graph(std::mt19937& random) {
  const std::int64_t n = fewest + static_cast<std::int64_t>(random() % (most - fewest + 1));
  std::vector<std::int64_t> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  const Tensor partners = tensor(order, {n});
  const Noise noise = Noise::over({n, channels}, random());
  const Tensor right = random_normal(noise);
  const Tensor left = take(right, partners) + 0.2 * random_normal(noise.fork("blur"));
  const deep::Bipartite graph = deep::complete_graph(n);
  return {{"features", concatenate({left, right}, 0)},
          {"kinds", arange(2 * n) >= n},
          {"sources", graph.edges.sources},
          {"targets", graph.edges.targets},
          {"lengths", random_uniform(Noise::over({2 * n * n, 1}, random()))},
          {"left", graph.left},
          {"right", graph.right},
          {"partners", partners}};
}

}  // namespace

int main() {
  const Axis side = up_to(most);
  const Axis nodes = up_to(2 * most);
  const Axis edges = up_to(2 * most * most);
  const auto numbers = [](const char* name, const Axis& axis) {
    return input(name, {axis}, DType::Int64);
  };
  const auto graph = [&] {
    return deep::Bipartite{.features = input("features", {nodes, channels}),
                           .kinds = numbers("kinds", nodes),
                           .edges = {numbers("sources", edges), numbers("targets", edges),
                                     input("lengths", {edges, 1})},
                           .left = numbers("left", side),
                           .right = numbers("right", side)};
  };
  const deep::Matcher matcher{.channels = channels, .hidden = 16, .rounds = 1};
  Trainer trainer([&] { return matcher.loss(graph(), numbers("partners", side)); },
                  {.learning_rate = 0.005}, {.clip = {.norm = 1}});

  std::mt19937 random(1);
  for (int step = 0; step < 1500; ++step) {
    trainer.feed(planted_graph(random));
    trainer.step();
  }
  std::printf("trained on %d to %d nodes a side in one arena of %s\n", static_cast<int>(fewest),
              static_cast<int>(most), format_bytes(trainer.allocated_bytes()).c_str());

  const auto hits = [&] {
    return Tensors{equal(argmax(matcher(graph()), 1), numbers("partners", side))};
  };
  double found = 0;
  double planted = 0;
  for (int unseen = 0; unseen < 50; ++unseen) {
    trainer.feed(planted_graph(random));
    const Tensor correct = trainer.evaluate(hits)[0];
    found += item(sum(correct));
    planted += static_cast<double>(correct.size());
  }
  std::printf("recovered %.0f of %.0f pairs in 50 unseen graphs\n", found, planted);
  return found >= 0.9 * planted ? 0 : 1;
}
