// Functions of single float64 numbers that loop until they are done, for every device. The text has
// no includes, and needs draws.inl and the C maths functions in scope.

constexpr double converged = 1e-15;
/// The expansions take up to about 9 sqrt(shape) terms, so this serves shapes up to 1e10.
constexpr int most_terms = 1 << 20;

/// NaN, which this text has no name for.
inline double invalid(double x) { return sqrt(-1 - fabs(x)); }

inline double positive_digamma(double x) {
  double shift = 0;
  while (x < 20) shift -= 1 / x++;
  const double w = 1 / (x * x);
  return shift + log(x) - 0.5 / x -
         w * (1. / 12 - w * (1. / 120 - w * (1. / 252 - w * (1. / 240 - w / 132))));
}

inline double log_odds(double log_probability) {
  return log_probability - log(-expm1(log_probability));
}

// The incomplete gamma function, of a shape a and y = log x.

/// The tail of Gamma(a, 1) on one side of x, over the density of y.
struct GammaTail {
  bool upper;
  double ratio;
  /// Of the tail's logarithm, by a.
  double derivative;
};

/// By its power series.
inline GammaTail lower_gamma_tail(double a, double x, double y) {
  double term = 1;
  double total = 1;
  double harmonic = 0;
  double weighted = 0;
  for (int n = 1; n < most_terms && term > converged * total; ++n) {
    const double step = 1 / (a + n);
    term *= x * step;
    harmonic += step;
    total += term;
    weighted += term * harmonic;
  }
  return {false, total / a, y - positive_digamma(a + 1) - weighted / total};
}

/// By Legendre's continued fraction. `above` and `below` are the ratios of successive numerators
/// and denominators (Lentz 1976), and each `_rate` is the derivative of a logarithm by a.
inline GammaTail upper_gamma_tail(double a, double x, double y) {
  double above = x + 1 - a;
  double above_rate = -1 / above;
  double below = 1e300;
  double below_rate = 0;
  double fraction = above;
  double fraction_rate = above_rate;
  for (int n = 1; n < most_terms; ++n) {
    const double numerator = n * (a - n);
    const double denominator = x + 2 * n + 1 - a;
    const double next_above = denominator + numerator / above;
    const double next_below = denominator + numerator / below;
    above_rate = ((n - numerator * above_rate) / above - 1) / next_above;
    below_rate = ((n - numerator * below_rate) / below - 1) / next_below;
    above = next_above;
    below = next_below;
    fraction *= above / below;
    fraction_rate += above_rate - below_rate;
    // At a whole a the fraction ends, but its derivative goes on.
    if (!(fabs(above / below - 1) + fabs(above_rate - below_rate) > converged)) break;
  }
  return {true, 1 / fraction, y - positive_digamma(a) - fraction_rate};
}

inline GammaTail gamma_tail(double a, double y) {
  const double x = exp(y);
  return x < a + 1 ? lower_gamma_tail(a, x, y) : upper_gamma_tail(a, x, y);
}

/// log(P / (1 - P)) for the CDF P of Gamma(a, 1). Both tails follow from it at full precision.
PPL_OUTLINE double gamma_log_odds(double a, double y) {
  if (!(a > 0)) return invalid(a);
  if (y > 700) return exp(y);
  const GammaTail tail = gamma_tail(a, y);
  const double odds = log_odds(a * y - exp(y) - lgamma(a) + log(tail.ratio));
  return tail.upper ? -odds : odds;
}

/// h = dy/da at a fixed value of the CDF: the implicit gradient of a draw (Figurnov et al. 2018).
/// With t = y - log a it obeys h' + a (1 - e^t) h + y - digamma(a) = 0. For large a, where the
/// tails converge slowly, that is solved in powers of 1 / a, to 3e-8.
PPL_OUTLINE double gamma_slope(double a, double y) {
  if (!(a > 0)) return invalid(a);
  const double t = y - log(a);
  if (a < 50 || fabs(t) > 1) {
    const GammaTail tail = gamma_tail(a, y);
    return (tail.upper ? tail.ratio : -tail.ratio) * tail.derivative;
  }
  const double h0 = t == 0 ? 1 : t / expm1(t);
  const double h1_rest = -1. / 2016 + t * (-1. / 10080 + t * (1. / 43200 + t / 302400));
  const double h1 = 1. / 6 + t * (-1. / 12 + t * (1. / 120 + t * (1. / 360 + t * h1_rest)));
  const double h2 = 1. / 60 + t * t * (-1. / 210 + t * (1. / 840 + t * (1. / 5040 - t / 10080)));
  const double h3 = -1. / 105 + t * (1. / 120 - t / 560);
  return (h0 + (h1 + (h2 + h3 / a) / a) / a) / a;
}

