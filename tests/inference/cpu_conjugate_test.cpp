// Models whose posteriors have a closed form, under every guide that can reach them.
#include <cmath>
#include <numbers>
#include <utility>

#include "tests/inference/exact.hpp"

namespace ppl::test {
namespace {

using namespace exact;

const Numbers covariate{1, 2, 3, 4};
const Numbers response{1.2, 1.9, 3.3, 3.9};

void regression() {
  const Tensor a = sample("a", Normal(0, 2));
  const Tensor b = sample("b", Normal(0, 2));
  observe("y", Normal(a + b * doubles(covariate), 1), doubles(response), {Plate("point", 4)});
}

/// Its posterior, by the normal equations.
struct Line {
  explicit Line(const Numbers& y) {
    double total = 0;
    double moment = 0;
    for (int i = 0; i < 4; ++i) {
      total += y[i];
      moment += covariate[i] * y[i];
    }
    a = (bb * total - ab * moment) / determinant;
    b = (aa * moment - ab * total) / determinant;
    log_evidence =
        log_normal(a, 0, 2) + log_normal(b, 0, 2) + 2 * log_root_two_pi - std::log(determinant) / 2;
    for (int i = 0; i < 4; ++i) log_evidence += log_normal(y[i], a + b * covariate[i], 1);
  }

