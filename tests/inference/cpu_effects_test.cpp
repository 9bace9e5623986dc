// What each handler does to a model: alone, in a fit, and around and inside a scan.
#include <cmath>
#include <set>

#include "tests/inference/exact.hpp"

namespace ppl::test {
namespace {

using namespace exact;

/// x ~ Normal(1, 2), y ~ Normal(w x, 1), and y is 5.
void pair() {
  const Tensor x = sample("x", Normal(1, 2));
  observe("y", Normal(param("w", 1.0) * x, 1), 5.0);
}

/// Runs `step` on each of `data` and on what it last returned.
void along_time(const Numbers& data,
                const std::function<Tensor(const Tensor& last, const Tensor& y)>& step) {
  const auto body = [&](const Tensors& last, const Tensors& y) {
    return ScanResult{{step(last[0], y[0])}};
  };
  scan(body, {zeros({}, DType::Float64)}, {doubles(data)}, {.plate = "time"});
}

Tensor walk_step(const Tensor& last, const Tensor& y) {
  const Tensor x = sample("x", Normal(last, 2));
  observe("y", Normal(x, 1), y);
  return x;
}

void walk() { along_time({1, 2, 4}, walk_step); }

void check_density(const Model& model, double expected) {
  check_close(trace(model).log_density(), {expected}, 1e-6);
}

std::size_t distinct(const Tensor& x) {
  const Numbers all = values(x);
  return std::set(all.begin(), all.end()).size();
}

TEST_CASE("substitute sets latents and params, and leaves them what they are") {
  const Model set = substitute(pair, {{"x", 2.0}, {"w", 3.0}, {"y", 0.0}});
  CHECK(trace(set).at("x").kind == Site::Kind::Latent);
  check_density(set, log_normal(2, 1, 2) + log_normal(5, 6, 1));

  SVI svi(substitute(pair, {{"x", 2.0}}), MeanField{}, Adam{}, in_float64());
  check_close(svi.elbo(), log_normal(2, 1, 2) + log_normal(5, 2, 1), 1e-12);
  check_close(svi.posterior().mean("x"), {2}, 0);
}

TEST_CASE("an intervention cuts a site off from its causes") {
  check_density(intervene(pair, {{"x", 2.0}}), log_normal(5, 2, 1));
  SVI svi = settled(intervene(block(pair, {"w"}), {{"y", 100.0}}), MeanField{});
  check_close(svi.posterior().mean("x"), {1}, 1e-4);
  check_close(svi.posterior().sd("x"), {2}, 1e-4);

  const auto derived = [] { observe("y", Normal(deterministic("d", 1.0), 1), 5.0); };
  check_density(intervene(derived, {{"d", 4.0}}), log_normal(5, 4, 1));
  check_density(intervene(walk, {{"x", doubles({0, 2, 2})}}),
                log_normal(1, 0, 1) + log_normal(2, 2, 1) + log_normal(4, 2, 1));
}

TEST_CASE("a blocked latent is drawn from its prior, and a blocked param stays as it starts") {
  const Model hidden = block(pair, {"x", "w"});
  CHECK(trace(seed(hidden, 0)).sites().size() == 1);
  SVI svi(hidden, no_guide, Adam{}, in_float64({.elbo = {.particles = 100}}));
  CHECK(svi.state().empty());
  check_close(svi.elbo(200), log_normal(5, 1, 1) - 2, 0.025);
}

TEST_CASE("a blocked latent's draws differ between rows, steps of a scan and prefixes") {
  const auto hidden_draw = [] {
    const Scope hiding{Block()};
    return sample("noise", Normal(0, 1));
  };
  const auto in_rows = [&] {
    const Scope rows{Plate("row", 5, {.batch = 2})};
    deterministic("seen", hidden_draw());
  };
  CHECK(distinct(Predictive(in_rows, {.draws = 3}).draws("seen")) == 15);

  const auto in_steps = [&] {
    along_time({0, 0, 0}, [&](const Tensor& last, const Tensor&) {
      return last + deterministic("seen", hidden_draw());
    });
  };
  CHECK(distinct(trace(seed(in_steps, 0)).at("seen").value) == 3);

  const auto one = [&] { deterministic("seen", hidden_draw()); };
  const Trace both = trace(seed(
      [&] {
        prefix(one, "a")();
        prefix(one, "b")();
      },
      0));
  CHECK(item(both.at("a/seen").value) != item(both.at("b/seen").value));

  CHECK(distinct(Predictive(block(walk, {"x"}), {.draws = 2}).log_likelihood("y")) == 6);
}

TEST_CASE("masks combine, and one over a whole plate follows its minibatch") {
  const Model model = mask(mask(shared_mean(doubles({1, 2, 3, 4}), 2), doubles({1, 1, 0, 1})),
                           doubles({0, 1, 1, 1}));
  SVI svi(model, no_guide, Adam{}, in_float64());
  check_close(svi.elbo(), log_normal(2, 0, 1) + log_normal(4, 0, 1), 1e-12);
  check_close(svi.gradients({"row", Rows{3, 2}}).gradients.at("mu"), {-8}, 1e-12);
}

TEST_CASE("a masked row of counts need not add up") {
  const auto model = [] {
    const Scope known{Mask(tensor({1, 0}, {2, 1}))};
    observe("y", Multinomial(2, Logits{param("logits", zeros({2}))}), tensor({2, 0, 0, 0}, {2, 2}),
            {Plate("row", 2), Plate("class", 2)});
  };
  SVI svi(model, no_guide, Adam{}, in_float64());
  check_close(svi.elbo(), std::log(0.25), 1e-6);
  check_close(svi.gradients().gradients.at("logits"), {-1, 1}, 1e-6);
}

TEST_CASE("a mask leaves out missing steps, from around a scan or inside it") {
  const Numbers data{1, NAN, 4};
  const auto drifting = [](const Tensor& last, const Tensor& y) {
    const Tensor level = last + param("drift", 1.0);
    observe("y", Normal(level, 1), y);
    return level;
  };
  const Model around = mask([&] { along_time(data, drifting); }, doubles({1, 0, 1}));
  const Model inside = [&] {
    along_time(data, [&](const Tensor& last, const Tensor& y) {
      const Scope known{Mask(equal(y, y))};
      return drifting(last, y);
    });
  };
  for (const Model& model : {inside, around}) {
    SVI svi(model, no_guide, Adam{}, in_float64());
    check_close(svi.elbo(), log_normal(1, 1, 1) + log_normal(4, 3, 1), 1e-12);
    check_close(svi.gradients().gradients.at("drift"), {-3}, 1e-12);
  }
}

TEST_CASE("a mask around a scan follows the minibatch of a plate around both") {
  const Tensor y = tensor({1, NAN, 4, NAN, 2, 5}, {2, 3}, DType::Float64);
  const auto model = [&] {
    Plate series("series", 2, {.batch = 1});
    const Scope known{Mask(equal(y, y))};
    const Scope each(series);
    const auto step = [](const Tensors& last, const Tensors& seen) {
      observe("y", Normal(last[0] + param("drift", 1.0), 1), seen[0]);
      return ScanResult{{last[0] + param("drift", 1.0)}};
    };
    scan(step, {zeros({series.axis()}, DType::Float64)}, {transpose(series.take(y))});
  };
  SVI svi(model, no_guide, Adam{}, in_float64());
  check_close(svi.gradients({"series", Rows{1}}).gradients.at("drift"), {-2 * 3 * 2}, 1e-12);
  check_close(
      svi.predictive({.draws = 1}).log_likelihood("y"),
      {log_normal(1, 1, 1), 0, log_normal(4, 3, 1), 0, log_normal(2, 2, 1), log_normal(5, 3, 1)},
      1e-12);
}

TEST_CASE("prefixes let one function serve twice, and nest") {
  const auto twice = [] {
    prefix(pair, "a")();
    prefix(prefix(walk, "c"), "b")();
  };
  SVI svi(twice, MAP{}, Adam{},
          in_float64({.start = {.values = {{"a/x", 2.0}, {"b/c/x", doubles({1, 2, 4})}}}}));
  check_close(svi.parameter("a/w"), {1}, 0);
  check_close(svi.elbo(),
              log_normal(2, 1, 2) + log_normal(5, 2, 1) + 2 * log_normal(1, 0, 2) +
                  log_normal(2, 0, 2) + 3 * log_normal(0, 0, 1),
              1e-12);
}

TEST_CASE("a non-centred latent is a function of a standard one") {
  const Model model = substitute(reparam(pair, {"x"}), {{"x.standard", 0.5}});
  check_close(trace(model).at("x").value, {2}, 0);
  check_density(model, log_normal(0.5, 0, 1) + log_normal(5, 2, 1));

  const auto positive = [] { sample("s", LogNormal(1, 2)); };
  check_close(trace(substitute(reparam(positive, {"s"}), {{"s.standard", 0.5}})).at("s").value,
              {std::exp(2)}, 1e-6);
}

TEST_CASE("non-centring makes a funnel exact under a mean-field guide") {
  const auto funnel = [] {
    const Tensor spread = sample("spread", LogNormal(0, 1));
    const Scope rows{Plate("row", 5, {.batch = 2})};
    sample("x", Normal(3, spread));
  };
  SVI svi = settled(reparam(funnel, {"x"}), MeanField{}, {.path_derivative = true}, 9000);
  check_close(svi.elbo(10), 0, 1e-3);
  check_close(svi.posterior().quantiles("x", {0.5}), Numbers(5, 3), 0.05);
}

TEST_CASE("a walk is non-centred from around its scan or inside it") {
  const Model inside = [] {
    along_time({1, 2, 4}, [](const Tensor& last, const Tensor& y) {
      const Scope standard{Reparam(named({"x"}))};
      return walk_step(last, y);
    });
  };
  for (const Model& model : {inside, reparam(walk, {"x"})}) {
    const Model set = substitute(model, {{"x.standard", doubles({0.5, 0.5, 1})}});
    check_close(trace(set).at("x").value, {1, 2, 4}, 1e-12);
    check_density(set, 2 * log_normal(0.5, 0, 1) + log_normal(1, 0, 1) + 3 * log_normal(0, 0, 1));
  }
}

TEST_CASE("a constrained latent in a scan counts its Jacobian, under particles too") {
  const auto model = [] {
    along_time({0, 0, 0}, [](const Tensor& last, const Tensor&) {
      return log(sample("s", LogNormal(last + 1, 0.5)));
    });
  };
  SVI svi = settled(model, FullRank{});
  check_close(svi.elbo(10), 0, 1e-4);
  check_close(svi.parameter("s.loc"), {1, 2, 3}, 1e-4);
}

TEST_CASE("a factor is weighted by its plate, and a deterministic site adds nothing") {
  const auto model = [] {
    const Plate row("row", 4, {.batch = 2});
    const Tensor twice =
        deterministic("twice", param("w", 2.0) * row.take(doubles({1, 2, 3, 4})), {row});
    factor("bonus", twice, {row});
  };
  SVI svi(model, no_guide, Adam{}, in_float64());
  check_close(svi.elbo(), 20, 1e-12);
  check_close(svi.gradients({"row", Rows{0, 3}}).gradients.at("w"), {-10}, 1e-12);
  check_close(svi.posterior().mean("twice"), {2, 4, 6, 8}, 0);

  const Model looped = [] {
    along_time({1, 2, 4}, [](const Tensor& last, const Tensor& y) {
      factor("bonus", last);
      return deterministic("total", last + y);
    });
  };
  check_density(mask(scale(looped, 2), doubles({1, 0, 1})), 6);
  check_close(trace(looped).at("total").value, {1, 3, 7}, 0);
}

TEST_CASE("a latent starts at a given value, or at a draw from its prior") {
  const auto model = [] {
    const Tensor rate = sample("rate", Gamma(2, 1));
    sample("shares", Dirichlet(ones({3})), {Plate("class", 3)});
    sample("z", Normal(rate, 1), {Plate("row", 4000, {.batch = 1000})});
  };
  const NamedTensors given{{"rate", 50.0}, {"shares", doubles({0.2, 0.3, 0.5})}};
  SVI svi(model, MAP{}, Adam{}, in_float64({.start = {Start::From::Draw, given}}));
  check_close(svi.posterior().mean("rate"), {50}, 1e-12);
  check_close(svi.posterior().mean("shares"), {0.2, 0.3, 0.5}, 1e-12);
  const Numbers z = values(svi.parameter("z.loc"));
  check_close(average(z), 50, 0.002);
  check_close(covariance(z, z), 1, 0.1);
}

}  // namespace
}  // namespace ppl::test
