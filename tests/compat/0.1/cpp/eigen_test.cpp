// Eigen's matrices as data, as tensors and as results.
#include "ppl/eigen.hpp"

#include <utility>

#include "support.hpp"

namespace compat {
namespace {

using SparseRows = Eigen::SparseMatrix<double, Eigen::RowMajor>;

template <class M>
concept CanBorrow = requires { borrow("x", std::declval<M>()); };

static_assert(CanBorrow<Eigen::MatrixXd&> && !CanBorrow<Eigen::MatrixXd>);
static_assert(CanBorrow<SparseRows&> && !CanBorrow<SparseRows>);

TEST_CASE("dense matrices") {
  const Eigen::MatrixXd matrix = to_eigen(tensor({1, 2, 3, 4, 5, 6}, {2, 3}));
  CHECK(matrix.rows() == 2);
  CHECK(matrix(1, 0) == 4);
  CHECK(tensor(matrix).shape() == Shape{2, 3});
  CHECK(tensor(matrix).dtype() == DType::Float64);
  expect(tensor(matrix), {1, 2, 3, 4, 5, 6});
  expect(borrow("x", matrix).tensor(), {1, 2, 3, 4, 5, 6});
  expect(borrow("x", matrix.leftCols(2)).tensor(), {1, 2, 4, 5});

  const auto vector = to_eigen<Eigen::VectorXd>(tensor({7, 8}));
  CHECK(vector(1) == 8);
  CHECK(tensor(vector).shape() == Shape{2});
}

TEST_CASE("sparse matrices") {
  SparseRows matrix(2, 2);
  matrix.insert(0, 1) = 5;
  const Data data = borrow("x", matrix);
  CHECK(data.info().layout == Layout::Sparse);
  expect(data.tensor(), {0, 5, 0, 0});
  expect(tensor(matrix.transpose()), {0, 0, 5, 0});
}

}  // namespace
}  // namespace compat