// The incomplete beta function, of shapes a and b and the logit of x.

inline double log_sigmoid(double z) { return (z < 0 ? z : 0) - log1p(exp(-fabs(z))); }

/// Beside a large shape, the two large log-gammas are subtracted inside Stirling's series.
inline double log_beta(double a, double b) {
  const double small = a < b ? a : b;
  const double large = a < b ? b : a;
  if (large < 1000) return lgamma(a) + lgamma(b) - lgamma(a + b);
  const double both = a + b;
  const double series =
      (1 / both - 1 / large) / 12 - (1 / (both * both * both) - 1 / (large * large * large)) / 360;
  return lgamma(small) - (large - 0.5) * log1p(small / large) - small * (log(both) - 1) - series;
}

/// By its continued fraction, which converges fast below the mean.
inline double log_lower_beta_tail(double a, double b, double logit) {
  const double x = exp(log_sigmoid(logit));
  double above = 1;
  double below = 1e300;
  double fraction = 1;
  for (int n = 1; n < most_terms; ++n) {
    const double m = floor(0.5 * n);
    const double factor = n % 2 == 0 ? m * (b - m) : -(a + m) * (a + b + m);
    const double numerator = factor * x / ((a + n - 1) * (a + n));
    above = 1 + numerator / above;
    below = 1 + numerator / below;
    fraction *= above / below;
    if (!(fabs(above / below - 1) > converged)) break;
  }
  return a * log_sigmoid(logit) + b * log_sigmoid(-logit) - log_beta(a, b) - log(a * fraction);
}

/// log(P / (1 - P)) for the CDF P of Beta(a, b).
PPL_OUTLINE double beta_log_odds(double a, double b, double logit) {
  if (!(a > 0 && b > 0)) return invalid(a);
  return logit < log((a + 1) / (b + 1)) ? log_odds(log_lower_beta_tail(a, b, logit))
                                        : -log_odds(log_lower_beta_tail(b, a, -logit));
}

// Binomial draws. A primitive has three operands at most, so the randomness comes as one seed.

inline double binomial_by_inversion(unsigned long long seed, double n, double p) {
  const Words w = philox(seed, 0, 0);
  double u = wide_unit(w.a, w.b);
  double count = 0;
  double mass = exp(n * log1p(-p));
  while (u > mass && mass > 0 && count < n) {
    u -= mass;
    mass *= (n - count) / (count + 1) * p / (1 - p);
    ++count;
  }
  return count;
}

/// Transformed rejection (Hoermann 1993, BTRS).
inline double binomial_by_rejection(unsigned long long seed, double n, double p) {
  const double spread = sqrt(n * p * (1 - p));
  const double b = 1.15 + 2.53 * spread;
  const double a = -0.0873 + 0.0248 * b + 0.01 * p;
  const double mode = floor((n + 1) * p);
  for (unsigned long long attempt = 0;; ++attempt) {
    const Words w = philox(seed, attempt, 0);
    const double u = wide_unit(w.a, w.b) - 0.5;
    const double v = wide_unit(w.c, w.d);
    const double edge = 0.5 - fabs(u);
    const double count = floor((2 * a / edge + b) * u + n * p + 0.5);
    if (count < 0 || count > n) continue;
    if (edge >= 0.07 && v <= 0.92 - 4.2 / b) return count;
    const double hat = v * (2.83 + 5.1 / b) * spread / (a / (edge * edge) + b);
    const double log_ratio = lgamma(mode + 1) - lgamma(count + 1) + lgamma(n - mode + 1) -
                             lgamma(n - count + 1) + (count - mode) * log(p / (1 - p));
    if (log(hat) <= log_ratio) return count;
  }
}

PPL_OUTLINE double binomial(double seed, double n, double p) {
  if (!(seed >= 0 && n >= 0 && p >= 0 && p <= 1)) return invalid(n);
  if (n > 0x1p62) return n * p;
  const auto key = static_cast<unsigned long long>(seed);
  const double rare = p < 0.5 ? p : 1 - p;
  const double count =
      n * rare < 10 ? binomial_by_inversion(key, n, rare) : binomial_by_rejection(key, n, rare);
  return p < 0.5 ? count : n - count;
}
