#include "inference/mcmc/alignment.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "effects/density.hpp"
#include "graph/shapes.hpp"
#include "inference/density/climb.hpp"
#include "inference/guides/plates.hpp"
#include "ppl/ops.hpp"

namespace ppl::mcmc {
namespace {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr std::int64_t most_components = 64;

DeviceOptions one_thread() { return {.threads = 1, .device = "cpu"}; }

/// One latent's part of a draw, with its components along the first axis of a matrix.
class LatentComponents {
 public:
  LatentComponents(const UnconstrainedLatent& latent, const Segment& segment, const Plate& plate,
                   const Tensor& draw)
      : support_(latent.site.distribution.support()),
        axis_(place_of(plate, latent.site.plates)),
        // Stick-breaking treats the classes of a simplex unequally, so they are mixed as they are.
        is_simplex_(support_.kind == Support::Kind::Simplex &&
                    axis_ + 1 == std::ssize(latent.site.plates)),
        value_(reshape(slice(draw, 0, segment.first, segment.first + segment.size),
                       shape_of(latent.plates))) {
    if (is_simplex_) value_ = support_.constrain(value_);
    if (!is_simplex_ && place_of(plate, latent.plates) < 0) axis_ = -1;
  }

  bool has_components() const { return axis_ >= 0; }
  bool is_signed() const { return support_.is_unconstrained(); }
  Tensor rows() const {
    const std::int64_t count = value_.size(axis_);
    return reshape(move_axis(value_, axis_, 0), {count, value_.size() / count});
  }

  /// The latent's part of the mixed draw.
  Tensor mixed(const Tensor& mixing) const {
    Tensor value = value_;
    if (has_components()) {
      const Tensor rows_mixed = matmul(is_signed() ? mixing : abs(mixing), rows());
      value = move_axis(reshape(rows_mixed, move_axis(value_, axis_, 0).shape()), 0, axis_);
    }
    if (is_simplex_) value = support_.unconstrain(value);
    return reshape(value, {value.size()});
  }

 private:
  Support support_;
  int axis_;
  bool is_simplex_;
  Tensor value_;
};

std::vector<LatentComponents> components_of(const SampledModel& model, const Plate& plate,
                                            const Tensor& draw) {
  std::vector<LatentComponents> all;
  all.reserve(model.latents.size());
  for (std::size_t i = 0; i < model.latents.size(); ++i)
    all.emplace_back(model.latents[i], model.coordinates.segments[i], plate, draw);
  return all;
}

Function mixing_function(const SampledModel& model, const Plate& plate) {
  const auto body = [&](const Tensors& arguments) {
    Tensors parts;
    for (const LatentComponents& latent : components_of(model, plate, arguments[0]))
      parts.push_back(latent.mixed(arguments[1]));
    return Tensors{concatenate(parts, 0)};
  };
  return compile(body,
                 {zeros({model.coordinates.size}, DType::Float64),
                  zeros({plate.size(), plate.size()}, DType::Float64)},
                 one_thread());
}

/// Gives the features, and for each whether it has a sign.
Function feature_function(const SampledModel& model, const Plate& plate) {
  const auto body = [&](const Tensors& arguments) {
    Tensors features;
    Tensors signs;
    for (const LatentComponents& latent : components_of(model, plate, arguments[0])) {
      if (!latent.has_components()) continue;
      const std::int64_t width = features.emplace_back(latent.rows()).size(1);
      signs.push_back(latent.is_signed() ? ones({width}) : zeros({width}));
    }
    return Tensors{concatenate(features, 1), concatenate(signs, 0)};
  };
  return compile(body, {zeros({model.coordinates.size}, DType::Float64)}, one_thread());
}

Vector as_vector(const Tensor& x) {
  const std::vector<double> numbers = to_vector(x);
  return Eigen::Map<const Vector>(numbers.data(), std::ssize(numbers));
}

Matrix nearest_orthogonal(const Matrix& x) { return product(x, power(inner_products(x, x), -0.5)); }

/// For each row a column of its own, with a high total score. Columns are traded in pairs for as
/// long as that gains.
std::vector<Index> best_assignment(const Matrix& scores) {
  std::vector<Index> chosen(scores.rows());
  std::iota(chosen.begin(), chosen.end(), 0);
  for (bool has_gained = true; std::exchange(has_gained, false);) {
    for (Index a = 0; a < scores.rows(); ++a) {
      for (Index b = 0; b < a; ++b) {
        if (!(scores(a, chosen[b]) + scores(b, chosen[a]) >
              scores(a, chosen[a]) + scores(b, chosen[b])))
          continue;
        std::swap(chosen[a], chosen[b]);
        has_gained = true;
      }
    }
  }
  return chosen;
}

/// Tries mixings of the components on the density.
struct Trial {
  double height(const Vector& draw, const Matrix& mixing) const {
    return density->at(density->to_sampler(components->mixed(draw, mixing))).log_density;
  }
  Matrix identity() const { return Matrix::Identity(count, count); }

