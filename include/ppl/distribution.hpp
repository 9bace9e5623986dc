// What a distribution can do, and how to add one. ppl/distributions.hpp has those that ppl brings.
//
//   struct Rayleigh : Distribution::Density {
//     explicit Rayleigh(Tensor scale) : scale(std::move(scale)) {}
//     std::string name() const override { return "Rayleigh"; }
//     Support support() const override { return Support::positive(); }
//     Shape shape() const override { return scale.shape(); }
//     Tensor log_prob(const Tensor& x) const override {
//       return log(x / square(scale)) - 0.5 * square(x / scale);
//     }
//     Tensor sample(const Noise& noise) const override {
//       return scale * sqrt(-2 * log(random_uniform(noise)));
//     }
//     Tensor scale;
//   };
//   Tensor speed = sample("speed", make_distribution<Rayleigh>(2.0));
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ppl/constraints.hpp"
#include "ppl/random.hpp"
#include "ppl/tensor.hpp"

namespace ppl {

struct Standardized;

/// What inference and results need to know about a distribution, whatever its name. A combinator
/// such as `Mixture` or `Transformed` has the traits of its base, except for `point_mass`.
struct DistributionTraits {
  bool operator==(const DistributionTraits&) const = default;

  /// All its mass is at one point: `Delta`, also inside `Independent` or `Expanded`.
  bool point_mass = false;
  /// Its density has no finite integral, so its draws are only starting points: `Flat`, `HalfFlat`.
  bool improper = false;
  /// It sums over components, so a posterior may have several modes: `Mixture`.
  bool mixture = false;
  /// It scores some values by a tail, which its draws do not imitate: `Censored`.
  bool censored = false;
  /// It gives real numbers, some with a mass of their own, so it suits no latent: `Hurdle`,
  /// `Clamped`.
  bool has_atom = false;
  /// It is known by its density alone, so its draws are only starting points.
  bool lacks_sampler = false;
};

/// What the rest of a model says about each element of a latent, as a normal on the unconstrained
/// scale. A precision of 0 says nothing.
struct GaussianMessage {
  Tensor mean;
  Tensor precision;
  /// For a latent of short vectors: the same about each vector as a whole, with its own mean and a
  /// matrix of precisions. Otherwise undefined.
  Tensor joint_mean{};
  Tensor joint_precision{};
};

/// A shared handle on a `Density`.
class Distribution {
 public:
  /// One family, written in tensor ops.
  class Density {
   public:
    virtual ~Density() = default;

    virtual std::string name() const = 0;
    virtual Support support() const = 0;
    /// The shape of a value: the broadcast batch axes of the parameters, then the event axes.
    virtual Shape shape() const = 0;
    /// With all constants, and with the event axes summed away. `value` and the parameters
    /// broadcast, so either may have further axes in front.
    virtual Tensor log_prob(const Tensor& value) const = 0;
    /// A draw with the shape of `noise.places`, which includes the event axes.
    virtual Tensor sample(const Noise& noise) const = 0;

    /// An ordinary family has none of the traits. A wrapper passes on those of its base.
    virtual DistributionTraits traits() const { return {}; }
    /// Whether gradients reach the parameters through `sample`.
    virtual bool reparameterized() const { return false; }
    /// How many of the last axes make up one value: 1 for vectors, 2 for matrices.
    virtual int event_rank() const { return support().event_rank(); }
    /// n, if the values are the single numbers 0 to n - 1 and n is known while tracing.
    virtual std::optional<std::int64_t> categories() const;
    /// `sum(log_prob(value))`. A family overrides it where the sum has a cheaper form.
    virtual Tensor total_log_prob(const Tensor& value) const;

    // Each of these is undefined where the family has no closed form.

    /// Of each element. They may still need broadcasting to `shape()`.
    virtual Tensor mean() const { return {}; }
    virtual Tensor variance() const { return {}; }
    /// log P(X <= value) and log P(X > value), for values in the support.
    virtual Tensor log_cdf(const Tensor& /*value*/) const { return {}; }
    virtual Tensor log_survival(const Tensor& /*value*/) const { return {}; }
    virtual Tensor quantile(const Tensor& /*probability*/) const { return {}; }
    /// KL(this || p), for a `p` of the same event rank.
    virtual Tensor kl_to(const Distribution& /*p*/) const { return {}; }
    /// For a mixture or a hidden Markov model: the chance of each component or state given `value`,
    /// along a new last axis.
    virtual Tensor state_probabilities(const Tensor& /*value*/) const { return {}; }
    /// The parameters that have one number for each value, which errors show.
    virtual std::vector<std::pair<std::string, Tensor>> parameters() const { return {}; }
    /// For a family with a location and a scale.
    virtual std::optional<Standardized> standardized() const;
    /// For a sampler: a map from standard normals to the unconstrained scale, whose image is close
    /// to this density times `message`. Any map is correct, and a closer one only samples faster.
    virtual std::optional<Transform> noncentring(const GaussianMessage& /*message*/) const {
      return std::nullopt;
    }
  };

  Distribution() = default;
  explicit Distribution(std::shared_ptr<const Density> density);

  bool defined() const { return density_ != nullptr; }
  const Density& density() const;
  /// The density, if it is a `Family`; otherwise null.
  template <class Family>
  const Family* as() const {
    return dynamic_cast<const Family*>(density_.get());
  }

  std::string name() const { return density().name(); }
  Support support() const { return density().support(); }
  Shape shape() const { return density().shape(); }
  int event_rank() const { return density().event_rank(); }
  /// `shape()` without the event axes, and those axes alone.
  Shape batch_shape() const;
  Shape event_shape() const;
  DistributionTraits traits() const { return density().traits(); }
  bool reparameterized() const { return density().reparameterized(); }
  std::optional<std::int64_t> categories() const { return density().categories(); }

  Tensor log_prob(const Tensor& value) const;
  Tensor total_log_prob(const Tensor& value) const;
  Tensor sample(const Noise& noise) const;

  bool has_moments() const { return density().mean().defined(); }
  bool has_cdf() const { return density().log_cdf(0.5).defined(); }
  bool has_quantile() const { return density().quantile(0.5).defined(); }

  // Each of these is an error where the family has no closed form. A moment that diverges is
  // infinite, and one that does not exist is NaN.

  Tensor mean() const;
  Tensor variance() const;
  Tensor stddev() const;
  Tensor log_cdf(const Tensor& value) const;
  Tensor log_survival(const Tensor& value) const;
  Tensor quantile(const Tensor& probability) const;

 private:
  std::shared_ptr<const Density> density_;
};

/// A distribution, as a map of the draws of one that lacks its location and scale.
struct Standardized {
  Distribution base;
  Transform transform;
};

template <class Family, class... Arguments>
Distribution make_distribution(Arguments&&... arguments) {
  return Distribution(std::make_shared<Family>(std::forward<Arguments>(arguments)...));
}

/// KL(q || p) with the broadcast batch shape of the two, if it has a closed form.
std::optional<Tensor> kl_divergence(const Distribution& q, const Distribution& p);

/// Throws, naming the family and the parameter, if `value` is known while tracing to leave `range`.
void check_parameter(std::string_view family, std::string_view name, const Tensor& value,
                     const Support& range);

}  // namespace ppl
