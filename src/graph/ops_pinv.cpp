// The pseudo-inverse, by one-sided Jacobi rotations (Hestenes): pairs of rows are turned until all
// are orthogonal, and their lengths are then the singular values. It works in float64.
#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "graph/matrices.hpp"
#include "graph/scan.hpp"
#include "graph/shapes.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

/// Convergence is quadratic, and rarely takes more than ten.
constexpr int most_sweeps = 40;
constexpr double epsilon = std::numeric_limits<double>::epsilon();

/// A round robin: [round, row] is the row's partner, or the row itself if it sits that round out.
Tensor tournament(std::int64_t rows) {
  const std::int64_t rounds = rows % 2 == 0 ? rows - 1 : rows;
  std::vector<std::int64_t> partners(rounds * rows);
  for (std::int64_t round = 0; round < rounds; ++round) {
    std::int64_t* of = &partners[round * rows];
    for (std::int64_t row = 0; row < rounds; ++row) of[row] = (2 * round + rounds - row) % rounds;
    if (rounds < rows) of[of[round] = rounds] = round;
  }
  return tensor(partners, {rounds, rows});
}

/// Carries the rows, the rotations so far, and whether any pair was still worth turning.
ScanResult turn_pairs(const Tensors& now, const Tensors& round) {
  const Tensor& w = now[0];
  const Tensor rows = expand_dims(arange(w.size(-2)), 1);
  const Tensor partner = expand_dims(round[0], 1);
  const auto partners = [&](const Tensor& x) { return take(x, round[0], -2); };
  const Tensor own = sum(square(w), -1, keepdims);
  const Tensor other = partners(own);
  const Tensor overlap = sum(w * partners(w), -1, keepdims);
  // A row that has shrunk to rounding errors would be turned for ever.
  const Tensor least = square(epsilon) * max(own, -2, keepdims);
  const Tensor turns =
      logical_and(logical_and(not_equal(rows, partner), minimum(own, other) > least),
                  abs(overlap) > 8 * epsilon * sqrt(own) * sqrt(other));
  const Tensor gap = (other - own) / (2 * overlap);
  const Tensor sign = where(where(equal(gap, 0), rows < partner, gap > 0), 1, -1);
  const Tensor tangent = where(turns, sign / (abs(gap) + sqrt(1 + square(gap))), 0);
  const Tensor cosine = 1 / sqrt(1 + square(tangent));
  const auto turned = [&](const Tensor& x) { return cosine * (x - tangent * partners(x)); };
  return {{turned(w), turned(now[1]), logical_or(now[2], max(turns))}};
}

/// For no more rows than columns. With R a = W and W's rows orthogonal, it is W' D^-1 R, where D
/// has their squared lengths.
Tensor wide_inverse(const Tensor& a, double tolerance) {
  const std::int64_t rows = a.size(-2);
  const Tensor largest = max(abs(a), {-2, -1}, keepdims);
  const Tensor scale = where(largest > 0, largest, 1);
  const Tensor start = broadcast_to(eye(rows, a.dtype()), with_axis(a.shape(), a.rank() - 1, rows));
  const auto sweep = [&](const Tensors& now) {
    const Tensors fresh{now[0], now[1], zeros({}, DType::Bool)};
    return scan_along(rows % 2 == 0 ? rows - 1 : rows, false, turn_pairs, fresh, {tournament(rows)})
        .carry;
  };
  const Tensors last = repeat_while([](const Tensors& now) { return now[2]; }, sweep,
                                    {a / scale, start, ones({}, DType::Bool)}, most_sweeps)
                           .carry;
  const Tensor squares = sum(square(last[0]), -1, keepdims);
  const Tensor vanishes = squares <= square(tolerance) * max(squares, -2, keepdims);
  return matmul(transpose(last[0]), where(vanishes, 0, last[1] / squares)) / scale;
}

/// Golub and Pereyra's, which holds while the rank does not change.
Tensors pinv_gradient(const Tensor& inverse, const Tensor& g) {
  const Tensor& a = inverse->inputs[1];
  const Tensor p = transpose(inverse);
  const Tensor h = transpose(g);
  const Tensor outside_range = h - matmul(a, matmul(inverse, h));
  const Tensor outside_rows = h - matmul(matmul(h, inverse), a);
  return {matmul(matmul(outside_range, inverse), p) + matmul(p, matmul(inverse, outside_rows)) -
          matmul(matmul(p, g), p)};
}

}  // namespace

Tensor pinv(const Operand& a, std::optional<double> tolerance) {
  const Label label("", a.line);
  const Tensor matrix = checked_matrix("pinv", a);
  if (tolerance && !(*tolerance >= 0)) {
    fail("pinv", fmt::format("the tolerance is {}, but must be at least 0", *tolerance), a.line);
  }
  if (matrix.size() == 0) return transpose(matrix);
  const double rounding =
      matrix.dtype() == DType::Float32 ? std::numeric_limits<float>::epsilon() : epsilon;
  const double cut =
      tolerance.value_or(rounding * static_cast<double>(std::max(a.size(-1), a.size(-2))));
  const Tensor wide = cast(matrix, DType::Float64);
  const Tensor inverse = a.size(-2) <= a.size(-1) ? wide_inverse(wide, cut)
                                                  : transpose(wide_inverse(transpose(wide), cut));
  return with_gradient(cast(inverse, matrix.dtype()), {matrix}, pinv_gradient);
}

}  // namespace ppl
