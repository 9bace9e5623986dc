// Probabilities of classes, which lie along a last axis.
#pragma once

#include <string_view>

#include "ppl/distributions.hpp"

namespace ppl {

/// Checked and normalised, as logarithms. The names are for errors.
Tensor class_log_probs(std::string_view family, std::string_view name, const Tensor& weights);
Tensor class_log_probs(std::string_view family, std::string_view name, const Logits& weights);

/// True at one class of the last axis, for each place of `noise`.
Tensor draw_one_hot(const Tensor& log_probs, const Noise& noise);

}  // namespace ppl
