// Discrete latents that are summed out, against sums over every joint value.
#include <cmath>
#include <string>
#include <utility>

#include "tests/inference/allocations.hpp"
#include "tests/inference/exact.hpp"

namespace ppl::test {
namespace {

using namespace exact;

using Values = std::vector<int>;

/// Every joint value of some latents, with its density.
class BruteForce {
 public:
  BruteForce(const Values& counts, const std::function<double(const Values&)>& density)
      : counts_(counts) {
    int size = 1;
    for (const int count : counts) size *= count;
    for (int number = 0; number < size; ++number) {
      Values joint;
      for (int rest = number; const int count : counts) {
        joint.push_back(rest % count);
        rest /= count;
      }
      all_.emplace_back(joint, density(joint));
      evidence_ += all_.back().second;
    }
  }

  double log_evidence() const { return std::log(evidence_); }

  double probability(const std::function<bool(const Values&)>& event) const {
    double total = 0;
    for (const auto& [joint, density] : all_) total += event(joint) ? density : 0;
    return total / evidence_;
  }

  /// Those of latents `begin` to `end - 1`, one after another.
  Numbers marginals(int begin, int end) const {
    Numbers table;
    for (int latent = begin; latent < end; ++latent) {
      for (int value = 0; value < counts_[latent]; ++value)
        table.push_back(probability([&](const Values& joint) { return joint[latent] == value; }));
    }
    return table;
  }

