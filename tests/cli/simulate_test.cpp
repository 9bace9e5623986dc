#include <doctest/doctest.h>

#include <cmath>

#include "io/read/matrix.hpp"
#include "ppl/eval.hpp"
#include "ppl/ops.hpp"
#include "tests/cli/program.hpp"

namespace ppl::cli_test {
namespace {

std::vector<double> row_totals(const std::string& file) {
  return to_vector(sum(read_matrix(file).data.tensor(), -1));
}

/// Each total is a Poisson draw, so it lies within five of its standard deviations.
void check_totals(const std::vector<double>& drawn, const std::vector<double>& expected) {
  REQUIRE(drawn.size() == expected.size());
  for (std::size_t i = 0; i < drawn.size(); ++i) {
    CHECK(std::abs(drawn[i] - expected[i]) <= 5 * std::sqrt(expected[i]));
  }
}

/// Each cell's log shares of the genes, which the counts determine although b, A and z may rotate.
Tensor log_shares(const std::string& file, const std::string& suffix) {
  const auto latent = [&](const std::string& name) {
    const Array array = read_array(file, name + suffix);
    return tensor(std::span(array.values), Shape(array.shape.begin(), array.shape.end()));
  };
  return log_softmax(latent("b") + matmul(latent("z"), latent("A")), -1);
}

TEST_CASE("a fit of the demo's counts recovers the truth") {
  const Scratch folder;
  ppl(folder, {"simulate", example("demo.toml"), "--out", "demo"});
  CHECK(files_in(folder / "demo") == Strings{"counts.h5ad", "spec.toml", "truth.h5"});
  ppl(folder, {"fit", "demo/spec.toml", "--out", "fit"});

  // How cells differ from the average cell: the baselines alone explain none of that.
  const auto contrasts = [](const Tensor& x) { return x - mean(x, 0); };
  const Tensor truth = contrasts(log_shares(folder / "demo/truth.h5", ""));
  const Tensor fitted = contrasts(log_shares(folder / "fit/moments.h5", "/mean"));
  CHECK(item(sum(square(fitted - truth)) / sum(square(truth))) < 0.05);
}

TEST_CASE("totals come from [simulate] while there is no file, and then from the file") {
  const Scratch folder;
  const std::string spec = example("cells.toml");
  check_refused(folder, {"simulate", spec, "--out", "a"}, "--set plates.cell.size=");
  const Outcome first =
      Process(folder, {"simulate", spec, "--out", "a", "--set", "plates.cell.size=300", "--set",
                       R"(plates.gene=["CD4", "CD8A", "LYZ"])", "--set", "simulate.total=4e4"})
          .wait();
  REQUIRE(first.status == 0);
  CHECK(first.err.find("cells.h5ad does not exist") != std::string::npos);
  const std::vector<double> totals = row_totals(folder / "a/counts.h5ad");
  check_totals(totals, std::vector<double>(300, 4e4));

  ppl(folder, {"simulate", spec, "--out", "b", "--set", "data.counts.file=a/counts.h5ad"});
  check_totals(row_totals(folder / "b/counts.h5ad"), totals);
  CHECK(row_totals(folder / "b/counts.h5ad") != totals);
  CHECK(read_labels(folder / "b/truth.h5", "gene") == Strings{"CD4", "CD8A", "LYZ"});
  CHECK(read_array(folder / "b/truth.h5", "z").shape == std::vector<std::int64_t>{300, 12});

  check_refused(
      folder,
      {"simulate", spec, "--out", "a", "--force", "--set", "data.counts.file=a/counts.h5ad"},
      "would replace their own input");
}

TEST_CASE("draws depend on the seed, and not on batches") {
  const Scratch folder;
  const auto draw = [&](const std::string& setting) {
    ppl(folder, {"simulate", example("demo.toml"), "--out", ".", "--force", "--set",
                 "plates.cell.size=150", "--set", "plates.gene=20", "--set", setting});
    return to_vector(read_matrix(folder / "counts.h5ad").data.tensor());
  };
  const std::vector<double> counts = draw("fit.seed=0");
  CHECK(draw("plates.cell.batch=7") == counts);
  CHECK(draw("fit.seed=1") != counts);
}

constexpr const char* regression = R"(
[data]
x = { values = [1, 2, 3], dims = ["dose"] }
y = { dims = ["dose"] }
grid = { dims = ["site", "dose"] }
[plates]
site = 4
dose = { batch = 2 }
[model]
code = """
a ~ Normal(0, 10)
b[dose] ~ Normal(0, 10)
y ~ Normal(a * x + b, 0.001)
grid ~ Poisson(1e6 * x)
"""
)";

TEST_CASE("the truth can be fixed, and vectors are written into the spec") {
  const Scratch folder;
  folder.write("s.toml", regression);
  ppl(folder,
      {"simulate", "s.toml", "--out", "out", "--set", "truth.a=2", "--set", "truth.b=[10,20,30]"});
  CHECK(read_array(folder / "out/truth.h5", "a").values == std::vector<float>{2});
  CHECK(read_array(folder / "out/truth.h5", "b").values == std::vector<float>{10, 20, 30});
  check_totals(to_vector(sum(read_matrix(folder / "out/grid.h5ad").data.tensor(), 0)),
               {4e6, 8e6, 12e6});

  ppl(folder, {"fit", "out/spec.toml", "--out", "fit", "--steps", "1", "--set",
               R"toml(model.code="param seen[dose] = y\nu ~ Normal(0, 1)")toml"});
  const std::vector<float> y = read_array(folder / "fit/moments.h5", "seen/mean").values;
  REQUIRE(y.size() == 3);
  for (std::size_t i = 0; i < y.size(); ++i) CHECK(std::abs(y[i] - 12.0 * (i + 1)) < 0.01);
}

TEST_CASE("what cannot be drawn is refused, and nothing is left") {
  const Scratch folder;
  folder.write("s.toml", regression);
  const auto check = [&](const std::string& setting, const std::string& message, int status = 2) {
    check_refused(folder, {"simulate", "s.toml", "--out", "out", "--set", setting}, message,
                  status);
  };
  check("truth.c=1", "the model has no latent \"c\"; expected a or b");
  check("truth.b=[1,2]", "\"b\" has shape [3], not [2]");
  check("model.code='x ~ Normal(x / 2, 1)'", "\"x\" is being drawn");
  check("model.code='1 ~ Bernoulli(x / 4)'", "only entries of [data] and their columns");
  check(R"toml(model.code="t = log(x)\nt ~ Normal(0, 1)")toml", "only entries of [data]");
  check(R"toml(model.code="a ~ Normal(1000, 1)\ny ~ Normal(exp(a), 1)")toml", "is not finite", 3);
  CHECK(files_in(folder / "") == Strings{"s.toml"});
}

TEST_CASE("Ctrl-C stops a simulation and leaves nothing") {
  const Scratch folder;
  Process process(folder, {"simulate", example("cells.toml"), "--out", "out", "--set",
                           "plates.cell.size=200000", "--set", "plates.gene=2000"});
  process.interrupt_after("does not exist");
  CHECK(process.wait().status == 130);
  CHECK(files_in(folder / "").empty());
}

}  // namespace
}  // namespace ppl::cli_test
