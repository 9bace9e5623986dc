// What the library's own code needs of transforms beyond ppl/constraints.hpp.
#pragma once

#include "ppl/constraints.hpp"

namespace ppl {

Transform onto_interval(const Tensor& low, const Tensor& high);

/// The log Jacobian for each event of `x`'s last `rank` axes, which include the map's own.
Tensor log_jacobian_over(const Transform::Bijection& map, const Tensor& x, int rank);

}  // namespace ppl
