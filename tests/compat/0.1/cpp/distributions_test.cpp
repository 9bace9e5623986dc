// The families that ppl brings, and families of one's own.
#include "ppl/distributions.hpp"

#include <memory>
#include <optional>

#include "ppl/distribution.hpp"
#include "support.hpp"

namespace compat {
namespace {

void expect_pdf(const Distribution& distribution, const Tensor& x, double pdf,
                std::source_location caller = std::source_location::current()) {
  expect(distribution.log_prob(x), {std::log(pdf)}, 1e-4, caller);
}

double normal_pdf(double x, double loc = 0, double scale = 1) {
  return std::exp(normal_log_pdf(x, loc, scale));
}

double normal_cdf(double x) { return std::erfc(-x / std::sqrt(2.0)) / 2; }

/// It has only what every family must.
struct Ramp : Distribution::Density {
  std::string name() const override { return "Ramp"; }
  Support support() const override { return Support::bounded(0, 1); }
  Shape shape() const override { return {}; }
  Tensor log_prob(const Tensor& x) const override { return log(2 * x); }
  Tensor sample(const Noise& noise) const override { return sqrt(random_uniform(noise)); }
};

/// Each optional hook gives a number of its own, to show that it is the one that was called.
struct Marked : Ramp {
  explicit Marked(double mark) : mark(mark) {}

  bool reparameterized() const override { return true; }
  int event_rank() const override { return 0; }
  std::optional<std::int64_t> categories() const override { return 7; }
  Tensor total_log_prob(const Tensor&) const override { return mark + 1; }
  Tensor mean() const override { return mark + 2; }
  Tensor variance() const override { return mark + 3; }
  Tensor log_cdf(const Tensor&) const override { return -mark - 4; }
  Tensor log_survival(const Tensor&) const override { return -mark - 5; }
  Tensor quantile(const Tensor&) const override { return mark + 6; }
  Tensor kl_to(const Distribution&) const override { return mark + 7; }
  std::optional<Standardized> standardized() const override {
    return Standardized{.base = Normal(0, 1), .transform = AffineTransform(mark, 2)};
  }

