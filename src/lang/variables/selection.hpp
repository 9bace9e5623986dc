// Picking, ordering and dropping the rows of data.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "data/for_each_row.hpp"
#include "lang/variables/inputs.hpp"

namespace ppl::spec {

/// For each new row, the old row that it takes, or `no_row`. An empty selection leaves the rows as
/// they are.
using Selection = std::vector<std::int64_t>;
inline constexpr std::int64_t no_row = -1;

/// The selection for each plate.
using Selections = std::function<const Selection&(PlateId)>;

/// Rearranges a variable along each of its plates. A row whose selection is `no_row` becomes
/// missing.
void select(Variable& variable, const Selections& selections);
/// Changes each code to its entry in `table`.
void recode(Variable& variable, const std::vector<std::int32_t>& table);

/// Appends rows to a plate. Every variable along the plate is missing in those rows.
void extend_plate(Inputs& inputs, PlateId plate, const Names& labels);
/// Gives a plate these labels, among which must be all of its own. What indexes it follows, and
/// every variable is missing in the rows that are new.
void rearrange_plate(Inputs& inputs, PlateId plate, const Names& labels);
/// Removes rows of a plate, and the rows of other plates that index them. The warning gives
/// `reason`.
void drop_rows(Inputs& inputs, PlateId plate, const std::vector<bool>& dropped,
               const std::string& reason);

/// The code of each element; `no_row` where it is missing.
std::vector<std::int64_t> codes_of(const Variable& variable);
Names all_of(const Labels& labels);

}  // namespace ppl::spec
