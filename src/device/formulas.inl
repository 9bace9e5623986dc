// The elementwise primitives, as every device computes them. `V` is a float, a double or a vector
// of either; the arithmetic also serves integers. The text has no includes. A back end provides:
//
//   + - * /, comparisons, and & | on their results     select(mask, a, b), any(mask)
//   fused(a, b, c) = a b + c      magnitude(x), root(x), nearest(x), floored(x)
//   scaled(x, n) = x 2^n          exponent_of(x), mantissa_of(x) in [1, 2), for normal x > 0
//   is_single<V>, infinity<V>()   library_sin(x), library_cos(x), library_atan(x)
//   library_pow(x, y)
//
// The polynomials are plain Taylor series but for erfcx's, each cut where its next term is below
// the rounding.

constexpr double pi = 3.14159265358979323846;
constexpr double log_root_two_pi = 0.91893853320467274178;
constexpr double ln2 = 0.69314718055994530942;
// Few enough bits that a multiple by an exponent is exact in float32.
constexpr double ln2_high = 0.693359375;
constexpr double ln2_low = -2.12194440054690582767878541823e-4;

constexpr double inverse_factorial(int n) { return n <= 1 ? 1 : inverse_factorial(n - 1) / n; }
constexpr double alternating(int k) { return k % 2 == 0 ? 1 : -1; }

/// B(2 k + 2)
constexpr double bernoulli(int k) {
  switch (k) {
    case 0: return 1. / 6;
    case 1: return -1. / 30;
    case 2: return 1. / 42;
    case 3: return -1. / 30;
    case 4: return 5. / 66;
    case 5: return -691. / 2730;
    default: return 7. / 6;
  }
}

enum class Series : unsigned char { Expm1, Atanh, Sin, Cos, Erf, Stirling, Digamma };

constexpr double coefficient(Series series, int k) {
  switch (series) {
    case Series::Expm1: return inverse_factorial(k + 1);
    case Series::Atanh: return 2. / (2 * k + 1);
    case Series::Sin: return alternating(k) * inverse_factorial(2 * k + 1);
    case Series::Cos: return alternating(k) * inverse_factorial(2 * k);
    case Series::Erf: return alternating(k) * inverse_factorial(k) / (2 * k + 1);
    case Series::Stirling: return bernoulli(k) / ((2 * k + 1) * (2 * k + 2));
    default: return bernoulli(k) / (2 * k + 2);
  }
}

/// The sum of coefficient(k) x^k, with this many terms in single and in double precision.
template <Series S, int Single, int Double, int K = 0, class V>
PPL_INLINE V series(V x) {
  constexpr double c = coefficient(S, K);
  if constexpr (K + 1 == (is_single<V> ? Single : Double)) {
    return V(c);
  } else {
    return fused(series<S, Single, Double, K + 1>(x), x, V(c));
  }
}

template <class V>
PPL_INLINE V not_a_number() {
  return infinity<V>() * V(0);
}

// Arithmetic and comparisons.

template <class V>
PPL_INLINE V negate(V x) {
  return -x;
}
template <class V>
PPL_INLINE V absolute(V x) {
  return magnitude(x);
}
template <class V>
PPL_INLINE V add(V a, V b) {
  return a + b;
}
template <class V>
PPL_INLINE V subtract(V a, V b) {
  return a - b;
}
template <class V>
PPL_INLINE V multiply(V a, V b) {
  return a * b;
}
template <class V>
PPL_INLINE V divide(V a, V b) {
  return a / b;
}
template <class V>
PPL_INLINE V multiply_add(V a, V b, V c) {
  return fused(a, b, c);
}
template <class V>
PPL_INLINE auto is_nan(V x) {
  return !(x == x);
}  // NOLINT(misc-redundant-expression)
template <class V>
PPL_INLINE V larger(V a, V b) {
  return select(is_nan(b), b, select(a < b, b, a));
}
template <class V>
PPL_INLINE V smaller(V a, V b) {
  return select(is_nan(b), b, select(b < a, b, a));
}
template <class V>
PPL_INLINE V gate(V x, V value) {
  return select(x == V(0), V(0), value);
}
template <class V>
PPL_INLINE auto less(V a, V b) {
  return a < b;
}
template <class V>
PPL_INLINE auto less_or_equal(V a, V b) {
  return a <= b;
}
template <class V>
PPL_INLINE auto same(V a, V b) {
  return a == b;
}
template <class V>
PPL_INLINE V round_down(V x) {
  return floored(x);
}
template <class V>
PPL_INLINE V square_root(V x) {
  return root(x);
}
template <class V>
PPL_INLINE V sine(V x) {
  return library_sin(x);
}
template <class V>
PPL_INLINE V cosine(V x) {
  return library_cos(x);
}
template <class V>
PPL_INLINE V arc_tangent(V x) {
  return library_atan(x);
}
template <class V>
PPL_INLINE V power(V x, V y) {
  return library_pow(x, y);
}

