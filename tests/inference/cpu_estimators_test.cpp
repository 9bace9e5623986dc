// The estimators for reparameterised draws, against closed forms and quadrature.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "tests/inference/unbiased.hpp"

namespace ppl::test {
namespace {

using namespace exact;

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
      SVI svi([&] { factor("total", sum(weights * draw())); }, draw, Adam{},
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
  SVI svi(one_normal, normal_guide, Adam{}, in_float64({.elbo = {.path_derivative = true}}));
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
    SVI svi(one_normal, normal_guide, Adam{},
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
