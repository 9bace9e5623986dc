// The special functions among the elementwise primitives. The text follows formulas.inl, on the
// same terms.

// The error functions.

constexpr double two_over_root_pi = 1.12837916709551257390;

/// Of the Chebyshev series of (x + 1/2) erfcx(x) in (x - 4) / (x + 4), from its values at 48 nodes.
constexpr double erfcx_coefficient(int k) {
  constexpr double all[] = {0.58874160026872435,    -0.0036303983101509502, -0.040632561618092499,
                            0.030046064020611125,   -0.01437696779013833,   0.00529783168173643,
                            -0.0015684636472771321, 3.728247186268092e-4,   -6.8484825150502703e-5,
                            8.5919308001504686e-6,  -3.5791823117251734e-7, -1.2130699721224766e-7,
                            2.7882854697851782e-8,  -1.0528934756904747e-9, -5.8589446759424784e-10,
                            9.549177586228344e-11,  7.0443588210440648e-12, -3.4505541602404075e-12,
                            4.5839791820556466e-14, 1.0727254143277276e-13, -7.3582875135053121e-15,
                            -3.334337559385204e-15, 3.7522992549400415e-16, 1.11004650333316e-16};
  return all[k];
}

/// Clenshaw's recurrence, from term `K` down.
template <int K, class V>
PPL_INLINE V erfcx_series(V t, V next, V after) {
  constexpr double c = erfcx_coefficient(K);
  if constexpr (K == 0) {
    return fused(t, next, V(c) - after);
  } else {
    return erfcx_series<K - 1>(t, fused(t + t, next, V(c) - after), next);
  }
}

template <class V>
PPL_INLINE V scaled_erfc_from_zero(V x) {
  constexpr int last = is_single<V> ? 12 : 23;
  return erfcx_series<last>(V(1) - V(8) / (x + V(4)), V(0), V(0)) / (x + V(0.5));
}

template <class V>
PPL_INLINE V scaled_erfc(V x) {
  const auto negative = x < V(0);
  const V y = scaled_erfc_from_zero(magnitude(x));
  return any(negative) ? select(negative, V(2) * exponential(x * x) - y, y) : y;
}

template <class V>
PPL_INLINE V error_function(V x) {
  const V near = V(two_over_root_pi) * x * series<Series::Erf, 11, 18>(x * x);
  const V far = V(1) - exponential(-x * x) * scaled_erfc_from_zero(magnitude(x));
  return select(magnitude(x) < V(1), near, select(x < V(0), -far, far));
}

// The gamma functions: the asymptotic series, after a recurrence that lifts small arguments.

template <class V>
constexpr int gamma_shift = is_single<V> ? 4 : 10;

template <class V>
PPL_INLINE V log_gamma_from_zero(V x) {
  // No further than needed, since the two terms below cancel more the further it goes.
  const V shift = select(x < V(gamma_shift<V>), V(gamma_shift<V>) - floored(x), V(0));
  V product(1);
  for (int i = 0; i < gamma_shift<V>; ++i) product = product * select(V(i) < shift, x + V(i), V(1));
  const V z = x + shift;
  const V w = V(1) / z;
  const V tail = fused(w, series<Series::Stirling, 4, 7>(w * w), V(log_root_two_pi - 0.5));
  const V y = fused(z - V(0.5), logarithm(z) - V(1), tail) - logarithm(product);
  return select((x == V(1)) | (x == V(2)), V(0), y);
}

template <class V>
PPL_INLINE V log_gamma(V x) {
  const auto negative = x < V(0);
  const V y = log_gamma_from_zero(select(negative, V(1) - x, x));
  if (!any(negative)) return y;
  const V reflected = logarithm(V(pi) / magnitude(sin_pi(x - nearest(x)))) - y;
  return select(negative, select(x == nearest(x), infinity<V>(), reflected), y);
}

template <class V>
PPL_INLINE V digamma_from_zero(V x) {
  const auto small = x < V(gamma_shift<V>);
  V numerator(1);
  V denominator = x;
  for (int i = 1; i < gamma_shift<V>; ++i) {
    numerator = fused(numerator, x + V(i), denominator);
    denominator = denominator * (x + V(i));
  }
  const V z = select(small, x + V(gamma_shift<V>), x);
  const V w = V(1) / z;
  const V tail = w * fused(w, series<Series::Digamma, 4, 7>(w * w), V(0.5));
  return logarithm(z) - tail - select(small, numerator / denominator, V(0));
}

template <class V>
PPL_INLINE V digamma(V x) {
  const auto negative = x < V(0);
  const V y = digamma_from_zero(select(negative, V(1) - x, x));
  if (!any(negative)) return y;
  const V t = x - nearest(x);
  const V reflected = y - V(pi) * cos_pi(t) / sin_pi(t);
  return select(negative, select(t == V(0), not_a_number<V>(), reflected), y);
}

/// log_gamma(x) less Stirling's approximation, for positive x.
template <class V>
PPL_INLINE V stirling_error(V x) {
  const auto small = x < V(gamma_shift<V>);
  const V w = V(1) / x;
  const V far = w * series<Series::Stirling, 4, 7>(w * w);
  if (!any(small)) return far;
  const V approximation = fused(x - V(0.5), logarithm(x), V(log_root_two_pi) - x);
  return select(small, log_gamma_from_zero(x) - approximation, far);
}

/// Its derivative.
template <class V>
PPL_INLINE V stirling_slope(V x) {
  const auto small = x < V(gamma_shift<V>);
  const V w = V(1) / x;
  const V far = -w * w * series<Series::Digamma, 4, 7>(w * w);
  if (!any(small)) return far;
  return select(small, digamma_from_zero(x) - logarithm(x) + V(0.5) * w, far);
}
