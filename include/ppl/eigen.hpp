// Eigen's matrices as data, as tensors and as results. ppl/ppl.hpp leaves this header out, so only
// a program that includes it needs Eigen.
//
//   Data features = borrow("features", x);  // read where it lies
//   Tensor targets = tensor(y);             // copied
//   Eigen::VectorXd w = to_eigen<Eigen::VectorXd>(svi.posterior().mean("w"));
#pragma once

#include <Eigen/Core>
#include <Eigen/SparseCore>
#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ppl/data.hpp"
#include "ppl/error.hpp"
#include "ppl/eval.hpp"
#include "ppl/tensor.hpp"

namespace ppl {
namespace detail {

template <class M>
concept DenseInMemory = Borrowable<typename M::Scalar> && requires(const M& matrix) {
  matrix.rowStride();
  requires((M::Flags & Eigen::DirectAccessBit) != 0);
};

template <class M>
concept SparseInMemory = Borrowable<typename M::Scalar> && requires(const M& matrix) {
  matrix.outerIndexPtr();
  requires(M::IsVectorAtCompileTime == 0);
};

/// Whether its elements may die with it. A `Ref` to constants holds a copy of whatever it cannot
/// refer to.
template <class M>
inline constexpr bool may_own = std::same_as<M, typename M::PlainObject>;
template <class Plain, int Options, class Stride>
inline constexpr bool may_own<Eigen::Ref<const Plain, Options, Stride>> = true;

template <class T>
using RowMajor = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class T>
std::span<const T> span_of(const T* first, std::int64_t size) {
  return {first, static_cast<std::size_t>(first != nullptr ? size : 0)};
}

}  // namespace detail

/// A matrix, array, `Map`, `Ref`, block or transpose, in either order and with any strides. As in
/// ppl/data.hpp, its elements must stay where they are, unchanged, while the `Data` is used.
template <detail::DenseInMemory M>
Data borrow(std::string name, const M& matrix) {
  const std::int64_t down = (matrix.rows() - 1) * matrix.rowStride();
  const std::int64_t across = (matrix.cols() - 1) * matrix.colStride();
  const Strided shape{matrix.rows(), matrix.cols(), matrix.rowStride(), matrix.colStride(),
                      -std::min<std::int64_t>(down, 0) - std::min<std::int64_t>(across, 0)};
  if (matrix.size() == 0) return borrow(std::move(name), NumberSpan(), shape);
  const std::int64_t reach = std::abs(down) + std::abs(across) + 1;
  return borrow(std::move(name), detail::span_of(matrix.data() - shape.first, reach), shape);
}

/// A row-major sparse matrix, compressed or not, a `Map`, `Ref` or band of rows of one, or the
/// transpose of a column-major one.
template <detail::SparseInMemory M>
  requires(M::IsRowMajor != 0)
Data borrow(std::string name, const M& matrix) {
  const std::int64_t entries = matrix.outerIndexPtr()[matrix.rows()];
  return borrow(std::move(name),
                Csr{.columns = matrix.cols(),
                    .offsets = detail::span_of(matrix.outerIndexPtr(), matrix.rows() + 1),
                    .indices = detail::span_of(matrix.innerIndexPtr(), entries),
                    .values = detail::span_of(matrix.valuePtr(), entries),
                    .lengths = detail::span_of(matrix.innerNonZeroPtr(), matrix.rows())});
}

// The remedies stand on the lines that a compiler quotes. An index of a column-major matrix's rows
// would be as large as a row-major copy of it.

template <detail::SparseInMemory M>
  requires(M::IsRowMajor == 0)
Data borrow(std::string, const M&) = delete;  // Copy it to a RowMajor one, or borrow its transpose.

template <class M>
  requires(detail::DenseInMemory<M> || detail::SparseInMemory<M>) && detail::may_own<M>
Data borrow(std::string, const M&&) = delete;  // A temporary would dangle: keep it in a variable.

/// Copies any dense expression into a constant of its own type. It has one axis if its type is a
/// vector's, and two otherwise.
template <class M>
  requires Borrowable<typename M::Scalar>
Tensor tensor(const Eigen::DenseBase<M>& matrix) {
  const detail::RowMajor<typename M::Scalar> copy = matrix.derived();
  return tensor(detail::span_of(copy.data(), copy.size()),
                M::IsVectorAtCompileTime ? Shape{copy.size()} : Shape{copy.rows(), copy.cols()});
}

/// Copies any sparse expression, in either order, into a sparse float32 constant.
template <class M>
  requires Borrowable<typename M::Scalar>
Tensor tensor(const Eigen::SparseMatrixBase<M>& matrix) {
  const Eigen::SparseMatrix<typename M::Scalar, Eigen::RowMajor, typename M::StorageIndex> copy =
      matrix.derived();
  return borrow("a sparse matrix", copy).tensor();
}

/// Computes a tensor of up to two axes into a matrix, vector or array. One axis makes a column,
/// unless `Result` is a row.
template <class Result = Eigen::MatrixXd>
Result to_eigen(const Tensor& x) {
  using Scalar = typename Result::Scalar;
  const auto refuse = [&](const std::string& problem) {
    throw Error("to_eigen: a value of " + to_string(x.dtype()) + to_string(x.shape()) + problem);
  };
  if (x.rank() > 2) refuse(" has more than two axes; reshape or slice it");
  if (std::integral<Scalar> && x.dtype() >= DType::Float32)
    refuse(" is not of integers; cast it, or ask for a matrix of reals");

  std::int64_t rows = x.rank() > 0 ? x.size(0) : 1;
  std::int64_t columns = x.rank() > 1 ? x.size(1) : 1;
  if (x.rank() == 1 && Result::RowsAtCompileTime == 1) std::swap(rows, columns);
  const auto check_size = [&](std::int64_t size, int fixed, int most, const char* axis) {
    if ((fixed == Eigen::Dynamic || size == fixed) && (most == Eigen::Dynamic || size <= most))
      return;
    refuse(" does not fit a type whose " + std::string(axis) + " number " + std::to_string(most));
  };
  check_size(rows, Result::RowsAtCompileTime, Result::MaxRowsAtCompileTime, "rows");
  check_size(columns, Result::ColsAtCompileTime, Result::MaxColsAtCompileTime, "columns");

  const std::vector<double> elements = to_vector(x);
  return Eigen::Map<const detail::RowMajor<double>>(elements.data(), rows, columns)
      .template cast<Scalar>();
}

}  // namespace ppl
