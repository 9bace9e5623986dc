// What comes after a fit: predictions, pointwise likelihoods, quantiles, and fits to new rows.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/inference/allocations.hpp"
#include "tests/inference/exact.hpp"

namespace ppl::test {
namespace {

using namespace exact;

/// mu ~ Normal(1, 2), z ~ Normal(mu, 1) and y ~ Normal(z, 1).
Model levels(const Numbers& y, std::int64_t batch = 0) {
  return [=] {
    const Plate row("row", std::ssize(y), {.batch = batch});
    const Tensor z = sample("z", Normal(sample("mu", Normal(1, 2)), 1), {row});
    observe("y", Normal(z, 1), row.take(doubles(y)), {row});
  };
}

TEST_CASE("the prior predictive has the model's moments and quantiles, whatever the batch") {
  const Predictive prior(levels({0, 0, 0}, 2), {.draws = 10'000});
  const auto [mean, sd] = prior.moments("y");
  check_close(mean, Numbers(3, 1), 0.1);
  check_close(sd, Numbers(3, std::sqrt(6)), 0.03);
  check_close(prior.quantiles("mu", {0.05, 0.95}), {1 - 2 * 1.6448536, 1 + 2 * 1.6448536}, 0.07);

  const Tensor y = prior.draws("y");
  check_close(covariance(values(slice(y, 1, 0, 1)), values(slice(y, 1, 2, 3))), 4, 0.07);
  check_close(slice(y, 0, 0, 5), values(Predictive(levels({0, 0, 0}), {.draws = 5}).draws("y")),
              1e-6);
  CHECK(values(slice(y, 0, 0, 1)) !=
        values(Predictive(levels({0, 0, 0}), {.draws = 1, .seed = 1}).draws("y")));
}

TEST_CASE("the posterior predictive adds the noise to the posterior, and its draws are joint") {
  const Numbers y{0, 2, 4, 6, 8};
  SVI svi = settled(latent_per_row(doubles(y), 2), MeanField{}, {.path_derivative = true}, 6000);
  const Predictive posterior = svi.predictive({.draws = 5000});
  const auto [mean, sd] = posterior.moments("y");
  check_close(mean, {0, 1, 2, 3, 4}, 0.07);
  check_close(sd, Numbers(5, std::sqrt(1.5)), 0.04);

  const Tensor z = posterior.draws("z");
  const Numbers noise = values(posterior.draws("y") - z);
  check_close(covariance(noise, noise), 1, 0.04);
  const Tensor likelihood = -square(doubles(y) - z) / 2 - log_root_two_pi;
  check_close(max(abs(posterior.log_likelihood("y") - likelihood)), {0}, 1e-12);

  Numbers log_means, variances;
  for (const double seen : y) {
    log_means.push_back(log_normal(seen, seen / 2, std::sqrt(1.5)));
    variances.push_back(0.125 + seen * seen / 8);
  }
  const PointwiseFit fit = posterior.pointwise_fit("y");
  check_close(fit.log_mean, log_means, 0.04);
  check_close(fit.variance, variances, 0.1);
}

TEST_CASE("summaries of draws are those of the draws themselves, which also come in parts") {
  const Predictive prior(levels({0, 0, 0}, 2), {.draws = 5}, in_float64());
  const Numbers all = values(prior.draws("z"));
  Numbers sent(all.size());
  prior.for_each_draw("z", [&](const Draw& part) {
    std::ranges::copy(values(part.values),
                      sent.begin() + 3 * std::int64_t{part.number} + part.start[0]);
  });
  CHECK(sent == all);

  Numbers last;
  for (std::size_t i = 2; i < all.size(); i += 3) last.push_back(all[i]);
  std::ranges::sort(last);
  check_close(values(prior.moments("z").sd)[2], std::sqrt(covariance(last, last) * 5 / 4), 1e-12);
  check_close(slice(prior.quantiles("z", {0, 0.375, 1}), 1, 2, 3),
              {last[0], (last[1] + last[2]) / 2, last[4]}, 1e-12);
}

TEST_CASE("pointwise log likelihoods cover every row, and are not scaled") {
  const Model model = shared_mean(tensor({1, 2, 3, 4}), 2);
  SVI svi(scale(model, 10), no_guide, Adam{});
  check_close(svi.predictive({.draws = 1}).log_likelihood("y"),
              {-1.4189385, -2.9189385, -5.4189385, -8.9189385}, 1e-6);
  check_close(Predictive(mask(model, tensor({1, 0, 0, 1})), {.draws = 1}).log_likelihood("y"),
              {-1.4189385, 0, 0, -8.9189385}, 1e-6);
}

TEST_CASE("a log-normal's quantiles and mean are exact, and take no more of the arena") {
  const auto model = [] { sample("x", HalfCauchy(1)); };
  SVI automatic(model, MeanField{.initial_scale = 0.5}, Adam{},
                in_float64({.start = {.values = {{"x", std::numbers::e}}}}));
  SVI written(model, [] { sample("x", LogNormal(param("loc", 1.0), 0.5)); }, Adam{}, in_float64());
  for (SVI* svi : {&automatic, &written}) {
    svi->gradients();
    const std::int64_t arena = svi->allocated_bytes();
    check_close(svi->posterior().quantiles("x", {0.05, 0.5, 0.95}),
                {1.1943155, 2.7182818, 6.1868546}, 1e-7);
    check_close(svi->posterior().mean("x"), {3.0802168}, 1e-7);
    CHECK(svi->allocated_bytes() == arena);
  }
}

TEST_CASE("a latent with an upper bound has its quantiles in order") {
  const auto model = [] { sample("x", TruncatedNormal(0, 1, {.high = 3})); };
  SVI svi(model, MeanField{.initial_scale = 0.5}, Adam{},
          in_float64({.start = {.values = {{"x", 3 - std::numbers::e}}}}));
  check_close(svi.posterior().quantiles("x", {0.05, 0.95}), {3 - 6.1868546, 3 - 1.1943155}, 1e-7);
  check_close(svi.posterior().mean("x"), {3 - 3.0802168}, 1e-7);
}

TEST_CASE("predictive moments take the same memory for 1,000 draws as for 10") {
  constexpr std::int64_t rows = 100'000;
  SVI svi(latent_per_row(zeros({rows}), 0), MeanField{}, Adam{}, {.threads = 1});
  svi.step();
  // The heap's growth is measured within each call, since a process's peak never falls.
  const auto peak_for = [&](int draws) {
    return peak_heap_during([&] { svi.predictive({.draws = draws}).moments("y"); }) +
           svi.allocated_bytes();
  };
  const auto few = static_cast<double>(peak_for(10));
  CHECK(few > 2 * 8 * rows);
  check_close(static_cast<double>(peak_for(1000)), few, 0.05);
}

TEST_CASE("new rows get fresh locals under frozen globals, even if there are as many") {
  for (const int batch : {0, 2}) {
    SVI trained = settled(levels({9, -7, 5, 0, 12}, batch), PerSite{{{{"mu"}, MAP{}}}},
                          {.path_derivative = true}, 200);
    trained.set_parameter("mu.loc", 1.0);
    const Numbers old_rows = values(trained.parameter("z.loc"));
    for (const Numbers& y : {Numbers{3, -1, 1}, Numbers{3, -1, 1, 5, -3}}) {
      SVI fresh = trained.for_new_rows(levels(y, batch), {"row"},
                                       Optimizer(Adam{.learning_rate = 0.05}, cosine_decay(6000)));
      CHECK(values(slice(fresh.parameter("z.log_scale"), 0, 0, 1)) == Numbers{std::log(0.1)});
      fresh.run(6000);
      Numbers means{2, 0, 1, 3, -1};
      means.resize(y.size());
      check_close(fresh.posterior().mean("z"), means, 1e-4);
      check_close(fresh.posterior().sd("z"), Numbers(y.size(), 0.7071068), 1e-4);
      check_close(fresh.posterior().mean("mu"), {1}, 0);
    }
    CHECK(values(trained.parameter("z.loc")) == old_rows);
  }
}

TEST_CASE("new rows keep the spread of a global, and start their blocks afresh") {
  const Guide guide = PerSite{{{{"mu"}, LaplaceApproximation{}}}, Blocks{{"row"}}};
  SVI trained = settled(levels({1, 2, 3}), guide, {}, 100);
  SVI fresh = trained.for_new_rows(levels({4, 5}), {"row"});
  fresh.run(10);
  check_close(fresh.posterior().mean("mu"), values(trained.posterior().mean("mu")), 0);
  check_close(fresh.posterior().sd("mu"), {1 / std::sqrt(3.25)}, 1e-12);
  CHECK(fresh.parameter("z.joint.ties").size(0) == 2);
}

TEST_CASE("an amortised guide learns the posterior's map, and applies it to new rows") {
  const auto encoding = [](const Tensor& y) {
    return [=] {
      const Plate row("row", y.size(0));
      const Tensor loc = param("weight", 0.0) * row.take(y) + param("bias", 1.0);
      sample("z", Normal(loc, exp(param("log_scale", 0.0))), {row});
    };
  };
  const Tensor y = doubles({0, 2, -4, 1, 3});
  SVI trained = settled(latent_per_row(y, 2), encoding(y));
  check_close(trained.posterior().mean("z"), {0, 1, -2, 0.5, 1.5}, 1e-4);

  const Tensor later = doubles({10, -6});
  SVI fresh = trained.for_new_rows(latent_per_row(later, 0), encoding(later), {"row"});
  check_close(fresh.posterior().mean("z"), {5, -3}, 1e-4);
  check_close(fresh.posterior().sd("z"), Numbers(2, 0.7071068), 1e-4);
}

TEST_CASE("results that would be wrong are refused, with the remedy") {
  const auto summing = [] {
    deterministic("total", sum(sample("z", Normal(0, 1), {Plate("row", 4, {.batch = 2})})));
  };
  SVI batched(summing, MAP{}, Adam{});
  check_contains(
      error_of([&] { batched.posterior().mean("total"); }),
      R"("total": it is computed from a minibatch of plate "row", which it lacks; record it for each row)");
  check_contains(error_of([&] { batched.posterior().probabilities("z"); }),
                 R"("z": it is not summed out)");
  check_contains(error_of([&] { batched.predictive().log_likelihood("z"); }),
                 R"("z": it is not observed)");
  check_contains(error_of([&] { batched.posterior().quantiles("z", {1.5}); }),
                 "must be from 0 to 1");

  SVI tied(levels({1, 2}), FullRank{}, Adam{});
  check_contains(
      error_of([&] { tied.for_new_rows(levels({3, 4}), {"row"}); }),
      R"("z": its guide ties the rows of plate "row" together, so it cannot take new ones; fit it with MeanField)");
  SVI flat([] { factor("slope", sample("x", Flat())); }, LaplaceApproximation{});
  check_contains(error_of([&] { flat.posterior().sd("x"); }), "give flat directions a prior");
}

}  // namespace
}  // namespace ppl::test
