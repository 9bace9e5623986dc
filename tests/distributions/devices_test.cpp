// Every family on the device under test, against the reference evaluator. Each program costs a
// compilation there, so few of them hold everything.
#include <algorithm>
#include <cstddef>
#include <set>

#include "graph/reference.hpp"
#include "table.hpp"

namespace ppl::test {
namespace {

/// NVRTC's time grows faster than a kernel's length, so one program for all would cost the most.
constexpr std::size_t outputs_per_program = 32;

/// Of the first row of each family.
void check_families(DType dtype, double tolerance,
                    const std::function<Tensors(const Row&)>& outputs_of) {
  std::set<std::string> seen;
  std::vector<std::string> names;
  Tensors outputs;
  for (const Row& row : table()) {
    if (!seen.insert(row.in(dtype).name()).second) continue;
    for (const Tensor& output : outputs_of(row)) {
      outputs.push_back(output);
      names.push_back(row.name);
    }
  }
  const auto expected = reference::evaluate(outputs);
  for (std::size_t first = 0; first < outputs.size(); first += outputs_per_program) {
    const std::size_t end = std::min(first + outputs_per_program, outputs.size());
    const auto found = values(Tensors(outputs.begin() + first, outputs.begin() + end));
    for (std::size_t i = first; i < end; ++i) {
      INFO(names[i], ", output ", i);
      check_close(found[i - first], expected[i], tolerance);
    }
  }
}

TEST_CASE("densities and their gradients") {
  check_families(DType::Float32, 1e-4, [](const Row& row) {
    const Tensors parameters = row.parameters_in(DType::Float32);
    const Tensor log_prob = row.make(parameters).log_prob(row.points_in(DType::Float32));
    return Tensors{log_prob, grad(sum(log_prob), parameters[0])};
  });
}

TEST_CASE("draws, and the CDFs at them") {
  check_families(DType::Float64, 1e-8, [](const Row& row) {
    const Distribution distribution = row.in(DType::Float64);
    Shape shape = distribution.shape();
    shape.insert(shape.begin(), 5);
    const Tensor drawn = distribution.sample(Noise::over(shape, 1, DType::Float64));
    return distribution.has_cdf() ? Tensors{drawn, distribution.log_cdf(drawn)} : Tensors{drawn};
  });
}

}  // namespace
}  // namespace ppl::test
