// The incomplete gamma and beta functions as graph ops; iterative.inl defines them. All are
// Float64.
#pragma once

#include "ppl/tensor.hpp"

namespace ppl {

/// The logit of the CDF of Gamma(shape, 1).
Tensor gamma_log_odds(const Tensor& shape, const Tensor& log_x);
/// d(log x) / d(shape) at a fixed value of that CDF.
Tensor gamma_slope(const Tensor& shape, const Tensor& log_x);
/// The logit of the CDF of Beta(a, b).
Tensor beta_log_odds(const Tensor& a, const Tensor& b, const Tensor& logit_x);

/// Of `y`, which is one of the three, by one of its operands.
Tensor incomplete_derivative(const Tensor& y, int operand);

}  // namespace ppl
