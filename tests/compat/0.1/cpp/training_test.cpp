// The trainer and its optimisers.
#include <algorithm>
#include <optional>
#include <utility>
#include <variant>

#include "ppl/optimizers.hpp"
#include "ppl/trainer.hpp"
#include "support.hpp"

namespace compat {
namespace {

/// From w = 1, where the loss is 2 and its slope -2.
Tensor parabola() { return 0.5 * square(param("w", 1.0) - 3); }

/// Its gradient is (3, 4) everywhere.
Tensor incline() { return 3 * param("a.first", 0.0) + 4 * param("a.second", 0.0); }

double w_after(std::int64_t steps, const Optimizer& optimizer) {
  Trainer trainer(parabola, optimizer, {.precision = DType::Float64});
  trainer.run(steps);
  return item(trainer.parameter("w"));
}

/// As Loshchilov and Hutter (2019) define it, on `parabola`.
double adam_by_hand(int steps, const AdamW& adam) {
  double w = 1, m = 0, v = 0;
  for (int t = 1; t <= steps; ++t) {
    m = adam.beta1 * m + (1 - adam.beta1) * (w - 3);
    v = adam.beta2 * v + (1 - adam.beta2) * (w - 3) * (w - 3);
    const double spread = std::sqrt(v / (1 - std::pow(adam.beta2, t))) + adam.epsilon;
    w -= adam.learning_rate * (m / (1 - std::pow(adam.beta1, t)) / spread + adam.weight_decay * w);
  }
  return w;
}

TEST_CASE("the defaults of a fit and its optimisers") {
  const FitOptions options;
  CHECK(options.seed == 0);
  CHECK(options.threads == 0);
  CHECK(options.precision == DType::Float32);
  CHECK(options.device == "auto");
  CHECK(options.memory == 0);
  CHECK(!options.clip.value);
  CHECK(!options.clip.norm);
  CHECK(!options.profile);
  CHECK(!options.ranks);

  const Adam adam;
  const AdamW decayed;
  const SGD sgd;
  const LBFGS lbfgs;
  CHECK(Doubles{adam.learning_rate, adam.beta1, adam.beta2, adam.epsilon} ==
        Doubles{0.01, 0.9, 0.999, 1e-8});
  CHECK(Doubles{decayed.learning_rate, decayed.beta1, decayed.beta2, decayed.epsilon,
                decayed.weight_decay} == Doubles{0.01, 0.9, 0.999, 1e-8, 0.01});
  CHECK(Doubles{sgd.learning_rate, sgd.momentum, sgd.weight_decay} == Doubles{0.01, 0, 0});
  CHECK(!sgd.nesterov);
  CHECK(lbfgs.history == 10);
  CHECK(lbfgs.tolerance == 1e-8);
  CHECK(lbfgs.trials == 25);
}

TEST_CASE("methods") {
  const AdamW decayed{
      .learning_rate = 0.5, .beta1 = 0.6, .beta2 = 0.7, .epsilon = 0.1, .weight_decay = 0.2};
  CHECK(w_after(3, decayed) == close_to(adam_by_hand(3, decayed)));
  CHECK(w_after(3, Adam{.learning_rate = 0.5, .beta1 = 0.6, .beta2 = 0.7, .epsilon = 0.1}) ==
        close_to(adam_by_hand(3, {0.5, 0.6, 0.7, 0.1, 0})));
  CHECK(w_after(2, SGD{.learning_rate = 0.5}) == close_to(2.5));
  CHECK(w_after(2, SGD{.learning_rate = 0.5, .momentum = 0.5}) == close_to(3));
  CHECK(
      w_after(1, SGD{.learning_rate = 0.5, .momentum = 0.5, .nesterov = true, .weight_decay = 1}) ==
      close_to(1.75));
  CHECK(w_after(5, LBFGS{.history = 3, .tolerance = 1e-9, .trials = 10}) == close_to(3));
}

TEST_CASE("schedules") {
  CHECK(cosine_decay(6)(2) == close_to(0.75));
  CHECK(cosine_decay(6, 0.2)(9) == close_to(0.2));
  CHECK(exponential_decay(0.5)(3) == close_to(0.125));
  CHECK(exponential_decay(0.25, 2)(1) == close_to(0.5));
  CHECK(step_decay(0.5, 2)(5) == close_to(0.25));
  CHECK(warm_up(4)(0) == close_to(0.25));
  CHECK(warm_up(4)(9) == close_to(1));
  CHECK(warm_up(4, exponential_decay(0.5))(6) == close_to(0.25));
  const Schedule rising = [](std::int64_t step) { return static_cast<double>(step); };
  CHECK(w_after(2, Optimizer(SGD{.learning_rate = 0.5}, rising)) == close_to(2));
}

TEST_CASE("rules") {
  const Optimizer::Method descent = SGD{.learning_rate = 1};
  const Optimizer optimizer =
      Optimizer(Frozen{}).with("a.*", descent, warm_up(4)).with("a.second", Frozen{});
  const auto found = std::ranges::find(optimizer.rules(), "a.*", &Optimizer::Rule::pattern);
  REQUIRE(found != optimizer.rules().end());
  const Optimizer::Rule rule{
      .pattern = found->pattern, .method = found->method, .schedule = found->schedule};
  CHECK(std::holds_alternative<SGD>(rule.method));
  CHECK(rule.schedule(0) == close_to(0.25));

  Trainer trainer([] { return incline() + param("b", 0.0); }, optimizer);
  trainer.set_learning_rate(2, "a.*");
  trainer.step();
  expect(trainer.parameter("a.first"), {-1.5});
  expect(trainer.parameter("a.second"), {0});
  expect(trainer.parameter("b"), {0});
}

TEST_CASE("clipping") {
  const auto moved = [](const Clipping& clip) {
    Trainer trainer(incline, SGD{.learning_rate = 1}, {.clip = clip});
    trainer.step();
    return -stack({trainer.parameter("a.first"), trainer.parameter("a.second")});
  };
  expect(moved({.value = 3.5}), {3, 3.5});
  expect(moved({.norm = 1}), {0.6, 0.8});
  expect(moved({.value = 3, .norm = std::sqrt(2.0)}), {1, 1});
}

TEST_CASE("steps") {
  const Trainer::Loss loss = parabola;
  const FitOptions options{.seed = 1,
                           .threads = 1,
                           .precision = DType::Float64,
                           .device = "cpu",
                           .memory = 1 << 20,
                           .clip = {},
                           .elbo = {},
                           .start = {},
                           .profile = false,
                           .ranks = {}};
  Trainer trainer(loss, SGD{.learning_rate = 0.5}, options);
  CHECK(trainer.device() == "cpu");
  CHECK(!trainer.listing().empty());
  CHECK(trainer.allocated_bytes() == 0);
  const LossAndGradients first = trainer.gradients();
  CHECK(first.loss == close_to(2));
  expect(LossAndGradients{.loss = 0, .gradients = first.gradients}.gradients.at("w"), {-2});
  CHECK(trainer.allocated_bytes() == trainer.memory().planned_bytes());

  CHECK(trainer.step() == close_to(2));
  CHECK(trainer.run(2) == close_to(0.125));
  const std::optional<double> loss_if_read = trainer.start_step();
  CHECK(loss_if_read.value_or(1 / 32.0) == close_to(1 / 32.0));
  CHECK(trainer.steps() == 4);
  CHECK(trainer.parameter("w").dtype() == DType::Float64);
  expect(trainer.evaluate([] { return Tensors{8 * param("w", 1.0)}; }).at(0), {23});

  trainer.set_parameter("w", 7.0);
  trainer.set_learning_rate(0.25);
  Trainer moved = std::move(trainer);
  moved.step();
  expect(moved.parameter("w"), {6});

  moved = Trainer(loss);
  moved.step();
  expect(moved.parameter("w"), {1.01});
  moved = Trainer(loss, {.learning_rate = 0.5}, options);
  moved.step();
  expect(moved.parameter("w"), {1.5});
}

TEST_CASE("minibatches that the caller picks") {
  const auto loss = [] {
    const Plate row("row", 6, {.batch = 2});
    CHECK(row.subsampled());
    return row.scale() * sum(param("w", 0.0, {row}) * row.take(tensor({1, 2, 3, 4, 5, 6})));
  };
  Trainer trainer(loss, SGD{.learning_rate = 1});
  CHECK(trainer.steps_per_epoch() == 3);
  const std::vector<std::int64_t> rows = {4, 1};
  const Batch batch{.plate = "row", .rows = rows};
  expect(trainer.gradients(batch).gradients.at("w"), {15, 6});
  trainer.step(batch);
  expect(trainer.parameter("w"), {0, -6, 0, 0, -15, 0});
}

TEST_CASE("inputs and states") {
  const Axis some = up_to(4);
  Trainer trainer([&] {
    const Tensor x = input("x", {some});
    const Tensor n = input("n", {}, DType::Int64, std::source_location::current());
    CHECK(x.dtype() == DType::Float32);
    set_state("total", state("total", zeros({})) + n);
    return param("w", 1.0) * sum(x);
  });
  trainer.feed({{"x", tensor({1, 2, 3})}, {"n", 5}});
  CHECK(trainer.step() == close_to(6));
  trainer.step();
  expect(trainer.parameter("total"), {10});
}

TEST_CASE("the state moves to another fit") {
  Trainer old_fit(parabola), new_fit(parabola);
  old_fit.step();
  const NamedTensors copy = old_fit.state();
  expect(copy.at("w"), {1.01});
  expect(copy.at("w.m"), {-0.2});
  expect(copy.at("w.v"), {0.004});
  expect(copy.at("w.steps"), {1});
  CHECK(Trainer(parabola, SGD{.momentum = 0.5}).state().contains("w.velocity"));

  Strings parameters;
  for (const StateArray& listed : old_fit.state_arrays()) {
    const StateArray array{.name = listed.name,
                           .is_parameter = listed.is_parameter,
                           .dtype = listed.dtype,
                           .shape = listed.shape};
    if (array.is_parameter) parameters.push_back(array.name);
    Doubles values(element_count(array.shape));
    old_fit.read_state(array, 0, values);
    new_fit.write_state(array, 0, values);
  }
  new_fit.set_steps(old_fit.steps());
  new_fit.run(2);
  CHECK(parameters == Strings{"w"});
  CHECK(new_fit.steps() == 3);
  expect(new_fit.parameter("w"), {adam_by_hand(3, {.weight_decay = 0})});
}

TEST_CASE("a loss that is never finite diverges") {
  const ThreadWarnings quiet([](std::string_view) {});
  Trainer trainer([] { return sqrt(param("w", -1.0)); });
  CHECK_THROWS_AS(trainer.run(100), DivergenceError);
}

}  // namespace
}  // namespace compat
