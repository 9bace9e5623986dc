// Makes each row of a series one step later than the row before it, as `prev` takes it to be.
#pragma once

#include <set>

#include "lang/variables/inputs.hpp"

namespace ppl::spec {

/// Orders and checks each plate that a series runs along, and adds the rows that its "step"
/// implies. `counted` are the plates whose labels are only the numbers of their rows. In a
/// prediction, new rows go on from the last that was `fitted`.
void settle_time_steps(const Spec& spec, Inputs& inputs, const std::set<PlateId>& counted,
                       const Inputs* fitted = nullptr);

}  // namespace ppl::spec
