// draws.inl and iterative.inl for host code.
#pragma once

#include <cmath>

namespace ppl::draws {

using std::cos, std::exp, std::expm1, std::fabs, std::floor, std::log, std::log1p, std::sqrt;

/// `std::lgamma` writes a global, which threads would race on.
inline double lgamma(double x) {
  int sign = 0;
  return ::lgamma_r(x, &sign);
}

#define PPL_OUTLINE inline
#include "graph/draws.inl"
#include "graph/iterative.inl"
#undef PPL_OUTLINE

}  // namespace ppl::draws
