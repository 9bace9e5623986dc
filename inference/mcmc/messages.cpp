// A message's precision is the curvature of the terms after the latent's prior, with all else held
// fixed. Moving every element at once, by random signs, gives them all (Hutchinson's estimator). A
// regression across draws would give the marginal precision, which is far too low for group effects
// that share an intercept.
#include "inference/mcmc/messages.hpp"

#include <algorithm>

namespace ppl::mcmc {
namespace {

/// A likelihood that is nearly straight would put its message's mean far away, so the curvature is
/// raised until the mean is within so many standard deviations.
constexpr double farthest_mean = 5;

/// The likelihood around the draws, in units of their standard deviations.
struct Probes {
  Probes(ChainDensity& density, const Matrix& draws, RandomBits bits);

  Vector sd;
  /// The mean of the draws that were probed, and of the gradients there.
  Vector centre, slope;
  /// A column for each probe: its move, and how far the gradient fell.
  Matrix moves, falls;
};

Probes::Probes(ChainDensity& density, const Matrix& draws, RandomBits bits)
    : sd(standard_deviations(draws)), centre(Vector::Zero(draws.rows())), slope(centre) {
  const Index probes = std::min<Index>(48, draws.cols());
  moves = falls = Matrix(draws.rows(), probes);
  Index count = 0;
  for (Index probe = 0; probe < probes; ++probe) {
    const Vector draw = draws.col(probe * draws.cols() / probes);
    const Vector position = density.to_sampler(draw);
    for (double& move : moves.col(count)) move = bits.coin() ? 0.25 : -0.25;
    const Vector here = density.likelihood_gradient(position, Vector::Zero(sd.size()));
    const Vector there = density.likelihood_gradient(position, sd.cwiseProduct(moves.col(count)));
    if (!here.allFinite() || !there.allFinite()) continue;
    centre += draw;
    slope += sd.cwiseProduct(here);
    falls.col(count++) = sd.cwiseProduct(here - there);
  }
  centre /= static_cast<double>(count);
  slope /= static_cast<double>(count);
  for (Matrix* each : {&moves, &falls}) each->conservativeResize(Eigen::NoChange, count);
}

void fit_each(const Probes& probes, Messages& messages) {
  const Eigen::ArrayXd sd = probes.sd;
  const Eigen::ArrayXd slope = probes.slope;
  const Eigen::ArrayXd curvature = (probes.falls.array() / probes.moves.array())
                                       .rowwise()
                                       .mean()
                                       .max(slope.abs() / farthest_mean);
  const Eigen::ArrayXd mean = probes.centre.array() + sd * slope / curvature;
  const Eigen::ArrayXd precision = curvature / sd.square();
  const auto is_sound = mean.isFinite() && precision.isFinite();
  messages.mean = is_sound.select(mean, 0);
  messages.precision = is_sound.select(precision, 0);
}

/// For the vector at `first`: least squares gives the matrix, and each eigenvalue is raised alone.
void fit_joint(const Probes& probes, Index first, Index length, Messages& messages) {
  const Matrix moves = probes.moves.middleRows(first, length).transpose();
  const Matrix falls = probes.falls.middleRows(first, length).transpose();
  const Matrix curvature =
      product(inverse(inner_products(moves, moves)), inner_products(moves, falls));
  if (!curvature.allFinite()) return;
  const auto [values, vectors] = spectrum((curvature + curvature.transpose()) / 2);
  const Vector slopes = inner_products(vectors, probes.slope.segment(first, length));
  const Vector raised = values.cwiseMax(slopes.cwiseAbs() / farthest_mean);

  const Vector sd = probes.sd.segment(first, length);
  const Vector mean = probes.centre.segment(first, length) +
                      sd.cwiseProduct(product(vectors, slopes.cwiseQuotient(raised)));
  const Matrix root =
      raised.cwiseSqrt().asDiagonal() * vectors.transpose() * sd.cwiseInverse().asDiagonal();
  if (!mean.allFinite() || !root.allFinite()) return;
  messages.joint_mean.segment(first, length) = mean;
  messages.joint_precision.block(0, first, length, length) = inner_products(root, root);
}

}  // namespace

Messages fit_messages(ChainDensity& density, const Matrix& draws, RandomBits bits) {
  Messages messages = Messages::none(density.size());
  if (density.model().noncentred.empty()) return messages;
  const Probes probes(density, draws, bits);
  if (probes.moves.cols() == 0) return messages;
  fit_each(probes, messages);
  for (const auto& [segment, length] : density.model().joint) {
    for (Index first = segment.first; first < segment.first + segment.size; first += length)
      fit_joint(probes, first, length, messages);
  }
  return messages;
}

}  // namespace ppl::mcmc
