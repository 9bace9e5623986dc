// Each estimator's mean, over many draws, against an objective that is known exactly.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "tests/inference/exact.hpp"

namespace ppl::test {
namespace {

using namespace exact;

/// Every guide here has two parameters.
using Objective = std::function<double(double a, double b)>;
constexpr double start_a = 0.3;
constexpr double start_b = -0.2;
Tensor a() { return param("a", start_a); }
Tensor b() { return param("b", start_b); }

/// The mean must be within four standard errors, and those small enough for that to mean something.
void check_mean(const Numbers& draws, double expected) {
  const double error =
      std::sqrt(std::abs(covariance(draws, draws)) / static_cast<double>(draws.size()));
  INFO("found ", average(draws), " +/- ", error, ", expected ", expected);
  CHECK(std::abs(average(draws) - expected) < 4 * error + 1e-6);
  CHECK(error < 0.04 * std::max(1.0, std::abs(expected)));
}

/// Returns the variance of the gradient for `a`.
double check_unbiased(const Model& model, const Guide& guide, const Elbo& elbo,
                      const Objective& objective) {
  const Optimizer standing_still(SGD{}, [](std::int64_t) { return 0.0; });
  SVI svi(model, guide, standing_still, in_float64({.threads = 1, .elbo = elbo}));
  Numbers estimates, along_a, along_b;
  for (int draw = 0; draw < 12'000; ++draw) {
    svi.step();
    const LossAndGradients next = svi.gradients();
    estimates.push_back(-next.loss);
    along_a.push_back(-item(next.gradients.at("a")));
    along_b.push_back(-item(next.gradients.at("b")));
  }
  constexpr double h = 1e-4;
  check_mean(estimates, objective(start_a, start_b));
  check_mean(along_a,
             (objective(start_a + h, start_b) - objective(start_a - h, start_b)) / (2 * h));
  check_mean(along_b,
             (objective(start_a, start_b + h) - objective(start_a, start_b - h)) / (2 * h));
  return covariance(along_a, along_a);
}

void one_normal() { observe("y", Normal(sample("z", Normal(0, 1)), 1), 2.0); }
void normal_guide() { sample("z", Normal(a(), exp(b()))); }

/// log p(z, y) - log q(z) for those.
double log_weight(double z, double y, double mean, double log_sd) {
  return log_normal(z, 0, 1) + log_normal(y, z, 1) - log_normal(z, mean, std::exp(log_sd));
}

double normal_elbo(double a, double b) {
  return expectation(a, std::exp(b), [&](double z) { return log_weight(z, 2, a, b); });
}

TEST_CASE("particles divide the variance, and a closed-form KL takes the prior's share of it") {
  // The gradient is 2 - 2 z; with the KL in closed form, 2 - z - a.
  const double variance = std::exp(2 * start_b);
  const auto relative = [&](const Elbo& elbo) {
    return check_unbiased(one_normal, normal_guide, elbo, normal_elbo) / variance;
  };
  check_close(relative({}), 4, 0.05);
  check_close(8 * relative({.particles = 8}), 4, 0.05);
  check_close(relative({.closed_form_kl = true}), 1, 0.05);
}

TEST_CASE("particles are independent draws, whatever the sampler") {
  const Tensor weights = doubles({1, 2, 4});
  const Plates vector{Plate("element", 3)};
  const std::vector<std::pair<Distribution, Plates>> cases{
      {Categorical(weights), {}},
      {Poisson(weights), vector},
      {Gamma(weights, 1), vector},
      {Dirichlet(weights), vector},
      {Multinomial(5, weights), vector},
      {Ordered(Normal(0, 1), 3), vector},
      {Mixture(weights, Normal(weights, 1)), {}},
      {LowRankMultivariateNormal(weights, expand_dims(weights, 1), weights), vector},
  };
  for (const auto& entry : cases) {
    CAPTURE(entry.first.name());
    const auto draw = [&] { return sample("x", entry.first, entry.second); };
    const auto variance_with = [&](int particles) {
      SVI svi([&] { factor("total", sum(weights * draw())); }, draw, {},
              in_float64({.threads = 1, .elbo = {particles}}));
      Numbers losses;
      for (int step = 0; step < 5000; ++step) losses.push_back(svi.step());
      return covariance(losses, losses);
    };
    check_close(4 * variance_with(4) / variance_with(1), 1, 0.13);
  }
}

TEST_CASE("the path derivative is unbiased, and has no variance at the posterior") {
  check_unbiased(one_normal, normal_guide, {.path_derivative = true}, normal_elbo);
  SVI svi(one_normal, normal_guide, {}, in_float64({.elbo = {.path_derivative = true}}));
  for (int draw = 0; draw < 5; ++draw) {
    svi.set_parameter("a", 1.0);
    svi.set_parameter("b", std::log(0.5) / 2);
    for (const auto& [name, gradient] : svi.gradients().gradients)
      check_close(gradient, {0}, 1e-12);
    svi.step();
  }
}

TEST_CASE("the path derivative is unbiased for a guide whose support moves") {
  const auto guide = [] { sample("z", Uniform(a(), a() + exp(b()))); };
  check_unbiased(one_normal, guide, {.path_derivative = true}, [](double a, double b) {
    const double middle = a + std::exp(b) / 2;
    return log_normal(middle, 0, 1) + log_normal(2, middle, 1) - std::exp(2 * b) / 12 + b;
  });
}

TEST_CASE("a guide may draw its latents in another order than the model") {
  const auto model = [] {
    observe("y", Normal(sample("z", Normal(sample("w", Normal(0, 1)), 1)), 1), 2.0);
  };
  const auto guide = [] { sample("w", Normal(b() * sample("z", Normal(a(), exp(b()))), 0.7)); };
  const auto objective = [](double a, double b) {
    return expectation(a, std::exp(b), [&](double z) {
      return expectation(b * z, 0.7, [&](double w) {
        return log_normal(w, 0, 1) + log_normal(z, w, 1) + log_normal(2, z, 1) -
               log_normal(z, a, std::exp(b)) - log_normal(w, b * z, 0.7);
      });
    });
  };
  check_unbiased(model, guide, {.particles = 2, .closed_form_kl = true, .path_derivative = true},
                 objective);
}

TEST_CASE("implicit gradients through a Gamma's draws are unbiased") {
  const auto model = [] { observe("y", Poisson(sample("rate", Gamma(2, 1))), 3.0); };
  const auto guide = [] { sample("rate", Gamma(exp(a()), exp(b()))); };
  const auto objective = [](double a, double b) {
    const double shape = std::exp(a);
    const double digamma = (std::lgamma(shape + 1e-4) - std::lgamma(shape - 1e-4)) / 2e-4;
    const double entropy = shape - b + std::lgamma(shape) + (1 - shape) * digamma;
    return 4 * (digamma - b) - 2 * shape / std::exp(b) - std::log(6) + entropy;
  };
  check_unbiased(model, guide, {}, objective);
  check_unbiased(model, guide, {.particles = 3, .path_derivative = true}, objective);
}

const Numbers data{-0.5, 2.5, 1};

/// The ELBO for a coin in each row. `guide(row, coins)` gives the probability of heads.
Objective over_coins(const std::function<double(const Rows&)>& log_joint,
                     const std::function<double(double a, double b, int row, const Rows&)>& guide) {
  return [=](double a, double b) {
    double total = 0;
    for (int all = 0; all < 8; ++all) {
      const Rows coins{all & 1, (all >> 1) & 1, all >> 2};
      double q = 1;
      for (int row = 0; row < 3; ++row) q *= bernoulli(coins[row], guide(a, b, row, coins));
      total += q * (log_joint(coins) - std::log(q));
    }
    return total;
  };
}

void coins_guide() {
  const Plate row("row", 3);
  sample("z", Bernoulli(Logits{a() + b() * row.take(doubles(data))}), {row});
}

double heads(double a, double b, int row, const Rows& /*coins*/) {
  return logistic(a + b * data[row]);
}

/// Each observation sees the coin `shift` rows on, and has `offset` added to its log density.
Model coins(std::int64_t batch, std::int64_t shift = 0, double offset = 0) {
  return [=] {
    const Plate row("row", 3, {.batch = batch});
    Tensor z = sample("z", Bernoulli(0.3), {row});
    if (shift > 0) z = concatenate({slice(z, 0, shift, 3), slice(z, 0, 0, shift)}, 0);
    factor("y", Normal(2 * z, 1).log_prob(row.take(doubles(data))) + offset, {row});
  };
}

Objective coins_elbo(std::int64_t shift = 0, double offset = 0) {
  const auto log_joint = [=](const Rows& z) {
    double total = 3 * offset;
    for (int row = 0; row < 3; ++row)
      total +=
          std::log(bernoulli(z[row], 0.3)) + log_normal(data[row], 2.0 * z[(row + shift) % 3], 1);
    return total;
  };
  return over_coins(log_joint, heads);
}

TEST_CASE("score functions are unbiased in a plate, whatever its batch") {
  for (const int batch : {0, 1, 2}) {
    CAPTURE(batch);
    check_unbiased(coins(batch), coins_guide, {}, coins_elbo());
  }
  check_unbiased(coins(2), coins_guide, {.particles = 3}, coins_elbo());
  check_unbiased(coins(2), coins_guide, {.closed_form_kl = true}, coins_elbo());
}

TEST_CASE("either baseline takes a constant out of the score function's variance") {
  for (const int particles : {1, 3}) {
    const double plain = check_unbiased(coins(0), coins_guide, {particles}, coins_elbo());
    check_close(check_unbiased(coins(0, 0, 1000), coins_guide, {particles}, coins_elbo(0, 1000)),
                plain, 1e-6);
  }
}

TEST_CASE("a score function answers for other rows where the model mixes them") {
  check_unbiased(coins(0, 1), coins_guide, {}, coins_elbo(1));
}

TEST_CASE("a score function answers for a weight that depends on its draw") {
  struct Weigh : Handler {
    void process(Site& site) override { site.scale = weight; }
    Tensor weight;
  };
  const auto model = [] {
    Weigh weigh;
    weigh.weight = 1 + sum(sample("z", Bernoulli(0.5), {Plate("row", 3)}));
    const Scope weighed(weigh);
    factor("y", doubles({1, 0, 1}), {Plate("row", 3)});
  };
  const auto log_joint = [](const Rows& z) {
    return std::log(0.125) + 2.0 * (1 + z[0] + z[1] + z[2]);
  };
  check_unbiased(model, coins_guide, {}, over_coins(log_joint, heads));
}

TEST_CASE("score functions are unbiased in a scan") {
  const auto chain = [](const std::function<Tensor(const Tensor&, const Tensor&)>& next) {
    const auto step = [&](const Tensors& last, const Tensors& y) {
      return ScanResult{{next(last[0], y[0])}};
    };
    scan(step, {zeros({}, DType::Float64)}, {doubles(data)}, {.plate = "time"});
  };
  const auto model = [&] {
    chain([](const Tensor& last, const Tensor& y) {
      const Tensor z = sample("z", Bernoulli(0.2 + 0.6 * last));
      observe("y", Normal(2 * z, 1), y);
      return z;
    });
  };
  const auto guide = [&] {
    chain([](const Tensor& last, const Tensor&) {
      return sample("z", Bernoulli(Logits{a() + b() * last}));
    });
  };
  const auto before = [](const Rows& z, int time) {
    return time > 0 ? static_cast<double>(z[time - 1]) : 0;
  };
  const auto log_joint = [&](const Rows& z) {
    double total = 0;
    for (int t = 0; t < 3; ++t)
      total +=
          std::log(bernoulli(z[t], 0.2 + 0.6 * before(z, t))) + log_normal(data[t], 2.0 * z[t], 1);
    return total;
  };
  const Objective objective =
      over_coins(log_joint, [&](double a, double b, int time, const Rows& z) {
        return logistic(a + b * before(z, time));
      });
  for (const int particles : {1, 3}) check_unbiased(model, guide, {particles}, objective);
}

TEST_CASE("a coin's score function reaches the parameters of a draw above it") {
  const auto model = [] {
    observe("y", Normal(sample("w", Normal(0, 1)) + 2 * sample("z", Bernoulli(0.3)), 1), 2.0);
  };
  const auto guide = [] {
    sample("z", Bernoulli(Logits{b() + 2 * sample("w", Normal(a(), 0.5))}));
  };
  const auto objective = [](double a, double b) {
    return expectation(a, 0.5, [&](double w) {
      double total = log_normal(w, 0, 1) - log_normal(w, a, 0.5);
      for (const int z : {0, 1}) {
        const double q = bernoulli(z, logistic(b + 2 * w));
        total += q * (std::log(bernoulli(z, 0.3) / q) + log_normal(2, w + 2 * z, 1));
      }
      return total;
    });
  };
  check_unbiased(model, guide, {}, objective);
  check_unbiased(model, guide, {.particles = 2, .path_derivative = true}, objective);
}

double bound_of_two(double y, double mean, double log_sd) {
  const auto weight = [&](double z) { return std::exp(log_weight(z, y, mean, log_sd)); };
  return expectation(mean, std::exp(log_sd), [&](double first) {
    return expectation(mean, std::exp(log_sd), [&](double second) {
      return std::log((weight(first) + weight(second)) / 2);
    });
  });
}

TEST_CASE("the importance-weighted bound is unbiased, and is taken row by row") {
  const Elbo two{.particles = 2, .importance_weighted = true};
  check_unbiased(one_normal, normal_guide, two,
                 [](double a, double b) { return bound_of_two(2, a, b); });
  const auto guide = [] { sample("z", Normal(a(), exp(b())), {Plate("row", 3)}); };
  check_unbiased(latent_per_row(doubles(data), 1), guide, two, [](double a, double b) {
    return bound_of_two(data[0], a, b) + bound_of_two(data[1], a, b) + bound_of_two(data[2], a, b);
  });
}

TEST_CASE("the importance-weighted bound rises from the ELBO to the evidence") {
  Numbers bounds;
  for (const int particles : {1, 4, 16, 256}) {
    SVI svi(one_normal, normal_guide, {},
            in_float64({.elbo = {.particles = particles, .importance_weighted = true}}));
    bounds.push_back(svi.elbo(10'000));
  }
  CHECK(std::ranges::is_sorted(bounds));
  check_close(bounds.front(), normal_elbo(start_a, start_b), 0.015);
  check_close(bounds.back(), log_normal(2, 0, std::numbers::sqrt2), 0.002);
}

TEST_CASE("blocks keep rows apart, so their importance-weighted bound takes a minibatch") {
  SVI svi = settled(latent_per_row(doubles(data), 2), Blocks{{"row"}},
                    {.particles = 8, .importance_weighted = true});
  double log_evidence = 0;
  for (const double y : data) log_evidence += log_normal(y, 0, std::numbers::sqrt2);
  check_close(svi.elbo(1000), log_evidence, 0.005);
}

}  // namespace
}  // namespace ppl::test
