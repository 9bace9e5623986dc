// A learned dictionary in which a system's motion is linear (extended dynamic mode decomposition).
#pragma once

#include <cstdint>
#include <ppl/ppl.hpp>

namespace deep {

struct Koopman {
  /// For states of [rows, 2]: the learned functions, then the state itself, then a constant.
  ppl::Tensor lift(const ppl::Tensor& states) const {
    using namespace ppl;
    Tensor h = tanh(nn::Linear{"layer0", 2, width}(states));
    h = tanh(nn::Linear{"layer1", width, width}(h));
    h = tanh(nn::Linear{"layer2", width, width}(h));
    h = nn::Linear{"layer3", width, functions}(h);
    return concatenate({h, states, full({states.shape()[0], 1}, 0.1, h.dtype())}, 1);
  }

  /// The ridge regression of `after` on `before`.
  ppl::Tensor fit_operator(const ppl::Tensor& before, const ppl::Tensor& after) const {
    using namespace ppl;
    const std::int64_t rows = before.size(0);
    const Tensor gram = matmul(transpose(before), before) / rows;
    return matmul(pinv(gram + ridge * eye(before.size(1), gram.dtype())),
                  matmul(transpose(before), after) / rows);
  }

  /// `y` has the state that follows each of `x`.
  ppl::Tensor loss(const ppl::Tensor& x, const ppl::Tensor& y) const {
    using namespace ppl;
    const Tensor before = lift(x);
    const Tensor after = lift(y);
    const Tensor k = stop_gradient(fit_operator(before, after));
    return sum(square(after - matmul(before, k))) + ridge * sum(square(k));
  }

  std::int64_t width = 170;
  std::int64_t functions = 22;
  double ridge = 0.01;
};

}  // namespace deep
