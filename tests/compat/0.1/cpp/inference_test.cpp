// SVI, its guides and objectives, and what a fit gives.
#include <algorithm>
#include <memory>

#include "ppl/automatic.hpp"
#include "ppl/guides.hpp"
#include "ppl/objectives.hpp"
#include "ppl/predictive.hpp"
#include "ppl/svi.hpp"
#include "support.hpp"

namespace compat {
namespace {

/// Each latent has the posterior mean 1, and the variance 2 / 3, or 1 / 2 given the other.
void correlated_model() {
  const Plate one("one", 1);
  const Tensor a = sample("a", Normal(0, 1), {one}), b = sample("b", Normal(0, 1), {one});
  observe("y", Normal(a + b, 1), tensor({3}), {one});
}

void expect_fit(const Guide& guide, double variance,
                std::source_location caller = std::source_location::current()) {
  SVI svi(correlated_model, guide);
  svi.run();
  expect(svi.posterior().mean("b"), {1}, 0.02, caller);
  expect(square(svi.posterior().sd("b")), {variance}, 0.02, caller);
}

/// It starts at the posterior of `pooled_model`.
void exact_guide() { sample("mu", Normal(param("loc", 1.5), exp(param("s", std::log(0.5))))); }

Optimizer cooling(std::int64_t steps) { return {Adam{.learning_rate = 0.1}, cosine_decay(steps)}; }

TEST_CASE("the defaults of guides and objectives") {
  for (const double scale : {MeanField{}.initial_scale, LowRank{}.initial_scale,
                             FullRank{}.initial_scale, Blocks{}.initial_scale}) {
    CHECK(scale == 0.1);
  }
  CHECK(LowRank{}.rank == 0);
  CHECK(Amortized{}.width == 64);
  CHECK(!Amortized{}.point);
  CHECK(Amortized{}.name == "encoder");

  const Elbo elbo;
  CHECK(elbo.particles == 1);
  CHECK(!elbo.closed_form_kl);
  CHECK(!elbo.path_derivative);
  CHECK(!elbo.enumerate);
  CHECK(elbo.baseline_decay == 0.9);
  CHECK(!elbo.importance_weighted);
  CHECK(Start{}.from == Start::From::Median);
  CHECK(!Automatic{}.stochastic);
  CHECK(!Automatic{}.fixed_rate);
  CHECK(Automatic{}.first_rate == 0.3);
  CHECK(PredictOptions{}.draws == 1000);
  CHECK(PredictOptions{}.seed == 0);
}

TEST_CASE("automatic guides") {
  expect_fit(MAP{}, 0);
  expect_fit(MeanField{.initial_scale = 0.2}, 1 / 2.0);
  expect_fit(LowRank{.rank = 1, .initial_scale = 0.2}, 2 / 3.0);
  expect_fit(FullRank{.initial_scale = 0.2}, 2 / 3.0);
  expect_fit(Blocks{.plates = {"one"}, .initial_scale = 0.2}, 2 / 3.0);
  expect_fit(LaplaceApproximation{}, 2 / 3.0);
  const PerSite::Group point{.sites = {"a"}, .guide = MAP{}};
  expect_fit(PerSite{.groups = {point}}, 1 / 2.0);
  expect_fit(PerSite{.groups = {point}, .rest = MAP{}}, 0);
}

TEST_CASE("guides of one's own") {
  const Guide written = exact_guide;
  const Guide derived = [](const Trace& prior) { MeanField{.initial_scale = 0.25}(prior); };
  CHECK(!written.automatic());
  CHECK(derived.automatic());
  CHECK(trace(seed([&] { written(Trace()); }, 1)).at("mu").distribution.name() == "Normal");

  SVI by_hand(pooled_model, written, Adam{});
  CHECK(by_hand.elbo() == close_to(pooled_log_evidence()));
  SVI automatic(pooled_model, derived, Adam{},
                {.start = Start{.from = Start::From::Median, .values = {{"mu", 2.0}}}});
  expect(automatic.parameter("mu.loc"), {2});
  expect(automatic.parameter("mu.log_scale"), {std::log(0.25)});
}

TEST_CASE("an amortised guide") {
  const Tensor y = tensor({2, 4, 6, 8});
  const Amortized guide{
      .sites = {"z"},
      .covariates = [&](const Plate& rows) { return Tensors{rows.take(reshape(y / 8, {4, 1}))}; },
      .width = 8,
      .point = true,
      .name = "reader",
      .rest = MAP{}};
  SVI svi(rows_model(y), guide, cooling(1000));
  svi.run(1000);
  expect(svi.posterior().mean("z"), {1, 2, 3, 4}, 0.05);
  for (const StateArray& array : svi.state_arrays()) {
    if (array.is_parameter) CHECK(array.name.starts_with("reader"));
  }
}

TEST_CASE("a start that is one draw spreads as the prior does") {
  SVI svi(rows_model(zeros({2000})), MAP{}, Adam{}, {.start = {.from = Start::From::Draw}});
  expect(mean(square(svi.parameter("z.loc"))), {1}, 0.1);
}

TEST_CASE("objectives") {
  const auto first_step = [](const Elbo& elbo) {
    return SVI(pooled_model, exact_guide, Adam{}, {.elbo = elbo}).gradients();
  };
  expect(first_step({.path_derivative = true}).gradients.at("loc"), {0}, 1e-4);
  expect(first_step({.particles = 4000}).gradients.at("loc"), {0}, 0.15);

  // Under the prior as a guide, the ELBO is far below the evidence that this bound nears.
  const auto prior = [] { sample("mu", Normal(param("loc", 0.0), 1)); };
  const Elbo weighted{.particles = 4000,
                      .closed_form_kl = false,
                      .path_derivative = false,
                      .enumerate = false,
                      .baseline_decay = 0.5,
                      .importance_weighted = true};
  CHECK(SVI(pooled_model, prior, Adam{}, {.elbo = weighted}).step() ==
        close_to(-pooled_log_evidence(), 0.03));

  const Model no_data = [] { sample("mu", Normal(0, 1)); };
  CHECK(SVI(no_data, exact_guide, Adam{}, {.elbo = {.closed_form_kl = true}}).step() ==
        close_to(std::log(2.0) + (0.25 + 2.25 - 1) / 2));
}

TEST_CASE("enumeration") {
  const Model model = [] {
    const Plate row("row", 2);
    const Tensor on = sample("on", Bernoulli(0.5), {row});
    observe("y", Bernoulli(0.2 + param("gain", 0.4) * on), tensor({1, 0}), {row});
  };
  SVI svi(model, MeanField{}, Adam{}, {.elbo = {.enumerate = true}});
  CHECK(svi.elbo() == close_to(std::log(0.4 * 0.6)));
  CHECK(svi.sites().at(0).classes == 2);
  expect(svi.posterior().probabilities("on"), {0.25, 0.75, 2 / 3.0, 1 / 3.0});
  expect(svi.posterior().probabilities("on", {1, 2}), {2 / 3.0, 1 / 3.0});
  expect(svi.posterior().probabilities("on", {0, 1}, 10), {0.25, 0.75});
}

TEST_CASE("verdicts and diagnostics") {
  SVI svi(correlated_model, MeanField{});
  CHECK(!svi.has_ended());
  CHECK(svi.verdict().state == Verdict::State::Running);
  const Verdict verdict = svi.run();
  CHECK(svi.has_ended());
  CHECK(verdict.converged());
  CHECK(verdict.ended());
  CHECK(verdict.state == Verdict::State::Converged);
  CHECK(verdict.method == Verdict::Method::FixedDraws);
  CHECK(!verdict.reason.empty());
  const Verdict gave_up{
      .state = Verdict::State::GaveUp, .method = Verdict::Method::Given, .reason = "stuck"};
  CHECK(gave_up.ended());
  CHECK(!gave_up.converged());

  const Diagnostics found = svi.diagnose();
  const Diagnostics checks{.pareto_k = found.pareto_k, .understated = found.understated};
  CHECK(checks.pareto_k.has_value());
  REQUIRE(checks.understated.size() == 2);
  const Diagnostics::Understatement expected{
      .site = "a", .element = 0, .factor = std::sqrt(4 / 3.0)};
  const auto a = std::ranges::find(checks.understated, "a", &Diagnostics::Understatement::site);
  REQUIRE(a != checks.understated.end());
  CHECK(a->element == expected.element);
  CHECK(a->factor == close_to(expected.factor, 0.02));
}

TEST_CASE("ways to fit") {
  const Fitting stochastic = Automatic{.stochastic = true, .first_rate = 0.2};
  SVI stepped(pooled_model, MAP{}, stochastic, {.seed = 1});
  stepped.expect_steps(600);
  stepped.run(600);
  CHECK(stepped.verdict().method == Verdict::Method::Stochastic);
  expect(stepped.posterior().mean("mu"), {1.5}, 0.02);

  // Adam's first step is as long as its rate.
  const FitOptions from_zero{.start = {.values = {{"mu", 0.0}}}};
  SVI at_rate(pooled_model, MAP{}, Automatic{.fixed_rate = 0.25}, from_zero);
  at_rate.step();
  CHECK(at_rate.verdict().method == Verdict::Method::Given);
  expect(at_rate.posterior().mean("mu"), {0.25});
  const std::unique_ptr<Trainer> trainer =
      std::make_unique<SVI>(SVI(pooled_model, MAP{}, {.learning_rate = 0.5}, from_zero));
  trainer->step();
  expect(trainer->parameter("mu.loc"), {0.5});
}

TEST_CASE("the posterior") {
  const Model model = [] {
    rows_model(tensor({2, 4, 6}))();
    sample("shares", Dirichlet(ones({3})), {Plate("part", 3)});
  };
  SVI svi(model, MeanField{});
  svi.run();
  const Posterior posterior = svi.posterior();
  const double sd = std::sqrt(0.5);
  expect(posterior.mean("z"), {1, 2, 3}, 0.02);
  expect(posterior.sd("z"), {sd, sd, sd}, 0.02);
  expect(posterior.mean("z", RowRange{.begin = 1, .end = 3}), {2, 3}, 0.02);
  expect(posterior.sd("z", {0, 1}), {sd}, 0.02);
  const double above = 0.5 + std::erf(1) / 2;
  expect(posterior.quantiles("z", {0.5, above}), {1, 2, 3, 2, 3, 4}, 0.02);
  CHECK(posterior.is_exact("z"));

  const SiteInfo expected{.name = "shares",
                          .kind = Site::Kind::Latent,
                          .distribution = "Dirichlet",
                          .plates = {"part"},
                          .shape = {3},
                          .event_rank = 1,
                          .classes = 0};
  const SiteInfo& shares = svi.sites().at(2);
  CHECK(shares.name == expected.name);
  CHECK(shares.kind == expected.kind);
  CHECK(shares.distribution == expected.distribution);
  CHECK(shares.plates == expected.plates);
  CHECK(shares.shape == expected.shape);
  CHECK(shares.event_rank == expected.event_rank);
  CHECK(shares.classes == expected.classes);
}

TEST_CASE("predictions") {
  SVI svi(pooled_model, exact_guide, Adam{});
  CHECK(svi.elbo(10) == close_to(pooled_log_evidence()));
  CHECK(svi.predictive().draws("mu").shape() == Shape{1000});
  const Predictive predictive = svi.predictive(PredictOptions{.draws = 4000, .seed = 1});
  const double spread = std::sqrt(1.25);
  const auto [centre, sd] = predictive.moments("y");
  expect(centre, {1.5, 1.5, 1.5}, 0.04);
  expect(sd, {spread, spread, spread}, 0.04);
  const Moments first = predictive.moments("y", {0, 1});
  expect(Moments{.mean = first.mean, .sd = first.sd}.sd, {spread}, 0.04);
  expect(predictive.quantiles("mu", {0.5}), {1.5}, 0.03);

  const auto [log_mean, variance] = predictive.pointwise_fit("y");
  const PointwiseFit pointwise{.log_mean = log_mean, .variance = variance};
  const double near = normal_log_pdf(1, 1.5, spread), far = normal_log_pdf(3, 1.5, spread);
  expect(pointwise.log_mean, {near, near, far}, 0.03);
  expect(pointwise.variance, {3 / 32.0, 3 / 32.0, 19 / 32.0}, 0.05);

  const Predictive few = svi.predictive({.draws = 2});
  const Doubles mu = to_vector(few.draws("mu"));
  expect(sum(few.log_likelihood("y"), 1),
         {pooled_log_likelihood(mu.at(0)), pooled_log_likelihood(mu.at(1))});
  Doubles received(2);
  few.for_each_draw("mu", [&](const Draw& draw) { received.at(draw.number) = item(draw.values); });
  CHECK(received == mu);
  few.for_each_log_likelihood("y", [&](const Draw& part) {
    const Draw draw{
        .site = part.site, .start = part.start, .values = part.values, .number = part.number};
    received.at(draw.number) = item(sum(draw.values));
  });
  CHECK(received[1] == close_to(pooled_log_likelihood(mu[1])));
}

TEST_CASE("predictions from the prior") {
  CHECK(Predictive(pooled_model).draws("y").shape() == Shape{1000, 3});
  const Predictive prior(pooled_model, {.draws = 4000}, {.precision = DType::Float64});
  expect(square(prior.moments("y").sd), {2, 2, 2}, 0.06);
  CHECK(prior.draws("mu").dtype() == DType::Float64);
}

TEST_CASE("new rows") {
  const Model seen = rows_model(tensor({2, 4, 6})), unseen = rows_model(tensor({8, -2}));
  SVI svi(seen, MAP{});
  SVI reader = svi.for_new_rows(unseen, {"row"});
  reader.run();
  expect(reader.posterior().mean("z"), {4, -1}, 0.01);
  SVI stepped = svi.for_new_rows(unseen, {"row"}, SGD{.learning_rate = 0.5});
  stepped.step();
  expect(stepped.posterior().mean("z"), {4, -1});

  const auto guide_for = [](std::int64_t size) {
    return [size] {
      const Plate row("row", size);
      sample("z", Delta(param("at", 0.0, {row})), {row});
    };
  };
  SVI written(seen, guide_for(3));
  SVI written_reader = written.for_new_rows(unseen, guide_for(2), {"row"});
  written_reader.run();
  expect(written_reader.posterior().mean("z"), {4, -1}, 0.02);
  SVI written_stepped = written.for_new_rows(unseen, guide_for(2), {"row"}, SGD{0.25});
  written_stepped.step();
  expect(written_stepped.posterior().mean("z"), {2, -0.5});
}

}  // namespace
}  // namespace compat
