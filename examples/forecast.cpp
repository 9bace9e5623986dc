// Trains a small WaveNet through its own rollout, and forecasts a noisy periodic series.
#include <cstdio>
#include <numbers>
#include <ppl/ppl.hpp>

#include "deep/wavenet.hpp"

using namespace ppl;

namespace {

constexpr std::int64_t length = 32;
constexpr std::int64_t horizon = 8;

/// [count, length + horizon]: stretches of two sines and noise, from random times.
Tensor stretches(std::int64_t count, std::uint64_t seed) {
  const Tensor t = 1000 * random_uniform(Noise::over({count, 1}, seed)) + arange(length + horizon);
  const Tensor turns = 2 * std::numbers::pi * t;
  const Tensor noise = random_normal(Noise::over(t.shape(), seed).fork("noise"));
  return eval(sin(turns / 20) + 0.5 * sin(turns / 7) + 0.1 * noise);
}

Tensor past(const Tensor& series) { return slice(series, 1, 0, length); }
Tensor future(const Tensor& series) {
  return transpose(slice(series, 1, length, length + horizon));
}

}  // namespace

int main() {
  const deep::WaveNet net{.layers = 4, .channels = 8};
  const Tensor training = stretches(512, 1);
  const auto loss = [&] {
    const Tensor batch = Plate("stretch", training.size(0), {.batch = 16}).take(training);
    return net.loss(past(batch), future(batch));
  };
  Trainer trainer(loss, {.learning_rate = 0.01}, {.clip = {.norm = 1}});
  trainer.run(400);

  const Tensor unseen = stretches(200, 2);
  const Tensor forecast =
      trainer.evaluate([&] { return Tensors{net.roll_out(past(unseen), horizon)}; })[0];
  const Tensor last = transpose(slice(unseen, 1, length - 1, length));
  const double ours = item(mean(square(forecast - future(unseen))));
  const double repeated = item(mean(square(last - future(unseen))));
  std::printf("mean squared error over %d steps: %.3f, against %.3f for repeating the last value\n",
              static_cast<int>(horizon), ours, repeated);
  return ours < repeated / 4 ? 0 : 1;
}
