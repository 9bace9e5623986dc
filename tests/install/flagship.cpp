// Fits flagship.toml's model to the file named, and prints the mean of A.
#include <cstdio>
#include <ppl/ppl.hpp>

using namespace ppl;

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const Data counts = open_matrix(argv[1]);
  const auto model = [&] {
    Plate cell("cell", counts.rows(), {.batch = 16});
    Plate gene("gene", counts.columns());
    Plate component("component", 3);

    Tensor A = sample("A", Normal(0, 1), {component, gene});
    Tensor z = sample("z", Normal(0, 1), {cell, component});
    Tensor x = cell.take(counts);
    observe("counts", Poisson(sum(x, -1, keepdims) * softmax(matmul(z, A), -1)), x, {cell, gene});
  };
  SVI svi(model, MeanField{}, Adam{.learning_rate = 0.02}, {.seed = 7, .device = "cpu"});
  svi.run(300);
  for (const double mean : to_vector(svi.posterior().mean("A"))) std::printf("%a\n", mean);
}
