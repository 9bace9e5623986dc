// Small helpers on the last one or two axes.
#pragma once

#include <cstdint>

#include "ppl/linalg.hpp"
#include "ppl/ops.hpp"

namespace ppl {

/// The row and the column of each element of a square matrix.
inline Tensor row_numbers(std::int64_t size) { return expand_dims(arange(size), 1); }
inline Tensor column_numbers(std::int64_t size) { return expand_dims(arange(size), 0); }
inline Tensor on_diagonal(std::int64_t size) {
  return equal(row_numbers(size), column_numbers(size));
}

inline Tensor all_but_first(const Tensor& x) { return slice(x, -1, 1, x.size(-1)); }
inline Tensor all_but_last(const Tensor& x) { return slice(x, -1, 0, x.size(-1) - 1); }
/// Each element less the one before it.
inline Tensor gaps(const Tensor& x) { return all_but_first(x) - all_but_last(x); }

}  // namespace ppl
