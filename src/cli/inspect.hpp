// What `ppl inspect` prints.
#pragma once

#include <string>

#include "io/matrix.hpp"

namespace ppl::cli {

std::string describe(const io::Matrix& matrix);
/// Keys are added over time, and never renamed.
std::string describe_in_json(const io::Matrix& matrix);

}  // namespace ppl::cli
