// Normal and TruncatedNormal.
#include <cmath>
#include <optional>

#include "distributions/checks.hpp"
#include "distributions/location_scale.hpp"
#include "distributions/special.hpp"
#include "graph/node.hpp"

namespace ppl {
namespace {

class NormalDensity : public LocationScale {
 public:
  NormalDensity(const Tensor& loc, const Tensor& scale) : LocationScale("Normal", loc, scale) {}

  Tensor total_log_prob(const Tensor& value) const override {
    const Tensor z = standardised(value);
    const auto total = [&](const Tensor& term) {
      return sum(broadcast_to(cast(term, z.dtype()), z.shape()));
    };
    return -0.5 * sum(square(z)) - total(log(scale())) - total(log_root_two_pi);
  }

 private:
  Distribution standard_member() const override { return Normal(0, 1); }
  Tensor standard_log_prob(const Tensor& z) const override {
    return -0.5 * square(z) - log_root_two_pi;
  }
  Tensor standard_log_cdf(const Tensor& z) const override { return normal_log_cdf(z); }
  Tensor standard_quantile(const Tensor& p) const override {
    return normal_quantile_of_log(log(p));
  }
  Tensor standard_sample(const Noise& noise) const override { return random_normal(noise); }
  Tensor standard_variance() const override { return 1.0; }

  Tensor standard_kl(const Tensor& shift, const Tensor& ratio) const override {
    return 0.5 * (square(shift) + square(ratio) - 1);
  }
};

/// The standard normal between two points. Only a lower tail keeps its digits in a log CDF, so an
/// interval that lies mostly above zero is mirrored.
struct NormalInterval {
  NormalInterval(const Tensor& low, const Tensor& high, const Tensor& is_mirrored)
      : is_mirrored(is_mirrored),
        log_before(normal_log_cdf(where(is_mirrored, -high, low))),
        log_through(normal_log_cdf(where(is_mirrored, -low, high))),
        log_mass(log_through + log1mexp(log_before - log_through)) {}
  NormalInterval(const Tensor& low, const Tensor& high)
      : NormalInterval(low, high, low + high > 0) {}

  Tensor quantile(const Tensor& p) const {
    const Tensor log_share = where(is_mirrored, log1p(-p), log(p));
    const Tensor z = normal_quantile_of_log(logaddexp(log_before, log_share + log_mass));
    return where(is_mirrored, -z, z);
  }

  Tensor log_density(const Tensor& z) const {
    return -0.5 * square(z) - (log_root_two_pi + log_mass);
  }

  Tensor is_mirrored;
  Tensor log_before;
  Tensor log_through;
  Tensor log_mass;
};

/// It works in float64, since far in a tail the density and the mass nearly cancel.
class TruncatedNormalDensity : public Family {
 public:
  TruncatedNormalDensity(const Tensor& loc, const Tensor& scale, const Bounds& bounds)
      : Family("TruncatedNormal", {{"loc", loc},
                                   {"scale", scale, Support::positive()},
                                   {"low", or_zero(bounds.low)},
                                   {"high", or_zero(bounds.high)}}),
        bounds_(bounds),
        like_(loc + scale + or_zero(bounds.low) + or_zero(bounds.high)),
        loc_(cast(loc, DType::Float64)),
        scale_(cast(scale, DType::Float64)),
        low_(bounds.low.defined() ? standardised(bounds.low) : scalar(-far, DType::Float64)),
        high_(bounds.high.defined() ? standardised(bounds.high) : scalar(far, DType::Float64)),
        // With one bound the side is known now, and the other's terms fold away.
        interval_(low_, high_, is_two_sided() ? low_ + high_ > 0 : Tensor(bounds.low.defined())) {
    if (is_two_sided() && known_false(bounds.low < bounds.high))
      refuse(name(), "low must be below high");
  }

  Support support() const override { return Support::bounded(bounds_.low, bounds_.high); }

  Tensor log_prob(const Tensor& value) const override {
    Tensor result = narrowed(interval_.log_density(standardised(value)) - log(scale_), value);
    if (bounds_.low.defined()) result = where(value < bounds_.low, -infinite, result);
    if (bounds_.high.defined()) result = where(value > bounds_.high, -infinite, result);
    return result;
  }

  Tensor sample(const Noise& noise) const override { return quantile(random_uniform(noise)); }

  Tensor quantile(const Tensor& p) const override {
    Tensor x = narrowed(loc_ + scale_ * interval_.quantile(cast(p, DType::Float64)), p);
    if (bounds_.low.defined()) x = where(x < bounds_.low, bounds_.low, x);
    if (bounds_.high.defined()) x = where(x > bounds_.high, bounds_.high, x);
    return x;
  }

  Tensor mean() const override { return narrowed(loc_ + scale_ * standard_mean(), like_); }

  Tensor variance() const override {
    const Tensor second_moment = 1 + low_ * density_at(low_) - high_ * density_at(high_);
    return narrowed(square(scale_) * (second_moment - square(standard_mean())), like_);
  }

  Tensor log_cdf(const Tensor& value) const override {
    return narrowed(NormalInterval(low_, inside(value)).log_mass - interval_.log_mass, value);
  }

  Tensor log_survival(const Tensor& value) const override {
    return narrowed(NormalInterval(inside(value), high_).log_mass - interval_.log_mass, value);
  }

 private:
  /// It stands for an absent bound. An infinite one would turn gradients into NaN.
  static constexpr double far = 1e30;

  static Tensor or_zero(const Tensor& bound) { return bound.defined() ? bound : 0; }
  bool is_two_sided() const { return bounds_.low.defined() && bounds_.high.defined(); }
  Tensor standardised(const Tensor& x) const { return (x - loc_) / scale_; }
  Tensor inside(const Tensor& x) const { return minimum(maximum(standardised(x), low_), high_); }
  Tensor density_at(const Tensor& z) const { return exp(interval_.log_density(z)); }
  Tensor standard_mean() const { return density_at(low_) - density_at(high_); }

  Tensor narrowed(const Tensor& result, const Tensor& argument) const {
    return cast(result, promoted({like_, argument}, DType::Float32));
  }

  Bounds bounds_;
  /// It has the parameters' common type.
  Tensor like_;
  Tensor loc_;
  Tensor scale_;
  Tensor low_;
  Tensor high_;
  NormalInterval interval_;
};

/// `bound`, or nothing if it is `none` throughout.
Tensor finite_bound(const char* name, const Tensor& bound, double none) {
  if (!bound.defined() || known_equal(bound, none)) return {};
  const std::optional<Facts> facts = facts_of(bound);
  if (facts && !(std::isfinite(facts->min) && std::isfinite(facts->max))) {
    refuse("TruncatedNormal", std::string(name) + " must be finite, or be left out");
  }
  return bound;
}

}  // namespace

bool is_normal(const Distribution& distribution) {
  return distribution.as<NormalDensity>() != nullptr;
}

Distribution Normal(const Tensor& loc, const Tensor& scale) {
  return make_distribution<NormalDensity>(loc, scale);
}

Distribution TruncatedNormal(const Tensor& loc, const Tensor& scale, const Bounds& bounds) {
  const Bounds finite{finite_bound("low", bounds.low, -infinite),
                      finite_bound("high", bounds.high, infinite)};
  return make_distribution<TruncatedNormalDensity>(loc, scale, finite);
}

}  // namespace ppl
