// Instantiates device/formulas.inl on a type that records each operation, where cpu/lanes.inl
// performs it. The two take the same steps, so that they round alike.
#include <concepts>
#include <deque>
#include <limits>
#include <utility>

#include "cpu/native/packs.hpp"

namespace ppl::cpu::native {
namespace {
namespace recording {

struct Tape {
  const Packs& packs;
  std::deque<Pack> values{};
};

/// That of the formula in progress, which makes its constants from a number alone.
thread_local Tape* tape = nullptr;

template <DType D>
class Recorded {
 public:
  explicit Recorded(Pack pack) : pack_(&tape->values.emplace_back(std::move(pack))) {}
  explicit Recorded(double number) : Recorded(tape->packs.constant(D, number)) {}

  const Pack& pack() const { return *pack_; }

 private:
  const Pack* pack_;
};

template <DType D>
constexpr bool is_wide = D == DType::Float64 || D == DType::Int64;
template <DType D>
constexpr bool is_whole = D == DType::Int32 || D == DType::Int64;
template <DType D>
using Mask = Recorded<is_wide<D> ? DType::Int64 : DType::Int32>;

template <DType D>
Recorded<D> with_bits(std::int64_t bits) {
  return Recorded<D>(tape->packs.bits(D, bits));
}

template <DType D>
Recorded<D> record(Opcode code, const auto&... in) {
  return Recorded<D>(tape->packs.each(code, D, in.pack()...));
}

#define PPL_OPERATOR(symbol, code)                                          \
  template <DType D>                                                        \
  Recorded<D> operator symbol(const Recorded<D>& a, const Recorded<D>& b) { \
    return record<D>(Opcode::code, a, b);                                   \
  }
PPL_OPERATOR(+, Add)
PPL_OPERATOR(-, Sub)
PPL_OPERATOR(*, Mul)
PPL_OPERATOR(/, Div)
PPL_OPERATOR(&, And)
PPL_OPERATOR(|, Or)
PPL_OPERATOR(^, Xor)
#undef PPL_OPERATOR

template <DType D>
Mask<D> compare(Opcode code, const Recorded<D>& a, const Recorded<D>& b) {
  return Mask<D>(tape->packs.each(code, mask_type(D), a.pack(), b.pack()));
}
template <DType D>
Recorded<D> operator!(const Recorded<D>& mask) {
  return mask ^ with_bits<D>(-1);
}
template <DType D>
Mask<D> operator<(const Recorded<D>& a, const Recorded<D>& b) {
  return compare(Opcode::Less, a, b);
}
template <DType D>
Mask<D> operator<=(const Recorded<D>& a, const Recorded<D>& b) {
  return is_whole<D> ? !(b < a) : compare(Opcode::LessEqual, a, b);
}
template <DType D>
Mask<D> operator==(const Recorded<D>& a, const Recorded<D>& b) {
  return compare(Opcode::Equal, a, b);
}

template <DType D>
Recorded<D> select(const Mask<D>& mask, const Recorded<D>& a, const Recorded<D>& b) {
  return record<D>(Opcode::Select, mask, a, b);
}
template <DType D>
Recorded<D> operator-(const Recorded<D>& x) {
  return is_whole<D> ? Recorded<D>(0) - x : x ^ Recorded<D>(-0.0);
}
template <DType D>
Recorded<D> magnitude(const Recorded<D>& x) {
  if (is_whole<D>) return select(x < Recorded<D>(0), -x, x);
  return x & with_bits<D>(is_wide<D> ? std::numeric_limits<std::int64_t>::max()
                                     : std::numeric_limits<std::int32_t>::max());
}
template <DType D>
Recorded<D> fused(const Recorded<D>& a, const Recorded<D>& b, const Recorded<D>& c) {
  return is_whole<D> ? a * b + c : record<D>(Opcode::MulAdd, a, b, c);
}
template <DType D>
Recorded<D> root(const Recorded<D>& x) {
  return record<D>(Opcode::Sqrt, x);
}
template <DType D>
Recorded<D> nearest(const Recorded<D>& x) {
  return record<D>(Opcode::Nearest, x);
}
template <DType D>
Recorded<D> floored(const Recorded<D>& x) {
  return record<D>(Opcode::Floor, x);
}

template <class V>
constexpr bool is_single = std::same_as<V, Recorded<DType::Float32>>;

template <class V>
V infinity() {
  return V(std::numeric_limits<double>::infinity());
}

template <DType D>
struct Layout {
  static constexpr int fraction = is_wide<D> ? 52 : 23;
  static constexpr int bias = is_wide<D> ? 1023 : 127;
  /// Adding this to a small whole number leaves that number in the low bits.
  static constexpr auto unit_at_last_bit = static_cast<double>(std::int64_t{1} << fraction);

