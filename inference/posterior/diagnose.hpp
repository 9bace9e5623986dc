// How far a small model's guide is from its posterior, by importance sampling and linear response.
#pragma once

#include "ppl/automatic.hpp"

namespace ppl {

class FitEngine;

Diagnostics diagnose(FitEngine& fit);

}  // namespace ppl
