// A WaveNet that forecasts by being fed its own output.
#pragma once

#include <cstdint>
#include <ppl/ppl.hpp>
#include <string>

namespace deep {

struct WaveNet {
  /// From windows of [batch, time] to the next value of each.
  ppl::Tensor operator()(const ppl::Tensor& windows) const {
    using namespace ppl;
    Tensor h = nn::Linear{"enter", 1, channels}(expand_dims(windows, -1));
    for (int layer = 0; layer < layers; ++layer) {
      const std::string number = std::to_string(layer);
      const Tensor both =
          nn::CausalConv1d{"gate" + number, channels, 2 * channels, 2, 1 << layer}(h);
      const Tensor filter = tanh(slice(both, -1, 0, channels));
      const Tensor gate = sigmoid(slice(both, -1, channels, 2 * channels));
      h = h + nn::Linear{"mix" + number, channels, channels}(filter * gate);
    }
    const std::int64_t time = windows.size(1);
    const Tensor next = nn::Linear{"leave", channels, 1}(slice(h, 1, time - 1, time));
    return reshape(next, {windows.shape().front()});
  }

  /// The next `horizon` values, as [horizon, batch].
  ppl::Tensor roll_out(const ppl::Tensor& history, std::int64_t horizon) const {
    using namespace ppl;
    const auto advance = [&](const Tensors& window, const Tensors&) {
      const Tensor next = (*this)(window[0]);
      const Tensor rest = slice(window[0], 1, 1, history.size(1));
      return ScanResult{{concatenate({rest, expand_dims(next, 1)}, 1)}, {next}};
    };
    return scan(advance, {history}, {}, {.length = horizon}).outputs[0];
  }

  /// The mean squared error of each step, summed.
  ppl::Tensor loss(const ppl::Tensor& history, const ppl::Tensor& future) const {
    return sum(mean(square(roll_out(history, future.size(0)) - future), 1));
  }

  int layers = 8;
  std::int64_t channels = 32;
};

}  // namespace deep
