// Takes out of scans what nothing reads: outputs, carries, and the inputs that only those needed.
#pragma once

#include "ppl/tensor.hpp"

namespace ppl {

Tensors prune_scans(const Tensors& roots);

}  // namespace ppl
