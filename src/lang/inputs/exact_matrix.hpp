// Matrices are held in float32. One whose columns vary only in further digits is read again, as an
// array in float64.
#pragma once

#include <cstdint>
#include <optional>

#include "lang/toml/spec.hpp"
#include "ppl/files.hpp"

namespace ppl::spec {

/// What must survive: the variation within each column; also the differences between large values;
/// or, for new rows of a matrix that was fitted in float64, everything.
enum class Digits : std::uint8_t { OfVariation, OfDifferences, All };

/// The values of `matrix`, which was read from `data`, if float32 has lost digits that are
/// `needed`. Throws if it has, and they cannot be read in any other way.
std::optional<Numbers> exact_values(const LabelledMatrix& matrix, const DataEntry& data,
                                    Digits needed);

}  // namespace ppl::spec
