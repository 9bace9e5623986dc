// The pieces of a density's deviance form (Loader 2000). Written with lgamma, a density at large
// counts or concentrations is a small difference of large terms; written with these, none is large.
#pragma once

#include "ppl/tensor.hpp"

namespace ppl {

/// lgamma(x) less Stirling's approximation, (x - 1/2) log x - x + log sqrt(2 pi), for positive x.
Tensor stirling_error(const Operand& x);
/// Its derivative.
Tensor stirling_slope(const Operand& x);
/// u - log(1 + u). The caller gives that logarithm too, since 1 + u may be too small to hold.
Tensor deviance(const Operand& u, const Operand& log_one_plus_u);

}  // namespace ppl
