// Hashes by which a checkpoint knows its data again, wherever their files have moved.
#pragma once

#include "lang/variables/inputs.hpp"
#include "workflow/identity.hpp"

namespace ppl::spec {

Identity::Entries::value_type fingerprint(const Variable& variable, const Inputs& inputs,
                                          Ranks* ranks = nullptr);
/// The fingerprints of the values of each variable, and of the labels of each plate.
Identity::Entries fingerprints(const Inputs& inputs, Ranks* ranks = nullptr);

}  // namespace ppl::spec