  Matrix random_member(SymmetryGroup group, RandomBits& bits) const {
    Matrix member = identity();
    if (group == SymmetryGroup::Rotations) {
      std::normal_distribution<double> normal;
      for (double& entry : member.reshaped()) entry = normal(bits);
      return nearest_orthogonal(member);
    }
    for (Index i = 0; i < count; ++i) {
      if (group == SymmetryGroup::SignedPermutations && bits.coin()) member(i, i) = -1;
      member.row(i).swap(member.row(static_cast<Index>(bits() % (i + 1))));
    }
    return member;
  }

  /// Whether random members of the group leave the density as it is, at draws from all through.
  bool keeps_density(SymmetryGroup group, const Matrix& draws) const {
    constexpr Index tries = 32;
    RandomBits bits(0);
    for (Index i = 0; i < tries; ++i) {
      const Vector draw = draws.col(i * draws.cols() / tries);
      const double here = height(draw, identity());
      const double change = height(draw, random_member(group, bits)) - here;
      if (!(std::abs(change) < 1e-6 + 1e-8 * std::abs(here))) return false;
    }
    return true;
  }

  /// A symmetric posterior may have just one mode, as latents with no data of their own do, and
  /// sorting its components would be wrong. Copies are apart if the density is far lower midway
  /// between a peak and its copy with two components swapped.
  bool has_separate_copies(const Vector& peak) const {
    constexpr double least_valley = 5;
    const double top = height(peak, identity());
    for (Index i = 0; i + 1 < count; ++i) {
      Matrix midway = identity();
      midway.block(i, i, 2, 2).setConstant(0.5);
      if (height(peak, midway) < top - least_valley) return true;
    }
    return false;
  }

