// Forecasts of an outcome that depends on its own past. Where new rows lack the outcome, each step
// is drawn given the draws before it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "lang/arrays/evaluator.hpp"

namespace ppl::spec {

/// The observations whose missing values later steps need or that need those, and the definitions
/// between them.
std::vector<const Statement*> statements_to_forecast(Context& context);

/// Each of those outcomes, with draws in its gaps. A gap stays from where a covariate is missing.
std::map<std::string, Array> forecast(Evaluator& evaluator);

}  // namespace ppl::spec