/// For single numbers. A real that an integer cannot hold saturates, and NaN gives 0; left to the
/// hardware, that would differ between devices.
template <class To, class From>
PPL_INLINE To converted(From x) {
  if constexpr (To(0.5) == 0 && From(0.5) != 0) {
    constexpr To most = To(sizeof(To) == 4 ? 0x7FFFFFFF : 0x7FFFFFFFFFFFFFFF);
    constexpr From limit = From(sizeof(To) == 4 ? 0x1p31 : 0x1p63);
    const From raised = x < -limit ? -limit : x;
    const To below = To(raised < limit ? raised : From(0));
    return below | (-To(x >= limit) & most);  // Free of branches, so that it vectorises.
  } else {
    return To(x);
  }
}

// Exponentials and logarithms.

/// For |x| up to ln(2) / 2.
template <class V>
PPL_INLINE V expm1_over_x(V x) {
  return series<Series::Expm1, 7, 13>(x);
}

template <class V>
PPL_INLINE V exponential(V x) {
  // Beyond these the result is zero or infinite anyway. A NaN passes through both.
  const V low(is_single<V> ? -105 : -750);
  const V high(is_single<V> ? 105 : 750);
  x = select(x < low, low, x);
  x = select(high < x, high, x);
  const V n = nearest(x * V(1 / ln2));
  const V r = fused(n, V(-ln2_low), fused(n, V(-ln2_high), x));
  return scaled(fused(r, expm1_over_x(r), V(1)), n);
}

template <class V>
PPL_INLINE V exp_minus_one(V x) {
  return select(magnitude(x) < V(ln2 / 2), x * expm1_over_x(x), exponential(x) - V(1));
}

/// log(x 2^shift), for a normal, positive and finite x.
template <class V>
PPL_INLINE V plain_logarithm(V x, V shift) {
  const V mantissa = mantissa_of(x);
  const auto high = V(1.4142135623730951) < mantissa;
  const V m = select(high, mantissa * V(0.5), mantissa);
  const V n = exponent_of(x) + select(high, shift + V(1), shift);
  const V s = (m - V(1)) / (m + V(1));
  return fused(n, V(ln2_high), fused(s, series<Series::Atanh, 5, 11>(s * s), n * V(ln2_low)));
}

template <class V>
PPL_INLINE V logarithm(V x) {
  const auto subnormal = x < V(is_single<V> ? 0x1p-126 : 0x1p-1022);
  const V y = plain_logarithm(select(subnormal, x * V(0x1p54), x), select(subnormal, V(-54), V(0)));
  const V edge = select(x == V(0), -infinity<V>(), select(x < V(0), not_a_number<V>(), x));
  return select((V(0) < x) & (x < infinity<V>()), y, edge);
}

template <class V>
PPL_INLINE V log_one_plus(V x) {
  const V u = V(1) + x;
  const V lost = (x - (u - V(1))) / u;
  return logarithm(u) + select(is_nan(lost), V(0), lost);
}

template <class V>
PPL_INLINE V log_add_exp(V a, V b) {
  const V gap = select(a == b, V(0), magnitude(a - b));  // Equal infinities have no difference.
  return larger(a, b) + log_one_plus(exponential(-gap));
}

/// u - log(1 + u), given that logarithm. Near zero it is 2 atanh(s) for s = u / (2 + u), and u less
/// its first term is u s.
template <class V>
PPL_INLINE V deviance(V u, V log_one_plus_u) {
  const V s = u / (V(2) + u);
  const V near = s * (u - s * s * series<Series::Atanh, 6, 13, 1>(s * s));
  return select(magnitude(u) < V(0.4), near, u - log_one_plus_u);
}

template <class V>
PPL_INLINE V logistic(V x) {
  const V e = exponential(-magnitude(x));
  return select(x < V(0), e, V(1)) / (V(1) + e);
}

template <class V>
PPL_INLINE V hyperbolic_tan(V x) {
  const V e = exp_minus_one(V(-2) * magnitude(x));
  return select(x < V(0), e, -e) / (V(2) + e);
}

// sin(pi t) and cos(pi t), for |t| up to 1/2.

template <class V>
PPL_INLINE V sin_pi(V t) {
  const V x = t * V(pi);
  return x * series<Series::Sin, 7, 11>(x * x);
}

template <class V>
PPL_INLINE V cos_pi(V t) {
  const V x = t * V(pi);
  return series<Series::Cos, 7, 12>(x * x);
}

/// The two normal draws of one pair of uniform ones; see `draws::Polar`.
template <class V>
PPL_INLINE void box_muller(V radial, V turn, V& by_cosine, V& by_sine) {
  const V radius = root(V(-2) * plain_logarithm(radial, V(0)));
  const V s = sin_pi(turn);
  by_cosine = radius * fused(V(-2) * s, s, V(1));
  by_sine = radius * (V(2) * s * cos_pi(turn));
}
