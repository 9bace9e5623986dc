// Cauchy, StudentT, Laplace, Logistic and Gumbel.
#include "distributions/location_scale.hpp"

#include <numbers>

#include "distributions/special.hpp"
#include "graph/incomplete.hpp"

namespace ppl {
namespace {

using std::numbers::egamma, std::numbers::ln2, std::numbers::pi;

/// log(1 + z^2), for a z whose square may overflow.
Tensor log1p_square(const Tensor& z) {
  const Tensor is_huge = abs(z) > 0x1p32;
  return where(is_huge, 2 * log(abs(z)), log1p(square(where(is_huge, 0, z))));
}

class CauchyDensity : public LocationScale {
 public:
  CauchyDensity(const Tensor& loc, const Tensor& scale) : LocationScale("Cauchy", loc, scale) {}

 private:
  Distribution standard_member() const override { return Cauchy(0, 1); }
  Tensor standard_log_prob(const Tensor& z) const override { return -log1p_square(z) - log(pi); }
  Tensor standard_mean() const override { return undefined_moment; }
  Tensor standard_variance() const override { return infinite; }

  Tensor standard_log_cdf(const Tensor& z) const override {
    const Tensor is_central = abs(z) < 1;
    const Tensor tail = atan(1 / where(is_central, 1, abs(z))) / pi;
    return where(is_central, log(0.5 + atan(z) / pi), where(z < 0, log(tail), log1p(-tail)));
  }

  Tensor standard_quantile(const Tensor& p) const override {
    return sin(pi * (p - 0.5)) / sin(pi * minimum(p, 1 - p));
  }

  Tensor standard_kl(const Tensor& shift, const Tensor& ratio) const override {
    return log(0.25 * (square(1 + ratio) + square(shift)));
  }
};

class StudentTDensity : public LocationScale {
 public:
  StudentTDensity(const Tensor& df, const Tensor& loc, const Tensor& scale)
      : LocationScale("StudentT", loc, scale, {"df", df, Support::positive()}), df_(df) {}

 private:
  Distribution standard_member() const override { return StudentT(df_); }
  Tensor standard_log_prob(const Tensor& standard) const override {
    const auto [z, df] = as_reals(standard, df_);
    return (log_rising_excess(0.5 * df, 0.5) - log_root_two_pi) -
           0.5 * (df + 1) * log1p_square(z / sqrt(df));
  }

  // 2 asinh(z / sqrt(df)) is the logit of a draw from Beta(df / 2, df / 2).
  Tensor standard_log_cdf(const Tensor& standard) const override {
    const auto formula = [](const Tensor& z, const Tensor& df) {
      return -softplus(-beta_log_odds(0.5 * df, 0.5 * df, 2 * asinh(z / sqrt(df))));
    };
    return in_float64(formula, standard, df_);
  }

  Tensor standard_sample(const Noise& noise) const override {
    const Tensor log_precision =
        random_log_gamma(noise.fork("precision"), 0.5 * df_) - log(0.5 * df_);
    return random_normal(noise) * exp(-0.5 * log_precision);
  }

  Tensor standard_mean() const override { return where(df_ > 1, 0.0, undefined_moment); }

  Tensor standard_variance() const override {
    const Tensor df = as_reals(df_, scale())[0];
    return where(df > 2, df / (df - 2), where(df > 1, infinite, undefined_moment));
  }

  Tensor df_;
};

class LaplaceDensity : public LocationScale {
 public:
  LaplaceDensity(const Tensor& loc, const Tensor& scale) : LocationScale("Laplace", loc, scale) {}

 private:
  Distribution standard_member() const override { return Laplace(0, 1); }
  Tensor standard_log_prob(const Tensor& z) const override { return -abs(z) - ln2; }
  Tensor standard_variance() const override { return 2.0; }

  Tensor standard_log_cdf(const Tensor& z) const override {
    return where(z < 0, z - ln2, log1p(-0.5 * exp(where(z < 0, 0, -z))));
  }

  Tensor standard_quantile(const Tensor& p) const override {
    return where(p < 0.5, log(2 * p), -log(2 * (1 - p)));
  }

  Tensor standard_kl(const Tensor& shift, const Tensor& ratio) const override {
    return abs(shift) + ratio * exp(-abs(shift) / ratio) - 1;
  }
};

class LogisticDensity : public LocationScale {
 public:
  LogisticDensity(const Tensor& loc, const Tensor& scale) : LocationScale("Logistic", loc, scale) {}

 private:
  Distribution standard_member() const override { return Logistic(0, 1); }
  Tensor standard_log_prob(const Tensor& z) const override {
    return -2 * logaddexp(0.5 * z, -0.5 * z);
  }
  Tensor standard_log_cdf(const Tensor& z) const override { return -softplus(-z); }
  Tensor standard_quantile(const Tensor& p) const override { return logit(p); }
  Tensor standard_variance() const override { return pi * pi / 3; }
};

class GumbelDensity : public LocationScale {
 public:
  GumbelDensity(const Tensor& loc, const Tensor& scale) : LocationScale("Gumbel", loc, scale) {}

 private:
  Distribution standard_member() const override { return Gumbel(0, 1); }
  Tensor standard_log_prob(const Tensor& z) const override { return -z - exp(-z); }
  Tensor standard_log_cdf(const Tensor& z) const override { return -exp(-z); }
  Tensor standard_log_survival(const Tensor& z) const override { return log_cdf_of_log_hazard(-z); }
  Tensor standard_quantile(const Tensor& p) const override { return -log(-log(p)); }
  Tensor standard_mean() const override { return egamma; }
  Tensor standard_variance() const override { return pi * pi / 6; }

  Tensor standard_kl(const Tensor& shift, const Tensor& ratio) const override {
    return shift + egamma * (ratio - 1) + expm1(lgamma(1 + ratio) - shift);
  }
};

}  // namespace

Distribution Cauchy(const Tensor& loc, const Tensor& scale) {
  return make_distribution<CauchyDensity>(loc, scale);
}

Distribution StudentT(const Tensor& df, const Tensor& loc, const Tensor& scale) {
  return make_distribution<StudentTDensity>(df, loc, scale);
}

Distribution Laplace(const Tensor& loc, const Tensor& scale) {
  return make_distribution<LaplaceDensity>(loc, scale);
}

Distribution Logistic(const Tensor& loc, const Tensor& scale) {
  return make_distribution<LogisticDensity>(loc, scale);
}

Distribution Gumbel(const Tensor& loc, const Tensor& scale) {
  return make_distribution<GumbelDensity>(loc, scale);
}

}  // namespace ppl
