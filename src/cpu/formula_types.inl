// From an op and its types to a kernel. `Kernels` makes those: `real` for a formula on vectors of
// one real type, `mixed` for one on single numbers of any types, and `draw`.

/// A formula of one to three operands as a type, so that a loop can inline it.
#define PPL_FORMULA(name, formula, arity, cost)             \
  struct name##Formula {                                    \
    [[maybe_unused]] static constexpr int operands = arity; \
    template <class... V>                                   \
    static HWY_INLINE auto of(V... x) {                     \
      return formula(x...);                                 \
    }                                                       \
  };
PPL_ARITHMETIC(PPL_FORMULA)
PPL_REAL_FUNCTIONS(PPL_FORMULA)
PPL_COMPARISONS(PPL_FORMULA)
#undef PPL_FORMULA

template <class To, bool IsTruth = false>
struct CastFormula {
  template <class From>
  static HWY_INLINE To of(From x) {
    return IsTruth ? static_cast<To>(x != 0) : converted<To>(x);
  }
};

/// On the bits, since a compiler leaves a choice between reals as a branch for each element.
struct WhereFormula {
  template <class T>
  static HWY_INLINE T of(std::int32_t condition, T a, T b) {
    using Word = hwy::MakeUnsigned<T>;
    const Word mask = -static_cast<Word>(condition != 0);
    return __builtin_bit_cast(
        T, (__builtin_bit_cast(Word, a) & mask) | (__builtin_bit_cast(Word, b) & ~mask));
  }
};

template <class Kernels, class Formula, class T>
auto arithmetic_kernel() {
  if constexpr (std::floating_point<T>) {
    return Kernels::template real<Formula, T>();
  } else if constexpr (Formula::operands == 1) {
    return Kernels::template mixed<Formula, T, T>();
  } else if constexpr (Formula::operands == 2) {
    return Kernels::template mixed<Formula, T, T, T>();
  } else {
    return Kernels::template mixed<Formula, T, T, T, T>();
  }
}

template <class Kernels, class Formula, class T>
typename Kernels::Kernel real_kernel() {
  if constexpr (std::floating_point<T>) return Kernels::template real<Formula, T>();
  return nullptr;
}

template <class Kernels, class From>
typename Kernels::Kernel cast_kernel(DType to) {
  using Int32 = std::int32_t;
  using Int64 = std::int64_t;
  switch (to) {
    case DType::Bool: return Kernels::template mixed<CastFormula<Int32, true>, Int32, From>();
    case DType::Int32: return Kernels::template mixed<CastFormula<Int32>, Int32, From>();
    case DType::Int64: return Kernels::template mixed<CastFormula<Int64>, Int64, From>();
    case DType::Float32: return Kernels::template mixed<CastFormula<float>, float, From>();
    case DType::Float64: return Kernels::template mixed<CastFormula<double>, double, From>();
  }
  return nullptr;
}

template <class Kernels, class T>
typename Kernels::Kernel kernel_on(Fn fn, DType result) {
#define PPL_ARITHMETIC_CASE(name, ...) \
  case Fn::name: return arithmetic_kernel<Kernels, name##Formula, T>();
#define PPL_REAL_CASE(name, ...) \
  case Fn::name: return real_kernel<Kernels, name##Formula, T>();
#define PPL_COMPARISON_CASE(name, ...) \
  case Fn::name: return Kernels::template mixed<name##Formula, std::int32_t, T, T>();
  if (is_draw(fn)) return Kernels::draw(fn, result);
  switch (fn) {
    PPL_ARITHMETIC(PPL_ARITHMETIC_CASE)
    PPL_REAL_FUNCTIONS(PPL_REAL_CASE)
    PPL_COMPARISONS(PPL_COMPARISON_CASE)
    case Fn::Copy:
    case Fn::StopGradient:
    case Fn::Cast: return cast_kernel<Kernels, T>(result);
    case Fn::Where: return Kernels::template mixed<WhereFormula, T, std::int32_t, T, T>();
    default: return nullptr;
  }
#undef PPL_ARITHMETIC_CASE
#undef PPL_REAL_CASE
#undef PPL_COMPARISON_CASE
}

template <class Kernels>
typename Kernels::Kernel pick_kernel(Fn fn, DType result, DType operand) {
  switch (operand) {
    case DType::Bool:
    case DType::Int32: return kernel_on<Kernels, std::int32_t>(fn, result);
    case DType::Int64: return kernel_on<Kernels, std::int64_t>(fn, result);
    case DType::Float32: return kernel_on<Kernels, float>(fn, result);
    case DType::Float64: return kernel_on<Kernels, double>(fn, result);
  }
  return nullptr;
}
