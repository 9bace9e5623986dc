// Learns a dictionary in which a Duffing oscillator moves linearly, and predicts with it.
#include "deep/koopman.hpp"

#include <cstdio>
#include <ppl/ppl.hpp>

using namespace ppl;

namespace {

constexpr int ahead = 4;

/// [time, rows, 2]: position and velocity every quarter of a time unit, from random starts.
Tensor trajectories(std::int64_t rows, std::int64_t times, std::uint64_t seed) {
  const auto duffing = [](const Tensor&, const Tensor& state) {
    const Tensor x = slice(state, 1, 0, 1);
    const Tensor v = slice(state, 1, 1, 2);
    return concatenate({v, x - x * x * x - 0.5 * v}, 1);
  };
  const Tensor starts = 4 * random_uniform(Noise::over({rows, 2}, seed)) - 2;
  return eval(odeint(duffing, starts, 0.25 * arange(times), {.substeps = 10}));
}

}  // namespace

int main() {
  const Tensor training = trajectories(250, ahead + 1, 1);
  const Tensor x = eval(reshape(slice(training, 0, 0, ahead), {250 * ahead, 2}));
  const Tensor y = eval(reshape(slice(training, 0, 1, ahead + 1), {250 * ahead, 2}));
  const deep::Koopman koopman{.width = 32, .functions = 10, .ridge = 1e-4};
  Trainer trainer([&] { return koopman.loss(x, y); }, {.learning_rate = 0.003});
  const Tensor unseen = trajectories(500, ahead + 1, 2);

  // The state is the two columns of the dictionary that follow the learned ones.
  const auto errors = [&] {
    const Tensor k = koopman.fit_operator(koopman.lift(x), koopman.lift(y));
    const Tensor line = matmul(pinv(x), y);
    Tensor lifted = koopman.lift(take(unseen, 0));
    Tensor linear = take(unseen, 0);
    for (int step = 0; step < ahead; ++step) {
      lifted = matmul(lifted, k);
      linear = matmul(linear, line);
    }
    const auto error = [&](const Tensor& state) {
      return sqrt(mean(square(state - take(unseen, ahead))));
    };
    return Tensors{error(slice(lifted, 1, koopman.functions, koopman.functions + 2)),
                   error(linear)};
  };
  const double untrained = item(trainer.evaluate(errors)[0]);
  trainer.run(1000);
  const Tensors after = trainer.evaluate(errors);
  std::printf(
      "error %d steps ahead: %.3f, against %.3f before training and %.3f for a linear fit\n", ahead,
      item(after[0]), untrained, item(after[1]));
  return item(after[0]) < untrained && item(after[0]) < item(after[1]) / 2 ? 0 : 1;
}