  /// The precision matrix.
  static constexpr double aa = 4.25, ab = 10, bb = 30.25, determinant = aa * bb - ab * ab;
  double a, b, log_evidence;
  double sd_a = std::sqrt(bb / determinant);
  double sd_b = std::sqrt(aa / determinant);
};

void check_moments(SVI& svi, const char* site, const Numbers& mean, const Numbers& sd,
                   double tolerance) {
  CAPTURE(site);
  check_close(svi.posterior().mean(site), mean, tolerance);
  check_close(svi.posterior().sd(site), sd, tolerance);
}

void check_line(SVI& svi) {
  const Line line(response);
  check_moments(svi, "a", {line.a}, {line.sd_a}, 1e-4);
  check_moments(svi, "b", {line.b}, {line.sd_b}, 1e-4);
  const Predictive draws = svi.predictive({.draws = 4000});
  check_close(covariance(values(draws.draws("a")), values(draws.draws("b"))),
              -Line::ab / Line::determinant, 0.03);
}

/// Its posterior is Gamma(11, 4).
void gamma_poisson() {
  observe("counts", Poisson(sample("rate", Gamma(2, 1))), doubles({3, 1, 5}), {Plate("day", 3)});
}

void gamma_guide() { sample("rate", Gamma(exp(param("shape", 1.0)), exp(param("speed", 0.0)))); }

/// Its posterior is Dirichlet(4, 3, 5).
void dirichlet_categorical() {
  const Tensor shares = sample("shares", Dirichlet(doubles({1, 2, 3})), {Plate("class", 3)});
  observe("y", Categorical(shares), doubles({0, 0, 0, 1, 2, 2}), {Plate("row", 6)});
}

TEST_CASE("a normal mean reaches its posterior, and the ELBO its evidence") {
  const auto model = [] {
    observe("y", Normal(sample("mu", Normal(1, 2)), 1), doubles(covariate), {Plate("row", 4)});
  };
  const double mean = 10.25 / 4.25;
  const double sd = 1 / std::sqrt(4.25);
  double log_evidence = log_normal(mean, 1, 2) - log_normal(mean, mean, sd);
  for (const double y : covariate) log_evidence += log_normal(y, mean, 1);
  SVI svi = settled(model, MeanField{});
  check_moments(svi, "mu", {mean}, {sd}, 1e-4);
  check_close(svi.elbo(10), log_evidence, 1e-5);
}

TEST_CASE("guides with a covariance reach a correlated regression's posterior") {
  for (const Guide& guide : {Guide(FullRank{}), Guide(LowRank{.rank = 1})}) {
    SVI svi = settled(regression, guide);
    check_line(svi);
    check_close(svi.elbo(10), Line(response).log_evidence, 1e-5);
  }
}

TEST_CASE("the Laplace approximation of a normal posterior is exact") {
  SVI svi(regression, LaplaceApproximation{}, LBFGS{}, in_float64());
  svi.run(30);
  check_line(svi);
}

TEST_CASE("the Laplace approximation takes the curvature of all minibatches") {
  const auto model = [] {
    const Plate point("point", 4, {.batch = 3});
    const Tensor a = sample("a", Normal(0, 2));
    const Tensor b = sample("b", Normal(0, 2));
    observe("y", Normal(a + b * point.take(doubles(covariate)), 1), point.take(doubles(response)),
            {point});
  };
  SVI svi(model, LaplaceApproximation{}, Adam{}, in_float64());
  check_close(svi.posterior().sd("a"), {Line(response).sd_a}, 1e-10);
}

TEST_CASE("a mean-field guide has the means, and the spreads that the precision's diagonal gives") {
  SVI svi = settled(regression, MeanField{}, {.particles = 32, .closed_form_kl = true});
  const Line line(response);
  check_moments(svi, "a", {line.a}, {1 / std::sqrt(Line::aa)}, 0.02);
  check_moments(svi, "b", {line.b}, {1 / std::sqrt(Line::bb)}, 0.01);
}

TEST_CASE("blocks reach a regression for each gene, whatever the batch") {
  const std::vector<Numbers> genes{
      response, {0, 0, 1, 0}, {4, 3, 2, 1}, {-1, 2, -3, 4}, {2, 2, 2, 2}};
  Numbers all, a, b;
  double log_evidence = 0;
  for (const Numbers& gene : genes) {
    all.insert(all.end(), gene.begin(), gene.end());
    a.push_back(Line(gene).a);
    b.push_back(Line(gene).b);
    log_evidence += Line(gene).log_evidence;
  }
  for (const int batch : {0, 2}) {
    const auto model = [&] {
      const Plate gene("gene", 5, {.batch = batch});
      const Tensor level = expand_dims(sample("a", Normal(0, 2), {gene}), 1);
      const Tensor slope = expand_dims(sample("b", Normal(0, 2), {gene}), 1);
      observe("y", Normal(level + slope * doubles(covariate), 1), gene.take(tensor(all, {5, 4})),
              {gene, Plate("point", 4)});
    };
    SVI svi = settled(model, Blocks{{"gene"}}, {.particles = 4, .path_derivative = true}, 9000);
    check_moments(svi, "a", a, Numbers(5, Line(response).sd_a), 1e-4);
    check_moments(svi, "b", b, Numbers(5, Line(response).sd_b), 1e-4);
    check_close(svi.elbo(10), log_evidence, 1e-5);
  }
}

TEST_CASE("each group of sites reaches its posterior under a guide of its own") {
  const auto model = [] {
    regression();
    gamma_poisson();
    sample("other", Normal(3, 0.5));
  };
  SVI svi = settled(model, PerSite{{{{"a", "b"}, FullRank{}}, {{"rate"}, gamma_guide}}});
  check_line(svi);
  check_moments(svi, "rate", {11 / 4.0}, {std::sqrt(11) / 4}, 1e-4);
  check_moments(svi, "other", {3}, {0.5}, 1e-4);
}

TEST_CASE("written guides reach the posteriors of Gamma, Beta and Dirichlet priors") {
  SVI gamma = settled(gamma_poisson, gamma_guide);
  check_close(exp(stack({gamma.parameter("shape"), gamma.parameter("speed")})), {11, 4}, 1e-3);

  const auto coin = [] {
    observe("y", Bernoulli(sample("p", Beta(2, 3))), doubles({1, 1, 0, 1}), {Plate("toss", 4)});
  };
  SVI beta = settled(coin, [] { sample("p", Beta(exp(param("a", 0.0)), exp(param("b", 0.0)))); });
  check_close(exp(stack({beta.parameter("a"), beta.parameter("b")})), {5, 4}, 1e-3);
  check_close(beta.elbo(10), std::log(std::beta(5, 4) / std::beta(2, 3)), 1e-5);

  SVI dirichlet = settled(dirichlet_categorical, [] {
    sample("shares", Dirichlet(exp(param("alpha", zeros({3})))), {Plate("class", 3)});
  });
  check_close(exp(dirichlet.parameter("alpha")), {4, 3, 5}, 1e-3);
}

TEST_CASE("a constrained latent counts its Jacobian") {
  const auto model = [] { observe("y", Normal(log(sample("s", LogNormal(0, 1))), 1), 2.0); };
  SVI svi = settled(model, MeanField{});
  // log s ~ Normal(1, sqrt(1 / 2))
  check_moments(svi, "s", {std::exp(1.25)}, {std::exp(1.25) * std::sqrt(std::expm1(0.5))}, 1e-4);
  check_close(svi.elbo(10), log_normal(2, 0, std::numbers::sqrt2), 1e-5);

  // The best normal over a Beta's logit has the Beta's mean, and so has each break of a stick.
  SVI simplex = settled(dirichlet_categorical, FullRank{});
  check_close(simplex.predictive({.draws = 8000}).moments("shares").mean,
              {4 / 12.0, 3 / 12.0, 5 / 12.0}, 0.01);
  SVI bounded = settled([] { sample("p", Beta(2, 6)); }, MeanField{});
  check_close(bounded.posterior().mean("p"), {0.25}, 0.005);
}

TEST_CASE("MAP finds the mode on the latent's own scale, and Laplace that on the free one") {
  const auto mode = [](const Model& model, const Guide& guide) {
    SVI svi(model, guide, LBFGS{}, in_float64());
    svi.posterior().mean(svi.sites().front().name);  // The start's curvature must not be kept.
    svi.run(50);
    return svi;
  };
  check_close(mode(gamma_poisson, MAP{}).posterior().mean("rate"), {10 / 4.0}, 1e-7);
  check_close(mode(dirichlet_categorical, MAP{}).posterior().mean("shares"),
              {3 / 9.0, 2 / 9.0, 4 / 9.0}, 1e-7);
  // The log density of the log rate u is 11 u - 4 exp(u), whose curvature at its mode is 11.
  const double one_sd_above = std::erfc(-1 / std::numbers::sqrt2) / 2;
  check_close(mode(gamma_poisson, LaplaceApproximation{})
                  .posterior()
                  .quantiles("rate", {0.5, one_sd_above}),
              {2.75, 2.75 * std::exp(1 / std::sqrt(11))}, 1e-7);
}

TEST_CASE("a bound may depend on another latent") {
  const auto model = [] { sample("x", Uniform(0, sample("high", LogNormal(1, 0.5)))); };
  SVI svi = settled(model, MeanField{});
  // Without the Jacobian, the density 1 / high would pull this down by 1 / 4.
  check_close(svi.parameter("high.loc"), {1}, 1e-4);
  check_close(svi.posterior().mean("x"), {std::exp(1.125) / 2}, 0.1);
  const Predictive draws = svi.predictive();
  CHECK(item(min(draws.draws("high") - draws.draws("x"))) > 0);
}

TEST_CASE("matrices and ordered vectors are fitted on their free numbers") {
  const auto model = [] {
    const Tensor factor =
        sample("factor", LKJCholesky(2, 3), {Plate("row", 2), Plate("column", 2)});
    deterministic("correlation", sum(slice(slice(factor, 0, 1, 2), 1, 0, 1)));
    sample("cuts", Ordered(Normal(0, 1), 2), {Plate("cut", 2)});
  };
  for (const Guide& guide : {Guide(MeanField{}), Guide(LowRank{})}) {
    SVI svi = settled(model, guide);
    // The correlation is 2 Beta(3, 3) - 1, whose variance is 1 / 7.
    check_close(svi.predictive({.draws = 4000}).moments("correlation").sd, {std::sqrt(1 / 7.0)},
                0.02);
    const Tensor cuts = svi.predictive().draws("cuts");
    CHECK(item(min(slice(cuts, 1, 1, 2) - slice(cuts, 1, 0, 1))) > 0);
  }
}

TEST_CASE("a masked observation may be NaN, and so may its covariate") {
  for (const double missing : {1.0, std::nan("")}) {
    const auto model = [=] {
      const Tensor mu = sample("mu", Normal(0, 1));
      const Scope known{Mask(doubles({1, 0, 1}))};
      observe("y", Normal(mu * doubles({1, missing, 1}), 1), doubles({1, NAN, 3}),
              {Plate("row", 3)});
    };
    SVI at_zero(model, MAP{}, Adam{}, in_float64({.start = {.values = {{"mu", 0.0}}}}));
    check_close(at_zero.elbo() + log_root_two_pi, -6.8378771, 1e-7);
    check_close(at_zero.gradients().gradients.at("mu.loc"), {-4}, 1e-12);
    SVI svi = settled(model, MeanField{});
    check_moments(svi, "mu", {1.3333333}, {0.5773503}, 1e-4);
  }
}

TEST_CASE("the masked elements of a latent leave the ELBO alone, and their guide stays finite") {
  const auto rows = [] {
    const Plate row("row", 3);
    const Scope known{Mask(doubles({1, 0, 1}))};
    observe("y", Normal(sample("z", Normal(0, 1), {row}), 1), doubles({1, NAN, 3}), {row});
  };
  for (const Guide& guide : {Guide(MeanField{}), Guide(FullRank{}), Guide(Blocks{{"row"}})}) {
    check_close(settled(rows, guide).elbo(10),
                log_normal(1, 0, std::numbers::sqrt2) + log_normal(3, 0, std::numbers::sqrt2),
                1e-5);
  }
  const auto shares = [] {
    const Scope known{Mask(tensor({1, 0}, {2, 1}))};
    sample("shares", Dirichlet(ones({3})), {Plate("row", 2), Plate("class", 3)});
  };
  check_close(slice(settled(shares, MeanField{}, {}, 50).parameter("shares.log_scale"), 0, 1, 2),
              Numbers(2, std::log(0.1)), 1e-12);
}

}  // namespace
}  // namespace ppl::test
