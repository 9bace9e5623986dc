// The sampler against posteriors that are known in closed form or by quadrature.
#include <cmath>

#include "tests/support/inference.hpp"

namespace ppl::test {
namespace {

/// With 1,000 effective draws, these bounds are over four standard errors.
void check_moments(const Posterior& posterior, const char* site, const Numbers& means,
                   const Numbers& sds) {
  INFO(std::string(site));
  const Numbers mean = to_vector(posterior.mean(site));
  const Numbers sd = to_vector(posterior.sd(site));
  for (std::size_t i = 0; i < means.size(); ++i) {
    CHECK(std::abs(mean[i] - means[i]) < 0.15 * sds[i]);
    CHECK(std::abs(sd[i] / sds[i] - 1) < 0.15);
  }
}

Posterior sampled_well(NUTS& nuts) {
  CHECK(nuts.run().reliability() == Reliability::Good);
  return nuts.posterior();
}

void rate_of_counts() {
  const Tensor rate = sample("rate", Gamma(2, 0.5));
  observe("counts", Poisson(rate), tensor({3., 0., 1., 4., 2.}), {Plate("day", 5)});
}

TEST_CASE("a Poisson rate has its conjugate posterior") {
  NUTS nuts(rate_of_counts);
  const Posterior posterior = sampled_well(nuts);
  check_moments(posterior, "rate", {12 / 5.5}, {std::sqrt(12) / 5.5});
  CHECK(posterior.chains().value().count == 4);
  CHECK(to_vector(posterior.convergence("rate")).back() < 1.02);
}

TEST_CASE("two latents that only their sum pins down keep their correlation") {
  NUTS nuts([] {
    const Tensor total = sample("a", Normal(0, 1)) + sample("b", Normal(0, 1));
    observe("y", Normal(deterministic("total", total), 0.01), 1.0);
  });
  const Posterior posterior = sampled_well(nuts);
  check_moments(posterior, "a", {0.5}, {std::sqrt(0.5)});
  check_moments(posterior, "total", {1}, {0.01});
}

TEST_CASE("a heavy tail gets more draws, and an sd that they cannot give is a failure") {
  const auto log_normal = [](double scale) {
    return [scale] { sample("x", LogNormal(0, scale)); };
  };
  NUTS moderate(log_normal(1));
  const Posterior posterior = sampled_well(moderate);
  CHECK(posterior.chains().value().draws > 1000);
  check_moments(posterior, "x", {std::exp(0.5)}, {std::sqrt(std::expm1(1) * std::exp(1))});

  const ChainDiagnostics extreme = NUTS(log_normal(5)).run();
  CHECK(extreme.miss_tails());
  CHECK(extreme.reliability() == Reliability::Poor);
}

TEST_CASE("a tail that has no sd in the prior either is named, and is no failure") {
  NUTS nuts([] {
    sample("x", Normal(0, sample("scale", HalfCauchy(1))));
    sample("light", Normal(0, 1));
  });
  const ChainDiagnostics found = nuts.run();
  CHECK(found.reliability() == Reliability::Good);
  CHECK(found.heavy_tailed.size() == 2);
  REQUIRE(found.sd_error.size() == 1);
  CHECK(found.sd_error.front().site == "light");
}

TEST_CASE("a centred hierarchy of weak groups has no funnel left") {
  const Numbers y{28, 8, -3, 7, -1, 1, 18, 12};
  const Numbers error{15, 10, 16, 11, 9, 11, 10, 18};
  NUTS nuts([&] {
    const Plate school("school", 8);
    const Tensor mu = sample("mu", Normal(0, 5));
    const Tensor theta = sample("theta", Normal(mu, sample("tau", HalfCauchy(5))), {school});
    observe("y", Normal(theta, tensor(error, {8})), tensor(y, {8}), {school});
  });
  // With theta integrated out, a grid over mu and tau is exact.
  Numbers sums(5);
  for (int i = -100; i <= 100; ++i) {
    for (int j = 0; j < 2000; ++j) {
      const double mu = 0.25 * i;
      const double tau = 0.05 * (j + 0.5);
      double weight = std::exp(-mu * mu / 50) / (1 + tau * tau / 25);
      for (std::size_t k = 0; k < y.size(); ++k) {
        const double variance = tau * tau + error[k] * error[k];
        weight *= std::exp(-(y[k] - mu) * (y[k] - mu) / 2 / variance) / std::sqrt(variance);
      }
      const Numbers terms{1, mu, mu * mu, tau, tau * tau};
      for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += weight * terms[k];
    }
  }
  const Posterior posterior = sampled_well(nuts);
  for (const auto& [site, first] : {std::pair("mu", 1), std::pair("tau", 3)}) {
    const double mean = sums[first] / sums[0];
    check_moments(posterior, site, {mean}, {std::sqrt(sums[first + 1] / sums[0] - mean * mean)});
  }
}

TEST_CASE("an intercept beside hundreds of group effects keeps its uncertainty") {
  constexpr int groups = 400;
  const double error = 1 / std::sqrt(30);  // That of the mean of 30 rows.
  const Tensor y = eval(2 + random_normal(Noise::over({groups}, 5, DType::Float64)));
  NUTS nuts([&] {
    const Plate group("group", groups);
    const Tensor a = sample("a", Normal(0, 10));
    observe("y", Normal(a + sample("u", Normal(0, 1), {group}), error), y, {group});
  });
  const double precision = groups / (1 + error * error) + 0.01;
  check_moments(sampled_well(nuts), "a", {item(sum(y)) / (1 + error * error) / precision},
                {1 / std::sqrt(precision)});
}

TEST_CASE("a discrete latent is summed out") {
  NUTS nuts([] {
    const Tensor x = sample("x", Normal(0, 1));
    observe("y", Normal(x + 2 * sample("k", Bernoulli(0.3)), 1), 1.5);
  });
  // Given k, y is Normal(2 k, sqrt 2), and x is Normal((y - 2 k) / 2, sqrt 0.5).
  const double odds = 0.3 / 0.7 * std::exp((1.5 * 1.5 - 0.5 * 0.5) / 4);
  const double p = odds / (1 + odds);
  const Posterior posterior = sampled_well(nuts);
  check_moments(posterior, "x", {0.75 - p}, {std::sqrt(0.5 + p * (1 - p))});
  check_close(to_vector(posterior.probabilities("k")).back(), p, 0.04);
}

TEST_CASE("a param is held at its fitted value, and a plate with a batch is taken whole") {
  const Tensor y = tensor({1., 2., 3., 6.});
  NUTS nuts([&] {
    const Plate row("row", 4, {.batch = 2});
    const Tensor z = sample("z", Normal(param("centre", 0.0), 1), {row});
    observe("y", Normal(z, 1), row.take(y), {row});
  });
  const Posterior posterior = sampled_well(nuts);
  check_close(item(posterior.mean("centre")), 3, 0.02);
  check_moments(posterior, "z", {2, 2.5, 3, 4.5}, Numbers(4, std::sqrt(0.5)));
}

TEST_CASE("a factor's sign is held to one of its two modes") {
  const Tensor scores = eval(random_normal(Noise::over({30, 1}, 1, DType::Float64)));
  const Tensor loadings = tensor({2., -1., 1.5, 1.});
  const Tensor y =
      eval(scores * loadings + 0.3 * random_normal(Noise::over({30, 4}, 2, DType::Float64)));
  NUTS nuts([&] {
    const Plate row("row", 30);
    const Plate column("column", 4);
    const Plate factor("factor", 1);
    const Tensor z = sample("z", Normal(0, 1), {row, factor});
    const Tensor w = sample("w", Normal(0, 2), {factor, column});
    observe("y", Normal(matmul(z, w), 0.3), y, {row, column});
  });
  const Numbers w = to_vector(sampled_well(nuts).mean("w"));
  CHECK(std::abs(w[0]) > 1);
  check_close({w[1] / w[0], w[2] / w[0], w[3] / w[0]}, {-0.5, 0.75, 0.5}, 0.1);
}

TEST_CASE("two modes that are far apart each get their share") {
  NUTS nuts([] {
    const Tensor x = sample("x", Normal(1, 3));
    observe("y", Normal(square(x), 0.2), 9.0);
  });
  // The likelihood is the same at 3 and -3, so the prior alone weighs them.
  const double p = 1 / (1 + std::exp((4.0 - 16.0) / 18));
  check_moments(sampled_well(nuts), "x", {3 * (2 * p - 1)}, {6 * std::sqrt(p * (1 - p))});
}

TEST_CASE("a seed gives the same draws on any number of threads") {
  const auto mean_with = [](const FitOptions& options) {
    NUTS nuts(rate_of_counts, {.draws = 50}, options);
    nuts.run();
    return item(nuts.posterior().mean("rate"));
  };
  CHECK(mean_with({.threads = 1}) == mean_with({.threads = 3}));
  CHECK(mean_with({.threads = 1}) != mean_with({.seed = 1, .threads = 1}));
}

TEST_CASE("chains that are too short are called poor") {
  NUTS nuts(rate_of_counts, {.draws = 20});
  const ChainDiagnostics found = nuts.run();
  CHECK(found.are_too_short());
  CHECK(found.reliability() == Reliability::Poor);
  CHECK(found.ess.front().site == "rate");
  CHECK(nuts.posterior().chains().value().draws == 20);
}

TEST_CASE("what cannot be sampled is refused by its cause") {
  check_says("chains is 0", [] { NUTS(rate_of_counts, {.chains = 0}); });
  check_says("no draws before run()", [] { NUTS(rate_of_counts).posterior(); });
  check_says("no real latent", [] { NUTS([] { sample("k", Bernoulli(0.5)); }); });
}

}  // namespace
}  // namespace ppl::test
