// The data's histogram against those of draws from the fit.
#pragma once

#include <string>

#include "ppl/svi.hpp"
#include "spec/context.hpp"

namespace ppl::spec::report {

/// One for each observed variable. Empty if none has enough values.
std::string predictive_checks(const Context& context, SVI& svi);

}  // namespace ppl::spec::report
