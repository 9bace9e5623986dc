// A Highway vector with the interface that device/formulas.inl asks for. A kernel file includes
// this inside its namespace for each instruction set.

namespace hn = hwy::HWY_NAMESPACE;

#include "cpu/watch.inl"

#define PPL_INLINE HWY_INLINE

template <class T>
using Tag = hn::ScalableTag<T>;

template <class T>
constexpr std::int64_t lanes = hn::MaxLanes(Tag<T>());

template <class T>
struct Lanes {
  HWY_INLINE Lanes(hn::Vec<Tag<T>> raw) : raw(raw) {}
  HWY_INLINE explicit Lanes(double value) : raw(hn::Set(Tag<T>(), static_cast<T>(value))) {}

  hn::Vec<Tag<T>> raw;
};

template <class T>
struct Mask {
  hn::Mask<Tag<T>> raw;
};

template <class T>
HWY_INLINE Lanes<T> load(const T* from) {
  watch_read(from);
  return load_unwatched(Tag<T>(), from);
}
template <class T>
HWY_INLINE void store(Lanes<T> x, T* to) {
  watch_write(to, sizeof(x));
  hn::StoreU(x.raw, Tag<T>(), to);
}
template <class T>
HWY_INLINE Mask<T> first_lanes(std::int64_t count) {
  return {hn::FirstN(Tag<T>(), count)};
}

/// Leaves the memory of the other lanes untouched: another thread may own it.
template <class T>
HWY_INLINE void store_first(Lanes<T> x, std::int64_t count, T* to) {
  if (count >= lanes<T>) {
    store(x, to);
    return;
  }
#if HWY_MEM_OPS_MIGHT_FAULT
  std::array<T, lanes<T>> all;
  store(x, all.data());
  std::copy_n(all.begin(), count, to);
#else
  hn::BlendedStore(x.raw, first_lanes<T>(count).raw, Tag<T>(), to);
#endif
}

template <class T>
HWY_INLINE Lanes<T> operator-(Lanes<T> x) {
  return hn::Neg(x.raw);
}
template <class T>
HWY_INLINE Lanes<T> operator+(Lanes<T> a, Lanes<T> b) {
  return hn::Add(a.raw, b.raw);
}
template <class T>
HWY_INLINE Lanes<T> operator-(Lanes<T> a, Lanes<T> b) {
  return hn::Sub(a.raw, b.raw);
}
template <class T>
HWY_INLINE Lanes<T> operator*(Lanes<T> a, Lanes<T> b) {
  return hn::Mul(a.raw, b.raw);
}
template <class T>
HWY_INLINE Lanes<T> operator/(Lanes<T> a, Lanes<T> b) {
  return hn::Div(a.raw, b.raw);
}
template <class T>
HWY_INLINE Mask<T> operator<(Lanes<T> a, Lanes<T> b) {
  return {hn::Lt(a.raw, b.raw)};
}
template <class T>
HWY_INLINE Mask<T> operator==(Lanes<T> a, Lanes<T> b) {
  return {hn::Eq(a.raw, b.raw)};
}
template <class T>
HWY_INLINE Mask<T> operator!(Mask<T> m) {
  return {hn::Not(m.raw)};
}
template <class T>
HWY_INLINE Mask<T> operator&(Mask<T> a, Mask<T> b) {
  return {hn::And(a.raw, b.raw)};
}
template <class T>
HWY_INLINE Mask<T> operator|(Mask<T> a, Mask<T> b) {
  return {hn::Or(a.raw, b.raw)};
}
template <class T>
HWY_INLINE bool any(Mask<T> m) {
  return !hn::AllFalse(Tag<T>(), m.raw);
}
template <class T>
HWY_INLINE Lanes<T> magnitude(Lanes<T> x) {
  return hn::Abs(x.raw);
}
template <class T>
HWY_INLINE Lanes<T> root(Lanes<T> x) {
  return hn::Sqrt(x.raw);
}
template <class T>
HWY_INLINE T sum_of(Lanes<T> x) {
  return hn::GetLane(hn::SumOfLanes(Tag<T>(), x.raw));
}

template <class T>
HWY_INLINE Lanes<T> select(Mask<T> m, Lanes<T> a, Lanes<T> b) {
  return hn::IfThenElse(m.raw, a.raw, b.raw);
}

template <class T>
HWY_INLINE Lanes<T> fused(Lanes<T> a, Lanes<T> b, Lanes<T> c) {
  return hn::MulAdd(a.raw, b.raw, c.raw);
}

template <class T, class Function>
HWY_INLINE Lanes<T> lane_by_lane(Lanes<T> x, Lanes<T> y, Function function) {
  std::array<T, lanes<T>> xs;
  std::array<T, lanes<T>> ys;
  store(x, xs.data());
  store(y, ys.data());
  for (std::int64_t i = 0; i < lanes<T>; ++i) xs[i] = function(xs[i], ys[i]);
  return load(xs.data());
}

