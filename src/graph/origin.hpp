// Where a node came from: the user's line, and its label.
#pragma once

#include <source_location>
#include <string>

#include "ppl/label.hpp"
#include "ppl/tensor.hpp"

namespace ppl {

/// For a new node. Its line is `line` if that is the user's, else that of the active `Label`, else
/// the latest among its inputs.
Attribution attribute(std::source_location line, const Tensors& inputs);
Attribution attribution_of(const Node& node);

/// `line`, or that of the active `Label` if it lies inside the library.
std::source_location users_line(std::source_location line);
/// "file:line", or nothing.
std::string to_string(std::source_location origin);

}  // namespace ppl
