// Dense linear algebra on the host. Eigen's products and decompositions are slow to compile, so
// they are instantiated once, behind these functions.
#pragma once

#include <Eigen/Core>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>

namespace ppl {

using Index = Eigen::Index;
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;

inline std::span<double> span_of(Vector& x) { return {x.data(), x.data() + x.size()}; }
inline std::span<const double> span_of(const Vector& x) { return {x.data(), x.data() + x.size()}; }

/// Of each row.
inline Vector standard_deviations(const Matrix& draws) {
  return (draws.colwise() - draws.rowwise().mean()).rowwise().norm() /
         std::sqrt(static_cast<double>(draws.cols()));
}

Matrix product(const Matrix& a, const Matrix& b);
/// a' b.
Matrix inner_products(const Matrix& a, const Matrix& b);
Matrix inverse(const Matrix& square);
/// The lower Cholesky factor, or nothing if the matrix is not positive definite.
std::optional<Matrix> cholesky(const Matrix& symmetric);
/// The lower triangle L, with a positive diagonal, for which L L' = `root` `root`'. It comes from a
/// QR decomposition, since forming that product would square the condition number.
Matrix triangular_root(const Matrix& root);
Matrix solve_lower(const Matrix& lower, const Matrix& right);

/// Eigenvalues in ascending order, and their eigenvectors as columns.
struct Spectrum {
  Vector values;
  Matrix vectors;
};
Spectrum spectrum(const Matrix& symmetric);
/// A power of a positive definite matrix. Eigenvalues that are lost in rounding count as tiny.
Matrix power(const Matrix& symmetric, double exponent);

/// A matrix of independent standard normal draws.
Matrix standard_normals(Index rows, Index columns, std::uint64_t seed);

}  // namespace ppl
