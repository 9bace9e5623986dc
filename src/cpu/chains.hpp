// Finds the runs of cheap ops in a Map, between which values need not pass through memory.
#pragma once

#include <optional>

#include "cpu/registers.hpp"
#include "cpu/routine.hpp"

namespace ppl::cpu {

/// The real type of the chains that an instruction can be a link of, if any.
std::optional<DType> link_type(const Map& map, int instruction);
/// Whether an instruction is a link of the same chain as the one before it.
bool continues_chain(const Map& map, int instruction);
/// The chain that starts there.
Chain chain_from(const Map& map, const RegisterPlan& plan, int first, const ChainKernels& kernels,
                 const Binder& bind);

/// The same Map, with each product that only a sum reads left to that sum.
Map with_sums_of_products(Map map);
/// The same Map, with loads moved up from where they would break a chain.
Map with_long_chains(Map map);

}  // namespace ppl::cpu
