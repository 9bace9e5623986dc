#include "inference/mcmc/mass_matrix.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "cpu/vectors.hpp"

namespace ppl::mcmc {
namespace {

/// A direction whose variance is within this factor of 1 gains less than it costs.
constexpr double least_correction = 1.4;

Matrix principal_directions(const Matrix& draws, const Matrix& gradients, double ridge) {
  return spectrum(matching_covariance(draws, gradients, ridge)).vectors;
}

/// The same within the span of the draws and the gradients, which is all that they tell of.
Matrix principal_directions_in_span(const Matrix& draws, const Matrix& gradients) {
  const Index count = draws.cols();
  if (draws.rows() <= 2 * count)
    return principal_directions(draws, gradients, draws.rows() < count ? 1e-12 : 1e-5);

  Matrix both(draws.rows(), 2 * count);
  both << draws, gradients;
  const auto [squares, mixtures] = spectrum(inner_products(both, both));
  const Index rank = (squares.array() > 1e-10 * squares.maxCoeff()).count();
  const Vector lengths = squares.tail(rank).cwiseSqrt();
  const Matrix within = lengths.asDiagonal() * mixtures.rightCols(rank).transpose();
  const Matrix found = principal_directions(within.leftCols(count), within.rightCols(count), 1e-5);
  return product(both,
                 product(mixtures.rightCols(rank) * lengths.cwiseInverse().asDiagonal(), found));
}

}  // namespace

Matrix matching_covariance(const Matrix& draws, const Matrix& gradients, double ridge) {
  const auto covariance = [&](const Matrix& x) -> Matrix {
    return product(x, x.transpose()) / static_cast<double>(x.cols()) +
           ridge * Matrix::Identity(x.rows(), x.rows());
  };
  const Matrix root = power(covariance(draws), 0.5);
  const Matrix middle = power(product(root, product(covariance(gradients), root)), -0.5);
  return product(root, product(middle, root));
}

Vector matching_scales(const Matrix& draws, const Matrix& gradients) {
  const Eigen::ArrayXd ratios = draws.rowwise().norm().array() / gradients.rowwise().norm().array();
  return (ratios.isFinite() && ratios > 0).select(ratios.sqrt(), 1);
}

void MassMatrix::divide(const Vector& momentum, Vector& velocity) const {
  velocity = momentum;
  ties.multiply_transposed(velocity);
  velocity.array() *= scales.array();
  cpu::vector_kernels().stretch(velocity.data(), directions.data(), variances.data(),
                                variances.size(), velocity.size());
  velocity.array() *= scales.array();
  ties.multiply(velocity);
}

void MassMatrix::draw_momentum(RandomBits& bits, Vector& momentum) const {
  std::normal_distribution<double> normal;
  for (double& element : momentum) element = normal(bits);
  const Eigen::Array<double, Eigen::Dynamic, 1, 0, highest_rank> factors =
      variances.array().rsqrt();
  cpu::vector_kernels().stretch(momentum.data(), directions.data(), factors.data(), factors.size(),
                                momentum.size());
  momentum.array() /= scales.array();
  ties.divide_transposed(momentum);
}

MassMatrix fit_mass_matrix(Matrix draws, Matrix gradients, const std::vector<Family>& families,
                           Index most_rank) {
  draws.colwise() -= Vector(draws.rowwise().mean());
  gradients.colwise() -= Vector(gradients.rowwise().mean());
  MassMatrix mass{.ties = fit_ties(families, draws, gradients)};
  for (auto draw : draws.colwise()) mass.ties.divide(draw);
  for (auto gradient : gradients.colwise()) mass.ties.multiply_transposed(gradient);
  mass.scales = matching_scales(draws, gradients);
  draws.array().colwise() /= mass.scales.array();
  gradients.array().colwise() *= mass.scales.array();

  // Among many directions some look extreme by chance, so each is measured on draws that had no
  // part in finding it.
  const Index held_out = draws.cols() / 4;
  const Index used = draws.cols() - held_out;
  if (held_out < 4 || draws.rows() == 1) return mass;
  const Matrix found = principal_directions_in_span(draws.leftCols(used), gradients.leftCols(used));
  const auto spread = [&](const Matrix& x) -> Eigen::ArrayXd {
    return inner_products(found, x.rightCols(held_out)).rowwise().norm();
  };
  // A long direction may be curved, as a rotation of factors is, and a straight step far along it
  // diverges. Its steep gradients show that, and bound how much it is stretched.
  constexpr double most_steepness = 2.5;
  const Eigen::ArrayXd steepness = spread(gradients).square() / static_cast<double>(held_out);
  const Eigen::ArrayXd variances =
      (spread(draws) / spread(gradients)).min((most_steepness / steepness).max(1));
  const Eigen::ArrayXd sizes = variances.log().abs();

  std::vector<Index> kept(found.cols());
  std::iota(kept.begin(), kept.end(), 0);
  std::erase_if(kept, [&](Index i) {
    return !std::isfinite(sizes[i]) || sizes[i] < std::log(least_correction);
  });
  std::ranges::stable_sort(kept, std::greater(), [&](Index i) { return sizes[i]; });
  const Index rank = std::min<Index>(std::ssize(kept), most_rank);
  mass.directions.resize(draws.rows(), rank);
  mass.variances.resize(rank);
  for (Index i = 0; i < rank; ++i) {
    // Gram-Schmidt takes out rounding, which would part the momenta's covariance from the dynamics.
    Vector direction = found.col(kept[i]);
    for (const auto& earlier : mass.directions.leftCols(i).colwise())
      direction -= earlier.dot(direction) * earlier;
    mass.directions.col(i) = direction.normalized();
    mass.variances[i] = variances[kept[i]];
  }
  return mass;
}

}  // namespace ppl::mcmc
