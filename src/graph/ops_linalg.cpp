// Triangles, Cholesky factors and linear systems.
#include <fmt/core.h>

#include "graph/matrices.hpp"
#include "graph/promotion.hpp"
#include "graph/scan.hpp"
#include "graph/shapes.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

Tensor row_numbers(std::int64_t size) { return expand_dims(arange(size), 1); }

/// Row or column `number` of each matrix, keeping the axis.
Tensor line_of(const Tensor& a, const Tensor& number, int axis) {
  return take_along_axis(a, reshape(number, with_rank(number.shape(), a.rank())), axis);
}

/// Runs `step` on the matrices for each number below `size`.
Tensors for_each_line(std::int64_t size, bool reverse, const Tensors& start,
                      const std::function<Tensors(const Tensors&, const Tensor&)>& step) {
  const auto body = [&](const Tensors& now, const Tensors& j) {
    return ScanResult{step(now, j[0])};
  };
  return scan_along(size, reverse, body, start, {arange(size)}).carry;
}

Tensor factorise(const Tensor& a) {
  const std::int64_t size = a.size(-1);
  const Tensor columns = arange(size);
  return lower_triangle(for_each_line(size, false, {a}, [&](const Tensors& now, const Tensor& j) {
    const Tensor column = line_of(now[0], j, -1);
    const Tensor scaled = column / sqrt(line_of(column, j, -2));
    const Tensor rest = now[0] - scaled * transpose(scaled);
    return Tensors{where(columns > j, rest, where(equal(columns, j), scaled, now[0]))};
  })[0]);
}

Tensor substitute_through(const Tensor& a, const Tensor& b, Triangle triangle) {
  const Tensor rows = row_numbers(a.size(-1));
  const bool upper = triangle == Triangle::Upper;
  return for_each_line(a.size(-1), upper, {b}, [&](const Tensors& x, const Tensor& j) {
    const Tensor column = line_of(a, j, -1);
    const Tensor solved = line_of(x[0], j, -2) / line_of(column, j, -2);
    const Tensor pending = upper ? rows < j : rows > j;
    return Tensors{where(pending, x[0] - column * solved, where(equal(rows, j), solved, x[0]))};
  })[0];
}

Tensor eliminate(const Tensor& a, const Tensor& b) {
  const std::int64_t size = a.size(-1);
  const Tensor rows = row_numbers(size);
  const Tensors upper =
      for_each_line(size, false, {a, b}, [&](const Tensors& now, const Tensor& j) {
        const Tensor pivot =
            argmax(where(rows >= j, abs(line_of(now[0], j, -1)), -1), -2, keepdims);
        const Tensor order = where(equal(rows, j), pivot, where(equal(rows, pivot), j, rows));
        Tensors next{take_along_axis(now[0], order, -2), take_along_axis(now[1], order, -2)};
        const Tensor column = line_of(next[0], j, -1);
        const Tensor multiple = column / line_of(column, j, -2);
        for (Tensor& x : next) x = where(rows > j, x - multiple * line_of(x, j, -2), x);
        return next;
      });
  return substitute_through(upper[0], upper[1], Triangle::Upper);
}

/// Gives `solver` matrices of one type and rank, of which the right-hand side has all leading axes.
Tensor solve_with(std::string_view op, const Operand& a, const Operand& b,
                  const std::function<Tensor(const Tensor&, const Tensor&)>& solver) {
  const Label label("", a.line);
  const DType dtype = promoted({a, b}, DType::Float32);
  const Tensor left = cast(checked_square(op, a), dtype);
  const Tensor right = cast(b.rank() == 1 ? expand_dims(b, 1) : Tensor(b), dtype);
  const std::optional<Shape> shape =
      broadcast(with_axis(left.shape(), left.rank() - 1, 1), right.shape());
  if (!shape || right.rank() < 2 || right.shape().end()[-2] != left.shape().back()) {
    fail(op,
         fmt::format("shape {} does not fit a right-hand side of shape {}", to_string(a.shape()),
                     to_string(b.shape())),
         a.line);
  }
  const int rank = static_cast<int>(shape->size());
  Tensor x = broadcast_to(right, *shape);
  if (x.size() > 0) x = solver(reshape(left, with_rank(left.shape(), rank)), x);
  return b.rank() == 1 ? reshape(x, without_axis(x.shape(), rank - 1)) : x;
}

}  // namespace

