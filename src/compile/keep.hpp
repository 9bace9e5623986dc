// Which large values to keep after all. Computing each one again wherever it is needed takes the
// least memory, but in a deep network with many passes the work would grow with the square of the
// depth.
#pragma once

#include "compile/nest.hpp"

namespace ppl {

/// Those that save the most work for their size, until the work is within the target's limit, and
/// then as many more as fit in its spare bytes.
Tensors worth_keeping(const Nesting& nesting, const Target& target);

}  // namespace ppl
