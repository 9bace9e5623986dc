// What a draw is, for every device: Philox4x32-10 (Salmon et al. 2011) and the way in which places
// map to its words. The text has no includes, and needs the C maths functions in scope, and
// PPL_OUTLINE for the long functions that a kernel should call, not copy.

struct Place {
  unsigned long long key;
  long long stream;
  long long index;
};

struct Words {
  unsigned a, b, c, d;
};

constexpr unsigned philox_multiplier_0 = 0xD2511F53U;
constexpr unsigned philox_multiplier_1 = 0xCD9E8D57U;
constexpr unsigned philox_increment_0 = 0x9E3779B9U;
constexpr unsigned philox_increment_1 = 0xBB67AE85U;
constexpr int philox_rounds = 10;

inline unsigned low_word(unsigned long long x) { return static_cast<unsigned>(x); }
inline unsigned high_word(unsigned long long x) { return static_cast<unsigned>(x >> 32); }

inline Words philox(unsigned long long key, unsigned long long counter, unsigned long long stream) {
  Words w{low_word(counter), high_word(counter), low_word(stream), high_word(stream)};
  unsigned key_0 = low_word(key);
  unsigned key_1 = high_word(key);
  for (int round = 0; round < philox_rounds; ++round) {
    const unsigned long long p = 1ULL * philox_multiplier_0 * w.a;
    const unsigned long long q = 1ULL * philox_multiplier_1 * w.c;
    w = {high_word(q) ^ w.b ^ key_0, low_word(q), high_word(p) ^ w.d ^ key_1, low_word(p)};
    key_0 += philox_increment_0;
    key_1 += philox_increment_1;
  }
  return w;
}

// A group of 64 places shares 16 counters: the first 16 places take their first words, the next 16
// their second, and so on. A vector unit thus fills consecutive places without shuffling.
constexpr int group_size = 64;
constexpr int group_counters = 16;

inline long long counter_of(long long index) { return (index >> 6 << 4) + (index & 15); }
inline int word_of(long long index) { return static_cast<int>(index >> 4) & 3; }

// These are exact in float32, so that both precisions see the same draws.
inline float open_unit(unsigned word) { return (static_cast<float>(word >> 9) + 0.5F) * 0x1p-23F; }
inline float radial_unit(unsigned word) { return (static_cast<float>(word >> 8) + 1) * 0x1p-24F; }

inline float uniform(Place at) {
  const Words w = philox(at.key, counter_of(at.index), at.stream);
  const int word = word_of(at.index);
  if (word < 2) return open_unit(word == 0 ? w.a : w.b);
  return open_unit(word == 2 ? w.c : w.d);
}

/// A normal draw is sqrt(-2 log radial) times the sine or cosine of 2 pi turn (Box and Muller).
struct Polar {
  float radial;
  float turn;
  bool sine;
};

inline Polar polar(Place at) {
  const Words w = philox(at.key, counter_of(at.index), at.stream);
  const int word = word_of(at.index);
  return {radial_unit(word < 2 ? w.a : w.c), open_unit(word < 2 ? w.b : w.d) - 0.5F, word % 2 == 1};
}

inline double wide_unit(unsigned high, unsigned low) {
  return (static_cast<double>(high) * 0x1p20 + static_cast<double>(low >> 12) + 0.5) * 0x1p-52;
}

/// Inversion at small rates, and transformed rejection (Hoermann 1993, PTRS) at large ones.
PPL_OUTLINE double poisson(Place at, double rate) {
  if (!(rate >= 0)) return sqrt(rate);  // NaN
  if (rate > 0x1p62) return rate;
  if (rate < 10) {
    const Words w = philox(at.key, at.index, at.stream);
    double u = wide_unit(w.a, w.b);
    double count = 0;
    double mass = exp(-rate);
    while (u > mass && mass > 0) {
      u -= mass;
      mass *= rate / ++count;
    }
    return count;
  }
  const double b = 0.931 + 2.53 * sqrt(rate);
  const double a = -0.059 + 0.02483 * b;
  for (unsigned long long attempt = 0;; ++attempt) {
    const Words w = philox(at.key + attempt, at.index, at.stream);
    const double u = wide_unit(w.a, w.b) - 0.5;
    const double v = wide_unit(w.c, w.d);
    const double edge = 0.5 - fabs(u);
    const double count = floor((2 * a / edge + b) * u + rate + 0.43);
    if (edge >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return count;
    if (count < 0 || (edge < 0.013 && v > edge)) continue;
    const double hat = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b);
    if (log(hat) <= count * log(rate) - rate - lgamma(count + 1)) return count;
  }
}

inline double word_unit(unsigned word) { return (static_cast<double>(word) + 0.5) * 0x1p-32; }

/// The logarithm of a draw from Gamma(shape, 1), by rejection (Marsaglia and Tsang 2000). Below a
/// shape of 1 it is Gamma(shape + 1) times U^(1 / shape), which only its logarithm can hold.
PPL_OUTLINE double log_gamma_draw(Place at, double shape) {
  if (!(shape > 0 && shape < 0x1p100)) return log(shape);
  const double d = (shape < 1 ? shape + 1 : shape) - 1. / 3;
  for (unsigned long long attempt = 0;; ++attempt) {
    const Words w = philox(at.key + attempt, at.index, at.stream);
    const double z = sqrt(-2 * log(word_unit(w.a))) * cos(3.141592653589793 * word_unit(w.b));
    const double t = z / sqrt(9 * d);
    if (t <= -1) continue;
    const double log_cube = 3 * log1p(t);
    const double u = word_unit(w.c);
    if (u < 1 - 0.0331 * z * z * z * z ||
        log(u) < 0.5 * z * z + d * (log_cube - t * (3 + t * (3 + t)))) {
      return log(d) + log_cube + (shape < 1 ? log(word_unit(w.d)) / shape : 0);
    }
  }
}