  static Recorded<D> shifted(Opcode code, const Recorded<D>& x) {
    return Recorded<D>(tape->packs.each(code, D, x.pack(), {}, {}, fraction));
  }
};

template <DType D>
Recorded<D> exponent_of(const Recorded<D>& x) {
  using L = Layout<D>;
  return (L::shifted(Opcode::ShiftRight, x) | Recorded<D>(L::unit_at_last_bit)) -
         Recorded<D>(L::unit_at_last_bit + L::bias);
}

template <DType D>
Recorded<D> mantissa_of(const Recorded<D>& x) {
  return (x & with_bits<D>((std::int64_t{1} << Layout<D>::fraction) - 1)) | Recorded<D>(1);
}

template <DType D>
Recorded<D> power_of_two(const Recorded<D>& n) {
  using L = Layout<D>;
  return L::shifted(Opcode::ShiftLeft, n + Recorded<D>(L::unit_at_last_bit + L::bias));
}

template <DType D>
Recorded<D> scaled(const Recorded<D>& x, const Recorded<D>& n) {
  if (tape->packs.has_avx512()) return record<D>(Opcode::Scale, x, n);
  // In two steps, since the result may be subnormal or infinite.
  const Recorded<D> half = nearest(n * Recorded<D>(0.5));
  return x * power_of_two(half) * power_of_two(n - half);
}

#define PPL_INLINE
#include "device/formulas.inl"
// After the formulas.
#include "device/special.inl"
#undef PPL_INLINE

template <DType D, int Arity, int Cost>
Pack inlined(const auto& formula, const std::vector<Pack>& in) {
  if constexpr (Cost > most_inlined_cost) {
    return {};
  } else {
    return [&]<std::size_t... K>(std::index_sequence<K...>) {
      return formula(Recorded<D>(in[K])...).pack();
    }(std::make_index_sequence<Arity>());
  }
}

template <DType D>
Pack formula_on(Fn fn, const std::vector<Pack>& in) {
#define PPL_RECORD(name, formula, arity, cost) \
  if (fn == Fn::name)                          \
    return inlined<D, arity, cost>([](const auto&... x) { return formula(x...); }, in);
  PPL_ARITHMETIC(PPL_RECORD)
  PPL_COMPARISONS(PPL_RECORD)
  if constexpr (!is_whole<D>) {
    PPL_REAL_FUNCTIONS(PPL_RECORD)
  }
#undef PPL_RECORD
  return {};
}

}  // namespace recording
}  // namespace

Pack record_formula(const Packs& packs, Fn fn, DType dtype, const std::vector<Pack>& operands) {
  using namespace recording;
  Tape own{packs};
  tape = &own;
  const auto formula = dtype == DType::Float32   ? formula_on<DType::Float32>
                       : dtype == DType::Float64 ? formula_on<DType::Float64>
                       : dtype == DType::Int64   ? formula_on<DType::Int64>
                                                 : formula_on<DType::Int32>;
  Pack result = formula(fn, operands);
  tape = nullptr;
  return result;
}

}  // namespace ppl::cpu::native
