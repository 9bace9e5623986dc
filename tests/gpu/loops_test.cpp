// Loops and deep networks as CUDA kernels: their plans, and how their steps are launched.
#include <set>

#include "examples/deep/koopman.hpp"
#include "examples/deep/matching.hpp"
#include "examples/deep/neuron.hpp"
#include "examples/deep/wavenet.hpp"
#include "tests/gpu/genomics.hpp"

namespace ppl::test {
namespace {

Step step_of(const std::function<Tensor()>& loss, const gpu::Card& card = large_card) {
  return step_for([&] { factor("loss", -loss()); }, no_guide, card);
}

Tensor neuron() { return deep::count_spikes(param("current", 1.5), 3'500'000); }

Tensor rollout() {
  return deep::WaveNet().loss(input("history", {16, 256}), input("future", {100, 16}));
}

TEST_CASE("the four programs' plans are within their memory targets") {
  const auto matching = [] {
    deep::Bipartite graph = deep::complete_graph(300);
    graph.features = input("features", {600, 32});
    graph.kinds = input("kinds", {600}, DType::Int64);
    graph.edges.features = input("edges", {180'000, 1});
    return deep::Matcher().loss(graph, arange(300));
  };
  const auto koopman = [](std::int64_t rows) {
    return [=] { return deep::Koopman().loss(input("x", {rows, 2}), input("y", {rows, 2})); };
  };
  for (const gpu::Card& card : {small_card, large_card}) {
    CHECK(step_of(neuron, card).memory.planned_bytes() <= 16 << 20);
    CHECK(step_of(rollout, card).memory.planned_bytes() <= 64 << 20);
    CHECK(step_of(matching, card).memory.planned_bytes() <= 200 << 20);
    CHECK(step_of(koopman(100'000), card).memory.planned_bytes() <= 64 << 20);
    CHECK(step_of(koopman(10'000), card).memory.planned_bytes() <= 32 << 20);
  }
}

TEST_CASE("a scalar loop, its gradient and the update are one kernel") {
  CHECK(step_of(neuron).kernels.launches.size() == 1);
}

TEST_CASE("a scan of large steps launches the same grids for each") {
  std::set<std::string> names;
  int grids = 0;
  const Step step = step_of(rollout);
  for (const gpu::Launch& launch : step.kernels.launches) {
    names.insert(std::get<gpu::KernelLaunch>(launch).name);
    grids += std::get<gpu::KernelLaunch>(launch).blocks > 1 ? 1 : 0;
  }
  CHECK(grids >= 2 * 100);
  CHECK(names.size() < 200);
}

}  // namespace
}  // namespace ppl::test