  double mark;
};

TEST_CASE("real numbers") {
  const Tensor x = 2.0;
  const double e = std::exp(-0.25);
  expect_pdf(Normal(1, 4), x, normal_pdf(2, 1, 4));
  expect_pdf(Cauchy(1, 4), x, 1 / (4 * pi * (1 + 1 / 16.0)));
  expect_pdf(StudentT(2), x, std::pow(2 + 4, -1.5));
  expect_pdf(StudentT(2, 1), x, std::pow(2 + 1, -1.5));
  expect_pdf(StudentT(2, 1, 4), x, std::pow(2 + 1 / 16.0, -1.5) / 4);
  expect_pdf(Laplace(1, 4), x, e / 8);
  expect_pdf(Logistic(1, 4), x, e / (4 * (1 + e) * (1 + e)));
  expect_pdf(Gumbel(1, 4), x, e * std::exp(-e) / 4);
  expect_pdf(Flat(), x, 1);
}

TEST_CASE("positive numbers") {
  const Tensor x = 2.0;
  expect_pdf(HalfNormal(4), x, 2 * normal_pdf(2, 0, 4));
  expect_pdf(HalfCauchy(4), x, 2 / (4 * pi * 1.25));
  expect_pdf(HalfStudentT(2), x, 2 * std::pow(6, -1.5));
  expect_pdf(HalfStudentT(2, 4), x, 2 * std::pow(2.25, -1.5) / 4);
  expect_pdf(HalfFlat(), x, 1);
  expect_pdf(LogNormal(1, 4), x, normal_pdf(std::log(2.0), 1, 4) / 2);
  expect_pdf(Exponential(3), x, 3 * std::exp(-6.0));
  expect_pdf(Gamma(3, 5), x, 125 * 4 * std::exp(-10.0) / 2);
  expect_pdf(InverseGamma(3, 5), x, 125 * std::exp(-2.5) / (2 * 16));
  expect_pdf(Chi2(4), x, std::exp(-1.0) / 2);
  expect_pdf(Weibull(4, 3), x, 0.75 * 0.25 * std::exp(-0.125));
}

TEST_CASE("bounded numbers") {
  expect_pdf(Uniform(1, 5), 2.0, 0.25);
  expect_pdf(Beta(2, 3), 0.25, 12 * 0.25 * 0.75 * 0.75);
  expect_pdf(Pareto(2, 3), 4.0, 3 * 8 / 256.0);
  expect_pdf(TruncatedNormal(1, 2, {.low = 1}), 2.0, 2 * normal_pdf(2, 1, 2));
  expect_pdf(TruncatedNormal(1, 2, {.high = 3}), 2.0, normal_pdf(2, 1, 2) / normal_cdf(1));
  expect_pdf(TruncatedNormal(1, 2, Bounds{.low = 1, .high = 3}), 2.0,
             normal_pdf(2, 1, 2) / (normal_cdf(1) - 0.5));
}

TEST_CASE("counts") {
  const Logits quarter{.value = -std::log(3.0)};
  expect_pdf(Bernoulli(0.25), 1, 0.25);
  expect_pdf(Bernoulli(quarter), 0, 0.75);
  expect_pdf(Binomial(3, 0.25), 2, 9 / 64.0);
  expect_pdf(Binomial(3, quarter), 2, 9 / 64.0);
  expect_pdf(BetaBinomial(2, 1, 3), 2, 0.3);
  expect_pdf(Geometric(0.25), 2, 9 / 64.0);
  expect_pdf(Geometric(quarter), 2, 9 / 64.0);
  expect_pdf(Poisson(3), 2, 4.5 * std::exp(-3.0));
  expect_pdf(Poisson(LogRate{.value = std::log(3.0)}), 2, 4.5 * std::exp(-3.0));
  const double two_successes = 6 * std::pow(0.25, 2) * std::pow(0.75, 3);
  expect_pdf(NegativeBinomial(3, 0.25), 2, two_successes);
  expect_pdf(NegativeBinomial(3, quarter), 2, two_successes);
  expect_pdf(NegativeBinomial(Mean{.value = 1}, Concentration{.value = 3}), 2, two_successes);
}

TEST_CASE("classes, vectors and matrices") {
  const Tensor weights = tensor({1, 3}), counts = tensor({2, 1});
  expect_pdf(Categorical(weights), 1, 0.75);
  expect_pdf(Categorical(Logits{log(weights)}), 0, 0.25);
  expect_pdf(OrderedLogistic(1, tensor({1, 1 + std::log(3.0)})), 1, 0.25);

  expect_pdf(Dirichlet(weights), tensor({0.25, 0.75}), 3 * 0.75 * 0.75);
  expect_pdf(Multinomial(3, weights / 4), counts, 9 / 64.0);
  expect_pdf(Multinomial(3, Logits{log(weights)}), counts, 9 / 64.0);
  expect_pdf(DirichletMultinomial(tensor({2, 1}), 3), counts, 0.3);

  // Four ways to give the covariance [[4, 2], [2, 10]].
  const Tensor loc = tensor({1, 0}), x = tensor({3, 7});
  const double pdf = normal_pdf(1) * normal_pdf(2) / 6;
  expect_pdf(MultivariateNormal(loc, tensor({4, 2, 2, 10}, {2, 2})), x, pdf);
  expect_pdf(MultivariateNormal(loc, Precision{.value = tensor({10, -2, -2, 4}, {2, 2}) / 36}), x,
             pdf);
  expect_pdf(MultivariateNormal(loc, ScaleTril{.value = tensor({2, 0, 1, 3}, {2, 2})}), x, pdf);
  expect_pdf(LowRankMultivariateNormal(loc, tensor({1, 2}, {2, 1}), tensor({3, 6})), x, pdf);

  const Tensor lower = tensor({1, 0, 0.6, 0.8}, {2, 2});
  expect_pdf(LKJCholesky(2), lower, 0.5);
  expect_pdf(LKJCholesky(2, 2), lower, 0.75 * 0.64);
}

TEST_CASE("a point") {
  expect_pdf(Delta(2.0), 2.0, 1);
  CHECK(Delta(2.0).support().is_unconstrained());
  CHECK(Delta(tensor({1, 2})).event_rank() == 0);
  const Distribution point =
      Delta(tensor({1, 2}),
            DeltaOptions{.log_density = -1.0, .support = Support::positive(), .event_rank = 1});
  expect_pdf(point, tensor({1, 2}), std::exp(-1.0));
  CHECK(point.support().same_kind(Support::positive()));
}

TEST_CASE("distributions made of others") {
  const Tensor weights = tensor({0.25, 0.75});
  const Distribution two = Normal(tensor({0, 1}), 1);
  expect_pdf(ZeroInflated(Poisson(1), 0.25), 0, 0.25 + 0.75 * std::exp(-1.0));
  expect_pdf(ZeroInflated(Poisson(1), Logits{-std::log(3.0)}), 1, 0.75 * std::exp(-1.0));
  expect_pdf(Mixture(weights, two), 1.0, 0.25 * normal_pdf(1) + 0.75 * normal_pdf(0));
  expect_pdf(Mixture(Logits{log(weights)}, two), 1.0, 0.25 * normal_pdf(1) + 0.75 * normal_pdf(0));
  const Censoring censoring{.left = tensor({1, 0, 0}, DType::Bool),
                            .right = tensor({0, 1, 0}, DType::Bool)};
  expect(exp(Censored(Normal(0, 1), censoring).log_prob(ones({3}))),
         {normal_cdf(1), normal_cdf(-1), normal_pdf(1)});
  expect_pdf(Ordered(Normal(0, 1), 2), tensor({0, 1}), 2 * normal_pdf(0) * normal_pdf(1));
  expect_pdf(Independent(two, 1), zeros({2}), normal_pdf(0) * normal_pdf(1));
  CHECK(Expanded(two, {3, 2}).batch_shape() == Shape{3, 2});
  expect_pdf(Transformed(Normal(0, 1), ExpTransform()), 2.0, normal_pdf(std::log(2.0)) / 2);
}

TEST_CASE("what a distribution tells") {
  const Distribution normal = Normal(1, 2), vectors = Dirichlet(ones({2, 3}));
  CHECK(!Distribution().defined());
  CHECK(normal.defined());
  CHECK(normal.name() == "Normal");
  CHECK(normal.density().name() == "Normal");
  CHECK(normal.reparameterized());
  CHECK(vectors.support().kind == Support::Kind::Simplex);
  CHECK(vectors.shape() == Shape{2, 3});
  CHECK(vectors.batch_shape() == Shape{2});
  CHECK(vectors.event_shape() == Shape{3});
  CHECK(vectors.event_rank() == 1);
  CHECK(Categorical(ones({3})).categories() == 3);
  CHECK(normal.has_moments());
  CHECK(normal.has_cdf());
  CHECK(normal.has_quantile());

  expect(normal.total_log_prob(tensor({0, 3})),
         {normal_log_pdf(0, 1, 2) + normal_log_pdf(3, 1, 2)});
  expect(mean(normal.sample(Noise::over({10000}, 1))), {1}, 0.05);
  expect(normal.mean(), {1});
  expect(normal.variance(), {4});
  expect(normal.stddev(), {2});
  expect(normal.log_cdf(3.0), {std::log(normal_cdf(1))});
  expect(normal.log_survival(3.0), {std::log(normal_cdf(-1))});
  expect(normal.quantile(normal_cdf(1)), {3}, 1e-4);
  expect(kl_divergence(normal, Normal(0, 1)).value(), {2 - std::log(2.0)});
}

TEST_CASE("a family of one's own needs five functions") {
  const Distribution ramp(std::make_shared<Ramp>());
  CHECK(ramp.name() == "Ramp");
  CHECK(ramp.as<Ramp>() == &ramp.density());
  CHECK(ramp.as<Marked>() == nullptr);
  expect_pdf(ramp, 0.25, 0.5);
  expect(ramp.total_log_prob(tensor({0.25, 0.125})), {std::log(0.125)});
  expect(mean(ramp.sample(Noise::over({10000}, 1))), {2 / 3.0}, 0.01);

  CHECK(!ramp.reparameterized());
  CHECK(ramp.event_rank() == 0);
  CHECK(!ramp.categories());
  CHECK(!ramp.has_moments());
  CHECK(!ramp.has_cdf());
  CHECK(!ramp.has_quantile());
  CHECK(!ramp.density().standardized());
  CHECK(!kl_divergence(ramp, Normal(0, 1)));
  CHECK_THROWS_AS(ramp.mean(), Error);

  CHECK_NOTHROW(check_parameter("Ramp", "slope", 2.0, Support::positive()));
  CHECK_THROWS_WITH_AS(check_parameter("Ramp", "slope", -2.0, Support::positive()),
                       doctest::Contains("slope"), Error);
}

TEST_CASE("a family of one's own may override the rest") {
  const Distribution marked = make_distribution<Marked>(10.0);
  CHECK(marked.reparameterized());
  CHECK(marked.categories() == 7);
  expect(marked.total_log_prob(0.5), {11});
  expect(marked.mean(), {12});
  expect(marked.variance(), {13});
  expect(marked.log_cdf(0.5), {-14});
  expect(marked.log_survival(0.5), {-15});
  expect(marked.quantile(0.5), {16});
  expect(kl_divergence(marked, marked).value(), {17});
  const Model centred = [&] { sample("x", marked); };
  expect(trace(substitute(reparam(centred, {"x"}), {{"x.standard", 3.0}})).at("x").value, {16});
}

}  // namespace
}  // namespace compat
