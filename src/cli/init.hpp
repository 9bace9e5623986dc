// `ppl init`: an example spec, written out and pointed at the user's files.
#pragma once

#include <string>

#include "cli/arguments.hpp"

namespace ppl::cli {

/// With a line for each.
std::string list_examples();

/// Warns of what the files lack, and returns what to do next.
std::string write_example(const Request& request);

}  // namespace ppl::cli