template <class T>
HWY_INLINE Lanes<T> library_sin(Lanes<T> x) {
  return lane_by_lane(x, x, [](T a, T) { return std::sin(a); });
}

template <class T>
HWY_INLINE Lanes<T> library_cos(Lanes<T> x) {
  return lane_by_lane(x, x, [](T a, T) { return std::cos(a); });
}

template <class T>
HWY_INLINE Lanes<T> library_atan(Lanes<T> x) {
  return lane_by_lane(x, x, [](T a, T) { return std::atan(a); });
}

template <class T>
HWY_INLINE Lanes<T> library_pow(Lanes<T> x, Lanes<T> y) {
  return lane_by_lane(x, y, [](T a, T b) { return std::pow(a, b); });
}

// Highway's one-lane fallback rounds through an integer, which large doubles overflow.
#if HWY_TARGET == HWY_SCALAR
template <class T>
HWY_INLINE Lanes<T> nearest(Lanes<T> x) {
  return Lanes<T>(std::nearbyint(x.raw.raw));
}
template <class T>
HWY_INLINE Lanes<T> floored(Lanes<T> x) {
  return Lanes<T>(std::floor(x.raw.raw));
}
#else
template <class T>
HWY_INLINE Lanes<T> nearest(Lanes<T> x) {
  return hn::Round(x.raw);
}
template <class T>
HWY_INLINE Lanes<T> floored(Lanes<T> x) {
  return hn::Floor(x.raw);
}
#endif

template <class V>
constexpr bool is_single = std::is_same_v<V, Lanes<float>>;

template <class V>
HWY_INLINE V infinity() {
  return V(std::numeric_limits<double>::infinity());
}

template <class T>
struct Bits {
  using Word = hwy::MakeUnsigned<T>;
  static constexpr int fraction = std::numeric_limits<T>::digits - 1;
  static constexpr int bias = std::numeric_limits<T>::max_exponent - 1;
  /// Adding this to a small whole number leaves that number in the low bits.
  static constexpr double unit_at_last_bit = static_cast<double>(Word{1} << fraction);

  static HWY_INLINE auto of(Lanes<T> x) { return hn::BitCast(Tag<Word>(), x.raw); }
  static HWY_INLINE Lanes<T> as_real(hn::Vec<Tag<Word>> bits) {
    return hn::BitCast(Tag<T>(), bits);
  }
};

template <class T>
HWY_INLINE Lanes<T> exponent_of(Lanes<T> x) {
  using B = Bits<T>;
  const auto biased = hn::ShiftRight<B::fraction>(B::of(x));
  return B::as_real(hn::Or(biased, B::of(Lanes<T>(B::unit_at_last_bit)))) -
         Lanes<T>(B::unit_at_last_bit + B::bias);
}

template <class T>
HWY_INLINE Lanes<T> mantissa_of(Lanes<T> x) {
  using B = Bits<T>;
  const auto fraction = hn::AndNot(B::of(-infinity<Lanes<T>>()), B::of(x));
  return B::as_real(hn::Or(fraction, B::of(Lanes<T>(1))));
}

template <class T>
HWY_INLINE Lanes<T> power_of_two(Lanes<T> n) {
  using B = Bits<T>;
  return B::as_real(hn::ShiftLeft<B::fraction>(B::of(n + Lanes<T>(B::unit_at_last_bit + B::bias))));
}

template <class T>
HWY_INLINE Lanes<T> scaled(Lanes<T> x, Lanes<T> n) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  if constexpr (is_single<Lanes<T>>) {
    return hn::Vec<Tag<T>>{_mm512_maskz_scalef_ps(0xFFFF, x.raw.raw, n.raw.raw)};
  } else {
    return hn::Vec<Tag<T>>{_mm512_maskz_scalef_pd(0xFF, x.raw.raw, n.raw.raw)};
  }
#else
  // In two steps, since the result may be subnormal or infinite.
  const Lanes<T> half = nearest(n * Lanes<T>(0.5));
  return x * power_of_two(half) * power_of_two(n - half);
#endif
}

// Single numbers, for the integers and for what the compiler vectorises by itself.

template <class T>
HWY_INLINE T select(bool condition, T a, T b) {
  return condition ? a : b;
}

template <std::integral T>
HWY_INLINE T magnitude(T x) {
  return x < 0 ? -x : x;
}
template <std::integral T>
HWY_INLINE T fused(T a, T b, T c) {
  return a * b + c;
}

#include "device/formulas.inl"
// After the formulas.
#include "device/special.inl"

#undef PPL_INLINE
