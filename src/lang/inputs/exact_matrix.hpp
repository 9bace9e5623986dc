// Matrices are held in float32. One whose columns vary only in further digits is read again, as an
// array in float64.
#pragma once

#include <optional>

#include "lang/toml/spec.hpp"
#include "ppl/files.hpp"

namespace ppl::spec {

/// The values of `matrix`, which was read from `data`, if float32 has blurred them. Throws if it
/// has, and they cannot be read in any other way.
std::optional<Numbers> exact_if_blurred(const LabelledMatrix& matrix, const DataEntry& data);

}  // namespace ppl::spec