  ChainDensity* density;
  Components* components;
  Index count;
};

/// Elements that have observations of their own are no components, even if those are all alike.
bool is_observed_along(const Plate& plate, const SampledModel& model) {
  return std::ranges::any_of(model.prior->sites(), [&](const Site& site) {
    return site.kind == Site::Kind::Observed && place_of(plate, site.plates) >= 0;
  });
}

}  // namespace

std::vector<Plate> plates_of_latents(const SampledModel& model) {
  std::vector<Plate> plates;
  for (const UnconstrainedLatent& latent : model.latents) {
    const bool is_simplex = latent.site.distribution.support().kind == Support::Kind::Simplex;
    for (const Plate& plate : latent.site.plates) {
      if (place_of(plate, plates) < 0 && (is_simplex || place_of(plate, latent.plates) >= 0))
        plates.push_back(plate);
    }
  }
  return plates;
}

Components::Components(const SampledModel& model, const Plate& plate)
    : count_(plate.size()),
      mixed_(mixing_function(model, plate)),
      features_(feature_function(model, plate)) {}

Vector Components::mixed(const Vector& draw, const Matrix& mixing) {
  const Vector by_rows = mixing.transpose().reshaped();
  return as_vector(mixed_(
      {tensor(span_of(draw), {draw.size()}), tensor(span_of(by_rows), {count_, count_})})[0]);
}

Matrix Components::features(const Vector& draw) {
  const Tensors results = features_({tensor(span_of(draw), {draw.size()})});
  is_signed_ = as_vector(results[1]);
  const Vector by_rows = as_vector(results[0]);
  return Eigen::Map<const RowMajor>(by_rows.data(), count_, is_signed_.size());
}

Vector Components::aligned(const Vector& draw, const Pivot& pivot) {
  const Matrix own = features(draw);
  const Matrix all = product(pivot.weighted_features, own.transpose());
  if (pivot.group == SymmetryGroup::Rotations) {
    // Orthogonal Procrustes. A little of the identity decides directions that the pivot lacks.
    const Matrix cross = all + 1e-4 * all.norm() * Matrix::Identity(count_, count_);
    return mixed(draw, nearest_orthogonal(cross));
  }

  Matrix signable = Matrix::Zero(count_, count_);
  if (pivot.group == SymmetryGroup::SignedPermutations)
    signable = product(pivot.weighted_features * is_signed_.asDiagonal(), own.transpose());
  const std::vector<Index> chosen = best_assignment(all - signable + signable.cwiseAbs());
  Matrix mixing = Matrix::Zero(count_, count_);
  for (Index i = 0; i < count_; ++i) mixing(i, chosen[i]) = signable(i, chosen[i]) < 0 ? -1 : 1;
  return mixed(draw, mixing);
}

Matrix Components::weighted_features(Matrix draws, SymmetryGroup group) {
  constexpr int rounds = 4;
  const auto count = static_cast<double>(draws.cols());
  Pivot pivot{.group = group, .weighted_features = features(draws.col(0))};
  for (int round = 0; round < rounds; ++round) {
    const Matrix first = features(draws.col(0));
    Eigen::ArrayXXd sum = Eigen::ArrayXXd::Zero(first.rows(), first.cols());
    Eigen::ArrayXXd squares = sum;
    for (auto draw : draws.colwise()) {
      draw = aligned(draw, pivot);
      const Eigen::ArrayXXd offset = features(draw) - first;
      sum += offset / count;
      squares += offset.square() / count;
    }
    const Eigen::ArrayXd variances = (squares - sum.square()).colwise().mean().max(1e-300);
    pivot.weighted_features = (first.array() + sum).rowwise() / variances.transpose();
  }
  return pivot.weighted_features;
}

std::vector<Pivot> find_pivots(ChainDensity& density, const Matrix& draws) {
  std::vector<Pivot> pivots;
  if (draws.cols() < 2) return pivots;
  const std::vector<Plate> plates = plates_of_latents(density.model());
  for (std::int64_t number = 0; number < std::ssize(plates); ++number) {
    const std::int64_t count = plates[number].size();
    if (count < 2 || count > most_components || is_observed_along(plates[number], density.model()))
      continue;
    Components components(density.model(), plates[number]);
    const Trial trial{&density, &components, count};
    SymmetryGroup group = SymmetryGroup::None;
    for (const SymmetryGroup larger :
         {SymmetryGroup::Permutations, SymmetryGroup::SignedPermutations,
          SymmetryGroup::Rotations}) {
      if (!trial.keeps_density(larger, draws)) break;
      group = larger;
    }
    if (group == SymmetryGroup::None) continue;
    const Point peak = climb(density.as_function(), density.to_sampler(draws.rightCols(1)),
                             Spread(density, draws).scales)
                           .point;
    if (trial.has_separate_copies(density.to_model(peak.position)))
      pivots.push_back({number, group, components.weighted_features(draws, group)});
  }
  return pivots;
}

}  // namespace ppl::mcmc
