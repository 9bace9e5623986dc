// How a scan's carries get their next values.
#pragma once

#include <set>

#include "graph/node.hpp"

namespace ppl {

/// Assignments to the carries, given which of the scan's results are `used`. A carry that is only a
/// running total is added to, so that the gradient of a lookup costs its rows and not its table.
Tensors carry_updates(const Body& body, const std::set<int>& used);

}  // namespace ppl
