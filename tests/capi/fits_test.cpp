#include <cmath>
#include <numbers>
#include <thread>

#include "support.hpp"

namespace {

using doctest::Approx;

Owned<ppl_fit> stochastic(const std::vector<double>& y) {
  const auto spec = normal_mean(y);
  ppl_spec_set(spec.get(), "fit={ steps = 3000, learning_rate = 0.05 }", nullptr);
  return fit_of(spec);
}

TEST_CASE("a fit finds the closed form, and outlives its spec") {
  const std::vector<double> y{1, 2, 3};
  const auto fit = fit_of(normal_mean(y));
  REQUIRE(ppl_fit_run(fit.get(), 0, nullptr, nullptr) == PPL_OK);
  CHECK(first_of(fit, "m") == Approx(1.5).epsilon(1e-3));
  CHECK(first_of(fit, "m", PPL_SD) == Approx(0.5).epsilon(1e-2));
  CHECK(first_of(fit, "m > 1.5") == Approx(0.5).epsilon(0.05));

  ppl_outcome outcome{sizeof(ppl_outcome)};
  REQUIRE(ppl_fit_outcome(fit.get(), nullptr, &outcome, nullptr) == PPL_OK);
  CHECK(outcome.state == PPL_FIT_CONVERGED);
  // The evidence: y is normal with covariance I + 11', whose determinant is 4.
  CHECK(outcome.elbo ==
        Approx(-1.5 * std::log(2 * std::numbers::pi) - std::log(2) - 2.5).epsilon(0.01));
}

TEST_CASE("a fit that its own callback frees lasts until the call ends") {
  const std::vector<double> y{1, 2, 3};
  const auto free_at_40 = [](void* fit, const ppl_progress* progress) -> std::int32_t {
    if (progress->step == 40) ppl_fit_free(static_cast<ppl_fit*>(fit));
    return 0;
  };
  ppl_fit* fit = stochastic(y).release();
  const ppl_monitor monitor{sizeof(ppl_monitor), fit, free_at_40};
  CHECK(ppl_fit_run(fit, 0, &monitor, nullptr) == PPL_OK);
}

TEST_CASE("a cancelled run, and single steps, end with the bits of a whole run") {
  const std::vector<double> y{1, 2, 3};
  const auto whole = stochastic(y);
  ppl_fit_run(whole.get(), 0, nullptr, nullptr);

  const auto cut = stochastic(y);
  const auto stop_at_40 = [](void* fit, const ppl_progress* progress) -> std::int32_t {
    CHECK(progress->steps == 3000);
    CHECK(ppl_fit_step(static_cast<ppl_fit*>(fit), nullptr, nullptr, nullptr) == PPL_BAD_ARGUMENT);
    return progress->step == 40 ? 1 : 0;
  };
  const ppl_monitor monitor{sizeof(ppl_monitor), cut.get(), stop_at_40};
  CHECK(ppl_fit_run(cut.get(), 0, &monitor, nullptr) == PPL_CANCELLED);
  ppl_outcome outcome{sizeof(ppl_outcome)};
  ppl_fit_outcome(cut.get(), nullptr, &outcome, nullptr);
  CHECK(outcome.state == PPL_FIT_INTERRUPTED);
  CHECK(outcome.steps == 40);
  CHECK(first_of(cut, "m") != first_of(whole, "m"));

  for (int i = 0; i < 10; ++i) CHECK(ppl_fit_step(cut.get(), nullptr, nullptr, nullptr) == PPL_OK);
  CHECK(ppl_fit_run(cut.get(), 0, nullptr, nullptr) == PPL_OK);
  CHECK(first_of(cut, "m") == first_of(whole, "m"));
}

TEST_CASE("fits on two threads give what they give alone") {
  const auto mean_for = [](const std::vector<double>& y) {
    const auto fit = stochastic(y);
    ppl_fit_run(fit.get(), 0, nullptr, nullptr);
    return first_of(fit, "m");
  };
  const auto repeat = [&](const std::vector<double>& y, double alone) {
    for (int i = 0; i < 20; ++i) CHECK(mean_for(y) == alone);
  };
  const std::vector<double> five(5, 1.0);
  const std::vector<double> seven(7, -4.0);
  const double of_seven = mean_for(seven);
  const std::jthread other(repeat, five, mean_for(five));
  repeat(seven, of_seven);
}

TEST_CASE("the log density has its constants and its Jacobian") {
  const auto spec =
      made(ppl_spec_free, ppl_spec_from_code, "rate ~ Exponential(2)\n3 ~ Poisson(rate)");
  const auto density = made(ppl_density_free, ppl_density_create, spec.get(), nullptr);
  REQUIRE(ppl_density_length(density.get()) == 1);
  const double u = 0.3;
  double value = 0;
  double gradient = 0;
  REQUIRE(ppl_density_evaluate(density.get(), &u, 1, &value, &gradient, nullptr) == PPL_OK);
  CHECK(value == Approx(std::log(2.0 / 6) - 3 * std::exp(u) + 4 * u).epsilon(1e-12));
  CHECK(gradient == Approx(4 - 3 * std::exp(u)).epsilon(1e-12));
  const auto rate = made(ppl_values_free, ppl_density_constrain, density.get(), &u, 1, "rate");
  CHECK(*ppl_values_numbers(rate.get()) == Approx(std::exp(u)).epsilon(1e-12));
}

}  // namespace
