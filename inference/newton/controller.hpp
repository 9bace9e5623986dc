// The automatic fit of a large model: rounds of block Newton steps, at a rate that falls as their
// noise comes to outweigh their gain.
#pragma once

#include <memory>

#include "inference/engine/controller.hpp"

namespace ppl {

class FitEngine;

/// Thrown by a step, before it changes anything, if gradient steps must do the fit instead.
struct NeedsGradientSteps : std::exception {};

inline constexpr std::string_view block_newton_version = "newton/2";

/// Null if the fit needs gradient steps.
std::unique_ptr<Controller> block_newton(FitEngine& fit);

}  // namespace ppl
