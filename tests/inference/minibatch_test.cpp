// A plate owns the minibatch's rows and its scale.
#include <algorithm>
#include <cmath>

#include "tests/support/inference.hpp"

namespace ppl::test {
namespace {

TEST_CASE("minibatches are scaled by their plate, and average to the whole") {
  SVI svi(shared_mean(tensor({1, 2, 3, 4}), 2), no_guide, Adam{}, fit_on_device());
  const LossAndGradients one = svi.gradients({"row", Rows{0, 2}});
  check_close(-one.loss, -13.6757541, 1e-6);
  check_close(-item(one.gradients.at("mu")), 8, 1e-6);

  double density = 0;
  double gradient = 0;
  for (const Rows& rows : {Rows{0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 3}, {2, 3}}) {
    const LossAndGradients found = svi.gradients({"row", rows});
    density -= found.loss / 6;
    gradient -= item(found.gradients.at("mu")) / 6;
  }
  check_close(density, -18.6757541, 1e-6);
  check_close(gradient, 10, 1e-6);
  check_close(svi.elbo(), -18.6757541, 1e-6);
}

TEST_CASE("an epoch sees each row once, and scales a short minibatch by its own size") {
  const Numbers y{1, 2, 4, 8, 16};
  for (const std::int64_t batch : {2, 1, 5, 8}) {
    CAPTURE(batch);
    const auto model = [&] {
      const Plate row("row", 5, {.batch = batch});
      observe("y", Normal(param("mu", 0.0, {row}), 1), row.take(tensor(y, {5})), {row});
    };
    SVI svi(model, no_guide, {.learning_rate = 0}, in_float64());
    REQUIRE(svi.steps_per_epoch() == (5 + batch - 1) / batch);

    // Adam's counts tell which rows a step saw. A plate without a batch has one for all its rows.
    Numbers before(5);
    for (std::int64_t step = 0; step < 2 * svi.steps_per_epoch(); ++step) {
      const double loss = svi.step();
      const Numbers after = to_vector(broadcast_to(svi.state().at("mu.steps"), {5}));
      double length = 0;
      double total = 0;
      for (std::size_t i = 0; i < y.size(); ++i) {
        length += after[i] - before[i];
        total += (after[i] - before[i]) * (y[i] * y[i] / 2 + log_root_two_pi);
      }
      const auto [epoch, place] = std::div(step, svi.steps_per_epoch());
      CHECK(length == std::min(batch, 5 - place * batch));
      check_close(loss, total * 5 / length, 1e-12);
      if (place + 1 == svi.steps_per_epoch()) CHECK(after == Numbers(5, epoch + 1));
      before = after;
    }
    check_close(svi.elbo(), -341.0 / 2 - 5 * log_root_two_pi, 1e-12);
  }
}

TEST_CASE("axes of size one survive") {
  const auto model = [] {
    const Plate row("row", 3, {.batch = 1});
    const Plate only("only", 1, {.batch = 1});
    const Tensor z = sample("z", Normal(0, 1), {row, only});
    CHECK(z.shape() == Shape{1, 1});
    observe("y", Normal(z, 1), row.take(tensor({2, 4, 6}, {3, 1})), {row, only});
  };
  SVI svi(model, MAP{}, Adam{}, fit_on_device());
  svi.set_parameter("z.loc", 0.0);
  const Tensor gradient = svi.gradients({"row", Rows{1}}).gradients.at("z.loc");
  CHECK(gradient.shape() == Shape{1, 1});
  check_close(gradient, {-12}, 1e-6);
  svi.run(3);
  CHECK(svi.posterior().mean("z").shape() == Shape{3, 1});
}

TEST_CASE("a step leaves the parameters and moments of other rows bit for bit") {
  SVI svi(latent_per_row(tensor({0, 2, 4, 6, 8, 10}), 2), MeanField{}, Adam{}, fit_on_device());
  svi.step({"row", Rows{0, 1}});
  const NamedTensors before = svi.state();
  svi.step({"row", Rows{2, 3}});
  const NamedTensors after = svi.state();

  REQUIRE(before.size() == 8);
  for (const auto& entry : before) {
    INFO(entry.first);
    const Numbers old = to_vector(entry.second);
    const Numbers now = to_vector(after.at(entry.first));
    REQUIRE(now.size() == 6);
    for (const int row : {0, 1, 4, 5}) CHECK(now[row] == old[row]);
    for (const int row : {2, 3}) CHECK(now[row] != old[row]);
  }
}

TEST_CASE("two plates with batches multiply their scales") {
  const auto model = [] {
    const Plate row("row", 3, {.batch = 2});
    const Plate column("column", 2, {.batch = 1});
    const Tensor y = column.take(row.take(tensor({1, 2, 3, 4, 5, 6}, {3, 2})), 1);
    observe("y", Normal(param("mu", 0.0), 1), y, {row, column});
  };
  SVI svi(model, no_guide, Adam{}, in_float64());
  CHECK(svi.steps_per_epoch() == 2);
  check_close(svi.elbo(), -91.0 / 2 - 6 * log_root_two_pi, 1e-12);
  // Row 2 is {5, 6}, and the fit picks the column.
  const double gradient = item(svi.gradients({"row", Rows{2}}).gradients.at("mu"));
  CHECK((gradient == -6 * 5 || gradient == -6 * 6));
}

using Row = std::vector<float>;
using Observe = std::function<void(const Plate& row, const Tensor& y)>;

/// What a fit says to six usual rows and a last one, in batches of three. Empty if it takes them.
std::string error_with(const Observe& observed, const Row& usual, const Row& last) {
  DataBuilder builder("y", 2, Layout::Dense);
  for (int i = 0; i < 6; ++i) builder.add_row(usual);
  builder.add_row(last);
  const auto model = [&observed, y = std::move(builder).finish()] {
    const Plate row("row", 7, {.batch = 3});
    observed(row, row.take(y));
  };
  try {
    SVI(model, no_guide, Adam{}, fit_on_device());
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

Tensor rates() { return exp(param("w", zeros({2}))); }

TEST_CASE("data are checked in every minibatch, the short last one too") {
  const Plate kind("kind", 2);
  const Observe shares = [&](const Plate& row, const Tensor& y) {
    observe("y", Dirichlet(rates()), y, {row, kind});
  };
  const Observe counts = [&](const Plate& row, const Tensor& y) {
    observe("y", Multinomial(1, rates() / sum(rates())), y, {row, kind});
  };
  const Observe masked = [&](const Plate& row, const Tensor& y) {
    const Scope mask{Mask(y >= 0)};
    observe("y", Poisson(rates()), y, {row, kind});
  };
  const Observe bounded = [&](const Plate& row, const Tensor& y) {
    observe("y", Binomial(2 - y, sigmoid(rates())), y, {row, kind});
  };
  CHECK(error_with(shares, {0.5, 0.5}, {0.25, 0.75}).empty());
  check_contains(error_with(shares, {0.5, 0.5}, {0.25, 0.5}), "vectors that do not sum to 1");
  CHECK(error_with(counts, {0, 1}, {1, 0}).empty());
  check_contains(error_with(counts, {0, 1}, {1, 1}), "must sum to total_count");
  CHECK(error_with(masked, {0, 1}, {-0.5, 3}).empty());
  check_contains(error_with(masked, {0, 1}, {0.5, 3}), "not whole numbers");
  CHECK(error_with(bounded, {0, 1}, {1, 1}).empty());
  check_contains(error_with(bounded, {0, 1}, {1, 2}), "above their upper bounds");
}

TEST_CASE("parameters from a minibatch are checked wherever the mask of their site counts") {
  const Plate kind("kind", 2);
  // The bounds cross below -2, and the mask leaves out what is below -4.
  const auto within_bounds = [](const Tensor& y) {
    return Truncated(Normal(sum(rates()), 1), {y - 1, 2 * y + 1});
  };
  const Observe by_element = [&](const Plate& row, const Tensor& y) {
    const Scope mask{Mask(y > -4)};
    observe("y", within_bounds(y), y, {row, kind});
  };
  const Observe transposed = [&](const Plate& row, const Tensor& y) {
    const Scope mask{Mask(transpose(y) > -4)};
    observe("y", within_bounds(transpose(y)), transpose(y), {kind, row});
  };
  const Observe beside_unmasked = [&](const Plate& row, const Tensor& y) {
    const Distribution early = within_bounds(y);
    observe("x", Normal(0, 1), y, {row, kind});
    const Scope mask{Mask(y > -4)};
    observe("y", early, y, {row, kind});
  };
  for (const Observe& observed : {by_element, transposed, beside_unmasked}) {
    CHECK(error_with(observed, {0, 1}, {-5, 1}).empty());
    check_contains(error_with(observed, {0, 1}, {-5, -3}), "low must be below high");
  }

  const Observe masked_elsewhere = [&](const Plate& row, const Tensor& y) {
    observe("y", within_bounds(y), y, {row, kind});
    const Scope mask{Mask(y > -4)};
    observe("x", Normal(0, 1), y, {row, kind});
  };
  check_contains(error_with(masked_elsewhere, {0, 1}, {-5, 1}), "low must be below high");

  const Observe masked_by_param = [&](const Plate& row, const Tensor& y) {
    const Scope mask{Mask(y > -4 * param("limit", ones({})))};
    observe("y", within_bounds(y), y, {row, kind});
  };
  CHECK(error_with(masked_by_param, {0, 1}, {2, 1}).empty());
  check_contains(error_with(masked_by_param, {0, 1}, {-3, 1}), "low must be below high");

  // Both sites read the bounds themselves.
  const Observe sharing_bounds = [&](const Plate& row, const Tensor& y) {
    const Tensor low = y - 1;
    const Tensor high = 2 * y + 1;
    observe("x", Normal(high - low, 1), y, {row, kind});
    const Scope mask{Mask(y > -4)};
    observe("y", Truncated(Normal(sum(rates()), 1), {low, high}), y, {row, kind});
  };
  CHECK(error_with(sharing_bounds, {0, 1}, {-5, 1}).empty());
  check_contains(error_with(sharing_bounds, {0, 1}, {-5, -3}), "low must be below high");

  const Observe masked_classes = [&](const Plate& row, const Tensor& y) {
    const Scope mask{Mask(y >= 0)};
    observe("y", Categorical(Logits{param("w", zeros({20}))}), y, {row, kind});
  };
  CHECK(error_with(masked_classes, {0, 1}, {-1, 19}).empty());

  // A row's vector is read by each of its values, and counts unless all of them are masked.
  const Observe by_vector = [&](const Plate& row, const Tensor& y) {
    factor("rates", -sum(rates()));
    const Scope mask{Mask(y > 0)};
    const Tensor weights = reshape(where(y > 1, 0, y), {row.axis(), 1, 2});
    observe("y", Categorical(weights), where(y > 0, 1, 0), {row, kind});
  };
  CHECK(error_with(by_vector, {1, 1}, {0, 0}).empty());
  check_contains(error_with(by_vector, {1, 1}, {0, 2}), "must not all be 0");
}

TEST_CASE("a model that cannot take a short minibatch goes on with full ones") {
  const auto model = [] {
    const Plate row("row", 4, {.batch = 2});
    const Tensor z = sample("z", Normal(0, 1), {row});
    observe("y", Normal(z * ones({2}), 1), row.take(tensor({1, 2, 3, 4})), {row});
  };
  SVI svi(model, MAP{}, Adam{}, in_float64());
  svi.set_parameter("z.loc", 0.0);
  check_contains(error_of([&] { svi.step({"row", Rows{0}}); }), "its plate's axis()");
  check_close(svi.step({"row", Rows{2, 3}}), 25 + 8 * log_root_two_pi, 1e-12);
  check_close(svi.posterior().mean("z"), {0, 0, 0.01, 0.01}, 1e-8);
}

}  // namespace
}  // namespace ppl::test
