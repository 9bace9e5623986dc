// What `ppl fit` prints when it is done.
#pragma once

#include <string>

#include "spec/jobs/fit.hpp"

namespace ppl::cli {

std::string describe(const spec::FitRecord& record, const std::string& folder);

}  // namespace ppl::cli