Tensor checked_matrix(std::string_view op, const Operand& a) {
  if (a.rank() < 2 || a.shape().back().extent || a.shape().end()[-2].extent) {
    fail(op, fmt::format("shape {} does not end in two axes of fixed length", to_string(a.shape())),
         a.line);
  }
  return cast(a, promoted({a}, DType::Float32));
}

Tensor checked_square(std::string_view op, const Operand& a) {
  Tensor matrix = checked_matrix(op, a);
  if (a.size(-1) == a.size(-2)) return matrix;
  fail(op, fmt::format("shape {} is not that of square matrices", to_string(a.shape())), a.line);
}

Tensor eye(std::int64_t size, DType dtype) {
  return cast(equal(row_numbers(size), arange(size)), dtype);
}

Tensor diagonal(const Operand& a) {
  checked_square("diagonal", a);
  const Tensor column = line_of(a, row_numbers(a.size(-1)), -1);
  return reshape({column, a.line}, without_axis(a.shape(), a.rank() - 1));
}

Tensor diagonal_matrix(const Operand& x) {
  return where({eye(x.size(-1), DType::Bool), x.line}, expand_dims(x, -1), 0);
}

Tensor lower_triangle(const Operand& a) {
  checked_matrix("lower_triangle", a);
  return where({row_numbers(a.size(-2)) >= arange(a.size(-1)), a.line}, a, 0);
}

// The gradient is Murray's (2016), made symmetric.
Tensor cholesky(const Operand& a) {
  const Label label("", a.line);
  Tensor matrix = checked_square("cholesky", a);
  if (matrix.size() == 0) return matrix;
  return with_gradient(factorise(matrix), {matrix}, [](const Tensor& lower, const Tensor& g) {
    const Tensor upper = transpose(lower);
    const Tensor product = matmul(upper, lower_triangle(g));
    const Tensor half = lower_triangle(product) * (1 - 0.5 * eye(g.size(-1), g.dtype()));
    const Tensor once = solve_triangular(upper, half, Triangle::Upper);
    const Tensor twice = solve_triangular(upper, transpose(once), Triangle::Upper);
    return Tensors{0.5 * (twice + transpose(twice))};
  });
}

Tensor solve_triangular(const Operand& a, const Operand& b, Triangle triangle) {
  const auto rule = [triangle](const Tensor& x, const Tensor& g) {
    const bool lower = triangle == Triangle::Lower;
    const Tensor for_b =
        solve_triangular(transpose(x->inputs[1]), g, lower ? Triangle::Upper : Triangle::Lower);
    const Tensor for_a = -matmul(for_b, transpose(x));
    return Tensors{lower ? lower_triangle(for_a) : transpose(lower_triangle(transpose(for_a))),
                   for_b};
  };
  return solve_with("solve_triangular", a, b, [&](const Tensor& left, const Tensor& right) {
    return with_gradient(substitute_through(left, right, triangle), {left, right}, rule);
  });
}

Tensor solve(const Operand& a, const Operand& b) {
  const auto rule = [](const Tensor& x, const Tensor& g) {
    const Tensor for_b = solve(transpose(x->inputs[1]), g);
    return Tensors{-matmul(for_b, transpose(x)), for_b};
  };
  return solve_with("solve", a, b, [&](const Tensor& left, const Tensor& right) {
    return with_gradient(eliminate(left, right), {left, right}, rule);
  });
}

}  // namespace ppl
