// Finds the fastest plan that fits in a budget, by trying targets from the roomiest to the
// tightest.
#pragma once

#include <cstdint>
#include <functional>

#include "compile/target.hpp"
#include "ppl/memory.hpp"

namespace ppl {

/// `plan` compiles everything for a target. Its last call is with the one that fits; if none does,
/// this throws `BudgetError`.
void plan_within(std::int64_t budget, const Target& usual,
                 const std::function<MemoryReport(const Target&)>& plan);

}  // namespace ppl