 private:
  Values counts_;
  std::vector<std::pair<Values, double>> all_;
  double evidence_ = 0;
};

SVI summing_out(const Model& model, const Guide& guide = no_guide, int particles = 1) {
  return {model, guide, Adam{},
          in_float64({.threads = 1, .elbo = {.particles = particles, .enumerate = true}})};
}

Tensor pick(const Numbers& table, const Tensor& index) { return take(doubles(table), index); }

Model two_components(std::int64_t batch) {
  return [=] {
    const Plate row("row", 2, {.batch = batch});
    const Tensor z = sample("z", Categorical(doubles({0.3, 0.7})), {row});
    observe("y", Normal(take(param("means", doubles({-1, 2})), z), 1), row.take(doubles({0, 3})),
            {row});
  };
}

TEST_CASE("a minibatch of a mixture is scaled outside the sum over components") {
  check_close(summing_out(two_components(0)).elbo(), -3.9791585, 1e-7);
  SVI svi = summing_out(two_components(1));
  check_close(svi.elbo(), -3.9791585, 1e-7);
  check_close(svi.gradients({"row", Rows{0}}).loss, 4.4075640, 1e-7);
  check_close(svi.gradients({"row", Rows{1}}).loss, 3.5507529, 1e-7);

  const BruteForce exact({2, 2}, [](const Values& z) {
    return bernoulli(z[0], 0.7) * normal(0, 3 * z[0] - 1, 1) * bernoulli(z[1], 0.7) *
           normal(3, 3 * z[1] - 1, 1);
  });
  const Numbers shares = exact.marginals(0, 2);
  check_close(svi.posterior().probabilities("z"), shares, 1e-12);
  // Each component's share of the residual, times the plate's scale.
  check_close(svi.gradients({"row", Rows{0}}).gradients.at("means"),
              {-2 * shares[0], 4 * shares[1]}, 1e-12);
}

TEST_CASE("a scale multiplies the sum, and particles leave it as it is") {
  check_close(summing_out(scale(two_components(1), 3), no_guide, 4).elbo(), 3 * -3.9791585, 1e-7);
}

TEST_CASE("latents in nested plates are summed out, with their marginals and joint draws") {
  const Numbers y{0.1, 2.3, 1.1, 3.0, -0.4, 1.9};
  // The kind, two groups, and three members of each.
  const BruteForce exact({3, 2, 2, 2, 2, 2, 2, 2, 2}, [&](const Values& z) {
    double density = Numbers{0.2, 0.3, 0.5}[z[0]];
    for (int group = 0; group < 2; ++group) density *= bernoulli(z[1 + group], 0.1 + 0.4 * z[0]);
    for (int i = 0; i < 6; ++i)
      density *= bernoulli(z[3 + i], 0.2 + 0.7 * z[1 + i % 2]) *
                 normal(y[i], 2 * z[3 + i] + 0.3 * z[0], 1);
    return density;
  });
  const auto model = [&] {
    const Plate group("group", 2);
    const Plate member("member", 3);
    const Tensor kind = sample("kind", Categorical(doubles({0.2, 0.3, 0.5})));
    const Tensor g = sample("g", Bernoulli(0.1 + 0.4 * kind), {group});
    const Tensor m = sample("m", Bernoulli(0.2 + 0.7 * g), {member, group});
    observe("y", Normal(transpose(2 * m + 0.3 * kind), 1), transpose(tensor(y, {3, 2})),
            {group, member});
    deterministic("together", kind * g * m, {member, group});
  };
  SVI svi = summing_out(model);
  check_close(svi.elbo(), exact.log_evidence(), 1e-12);
  check_close(svi.posterior().probabilities("kind"), exact.marginals(0, 1), 1e-12);
  check_close(svi.posterior().probabilities("g"), exact.marginals(1, 3), 1e-12);
  check_close(svi.posterior().probabilities("m"), exact.marginals(3, 9), 1e-12);

  Numbers together;
  for (int i = 0; i < 6; ++i) {
    const auto is = [&](int product) {
      return exact.probability(
          [&](const Values& z) { return z[0] * z[1 + i % 2] * z[3 + i] == product; });
    };
    together.push_back(is(1) + 2 * is(2));
  }
  check_close(svi.predictive({.draws = 20'000}).moments("together").mean, together, 0.025);
}

TEST_CASE("a chain costs its length, not the number of its paths, and may forbid transitions") {
  constexpr int length = 30;
  const Numbers moves{0.6, 0.4, 0, 0, 0.7, 0.3, 0.2, 0, 0.8};
  const auto seen = [](int time) { return 1 + std::sin(time); };
  const auto model = [&] {
    Tensor z = 0;
    for (int time = 0; time < length; ++time) {
      z = sample("z" + std::to_string(time), Categorical(take(tensor(moves, {3, 3}), z)));
      observe("y" + std::to_string(time), Normal(z, 1), seen(time));
    }
  };
  Numbers forward{1, 0, 0};
  for (int time = 0; time < length; ++time) {
    Numbers next(3);
    for (int move = 0; move < 9; ++move)
      next[move % 3] += forward[move / 3] * moves[move] * normal(seen(time), move % 3, 1);
    forward = next;
  }
  const double evidence = forward[0] + forward[1] + forward[2];
  for (double& share : forward) share /= evidence;
  SVI svi = summing_out(model);
  check_close(svi.elbo(), std::log(evidence), 1e-12);
  check_close(svi.posterior().probabilities("z29"), forward, 1e-12);
  CHECK(values(svi.posterior().probabilities("z0"))[2] == 0);
}

TEST_CASE("a value that the data rule out has no weight, and leaves the gradient finite") {
  const auto model = [] {
    const Tensor n = sample("n", Categorical(Logits{param("logits", zeros({3}))}));
    observe("y", Binomial(sample("k", Binomial(n, 0.5)), 0.5), 1.0);
  };
  // y ~ Binomial(n, 1 / 4), so its likelihoods are 0, 2 / 8 and 3 / 8.
  SVI svi = summing_out(model);
  check_close(svi.elbo(), std::log(5 / 24.0), 1e-12);
  check_close(svi.posterior().probabilities("n"), {0, 0.4, 0.6}, 1e-12);
  check_close(svi.gradients().gradients.at("logits"), {1 / 3.0, 1 / 3.0 - 0.4, 1 / 3.0 - 0.6},
              1e-12);
}

TEST_CASE("masked rows add nothing, whether or not their latent is masked too") {
  for (const bool masks_latent : {false, true}) {
    const auto model = [=] {
      const Plate row("row", 3, {.batch = 2});
      const Tensor known = doubles({1, 0, 1});
      const Scope outer{Mask(masks_latent ? known : Tensor(1))};
      const Tensor z = sample("z", Bernoulli(0.7), {row});
      const Scope inner{Mask(known)};
      observe("y", Normal(3 * z - 1, 1), row.take(doubles({0, NAN, 3})), {row});
    };
    SVI svi = summing_out(model);
    check_close(svi.elbo(), -3.9791585, 1e-7);
    check_close(values(svi.posterior().probabilities("z"))[3], masks_latent ? 0.5 : 0.7, 1e-12);
  }
}

TEST_CASE("one summed-out latent may mask another") {
  const auto model = [] {
    const Tensor present = sample("present", Bernoulli(0.4));
    const Scope if_present{Mask(present)};
    observe("y", Normal(pick({0, 1, 5}, sample("z", Categorical(doubles({0.2, 0.3, 0.5})))), 1),
            1.0);
  };
  const double likelihood = 0.2 * normal(1, 0, 1) + 0.3 * normal(1, 1, 1) + 0.5 * normal(1, 5, 1);
  check_close(summing_out(model).elbo(), std::log(0.6 + 0.4 * likelihood), 1e-12);
}

TEST_CASE("the probabilities of a latent are averaged over those that the guide draws") {
  const auto model = [] {
    const Tensor w = sample("w", Normal(0, 1));
    observe("y", Normal(w + 2 * sample("z", Bernoulli(0.3)), 1), 1.5);
  };
  const auto joint = [](double w, int z) { return bernoulli(z, 0.3) * normal(1.5, w + 2 * z, 1); };
  SVI svi = summing_out(model, [] { sample("w", Normal(0, 1)); }, 100);
  check_close(svi.elbo(200),
              expectation(0, 1, [&](double w) { return std::log(joint(w, 0) + joint(w, 1)); }),
              0.01);
  const double heads =
      expectation(0, 1, [&](double w) { return joint(w, 1) / (joint(w, 0) + joint(w, 1)); });
  check_close(svi.posterior().probabilities("z"), {1 - heads, heads}, 0.035);
}

TEST_CASE("a summed-out latent may sit above a scan, and beside a score function") {
  const Numbers y{0.5, 1, 3};
  const auto model = [&] {
    const Tensor drift = sample("drifts", Bernoulli(0.4)) + sample("jumps", Bernoulli(0.2));
    const auto step = [&](const Tensors& last, const Tensors& seen) {
      observe("y", Normal(last[0] + drift, 1), seen[0]);
      return ScanResult{{last[0] + drift}};
    };
    scan(step, {zeros({}, DType::Float64)}, {doubles(y)});
  };
  const BruteForce exact({2, 2}, [&](const Values& z) {
    double density = bernoulli(z[0], 0.4) * bernoulli(z[1], 0.2);
    for (int time = 0; time < 3; ++time) density *= normal(y[time], (time + 1) * (z[0] + z[1]), 1);
    return density;
  });
  const auto guide = [] { sample("jumps", Bernoulli(Logits{param("logit", 0.0)})); };
  SVI svi = settled(model, guide, {.particles = 4, .enumerate = true});
  check_close(svi.elbo(10), exact.log_evidence(), 1e-6);
  check_close(svi.posterior().mean("jumps"), {exact.marginals(1, 2)[1]}, 1e-6);
  check_close(svi.posterior().probabilities("drifts"), exact.marginals(0, 1), 0.05);
}

TEST_CASE("sparse counts give a mixture the same ELBO and gradient as dense ones") {
  const auto fit = [](Layout layout) {
    const auto model = [counts = matrix({{3, 0, 1}, {0, 0, 2}, {0, 5, 0}}, layout)] {
      const Plate cell("cell", 3, {.batch = 2});
      const Tensor size = sample("size", LogNormal(0, 1), {cell});
      const Tensor rates = exp(param("log_rates", doubles({0, 1, -1, 1, 0, 0.5})));
      const Tensor z = sample("z", Bernoulli(0.3), {cell});
      observe("y", Poisson(expand_dims(size, 1) * take(reshape(rates, {2, 3}), z)),
              cell.take(counts), {cell, Plate("gene", 3)});
    };
    return summing_out(model, MeanField{}, 3);
  };
  SVI dense = fit(Layout::Dense);
  SVI sparse = fit(Layout::Sparse);
  check_close(sparse.elbo(), dense.elbo(), 1e-6);
  check_close(sparse.gradients().gradients.at("log_rates"),
              values(dense.gradients().gradients.at("log_rates")), 1e-6);
  check_close(sparse.posterior().probabilities("z"), values(dense.posterior().probabilities("z")),
              1e-6);
}

TEST_CASE("a long fit of a mixture takes no more memory than a short one") {
  const auto model = [] {
    const Plate row("row", 5);
    const Tensor means = sample("means", Normal(0, 10), {Plate("component", 2)});
    const Tensor z = sample("z", Bernoulli(sample("share", Beta(1, 1))), {row});
    observe("y", Normal(take(means, z), 1), tensor({0, 1, 10, 11, 12}), {row});
  };
  SVI svi(model, MAP{}, Adam{},
          {.threads = 1,
           .device = "cpu",
           .elbo = {.enumerate = true},
           .start = {.values = {{"means", tensor({2, 8})}}}});
  svi.run(10);
  const std::int64_t arena = svi.allocated_bytes();
  CHECK(allocations_during([&] { svi.run(99'990); }).count == 0);
  CHECK(svi.allocated_bytes() == arena);
  check_close(svi.posterior().mean("means"), {1 / 2.01, 33 / 3.01}, 0.01);
  check_close(svi.posterior().mean("share"), {0.6}, 0.01);
}

}  // namespace
}  // namespace ppl::test
