// Elementwise ops on a few elements at once, as ops of a Procedure.
#pragma once

#include <vector>

#include "cpu/native/builder.hpp"
#include "graph/elementwise.hpp"

namespace ppl::cpu::native {

/// The registers that hold one value for each element. Their ops are interleaved, which gives the
/// processor independent work to overlap.
using Pack = std::vector<Value>;

/// The integer type as wide as `dtype`.
inline DType mask_type(DType dtype) { return bytes_of(dtype) == 4 ? DType::Int32 : DType::Int64; }

class Packs {
 public:
  /// For `count` elements, in vectors of so many bytes. With none, each has a register to itself.
  Packs(Builder& builder, int count, int bytes) : builder_(builder), count_(count), bytes_(bytes) {}

  int count() const { return count_; }
  bool is_scalar() const { return bytes_ == 0; }
  bool has_avx512() const { return builder_.procedure().has_avx512; }
  /// That of each register of a pack.
  Type type(DType dtype) const;
  int registers(DType dtype) const { return (count_ - 1) / type(dtype).lanes + 1; }

  Pack constant(DType dtype, double number) const;
  Pack bits(DType dtype, std::int64_t bits) const;
  Pack broadcast(Value number) const;
  /// The integers 0, `step`, 2 `step` and so on.
  Pack iota(DType dtype, std::int64_t step) const;
  /// The same elements, with this many in each register.
  Pack regrouped(Pack pack, int lanes) const;
  Pack each(Opcode code, DType result, const Pack& a, const Pack& b = {}, const Pack& c = {},
            std::int64_t detail = 0) const;
  /// For an op that `is_inlined`. The result has the bits of the interpreter's.
  Pack apply(Fn fn, DType result, const std::vector<Pack>& operands) const;
  /// Numbers of any type as integers of the type `to`, held between 0 and `last`. NaN gives 0.
  Pack index_from(const Pack& numbers, std::int64_t last, DType to) const;

 private:
  DType dtype_of(const Pack& pack) const { return builder_[pack.front()].type.dtype; }
  Pack less(const Pack& a, const Pack& b) const {
    return each(Opcode::Less, mask_type(dtype_of(a)), a, b);
  }
  Pack truncated(const Pack& reals, DType to) const;
  bool is_truth(const Pack& pack) const;
  Pack converted(Opcode code, const Pack& pack, DType to) const;
  Pack mask_from(const Pack& number, DType selected) const;
  Pack truth_from(const Pack& mask) const;
  Pack cast(const Pack& pack, DType to) const;

  Builder& builder_;
  int count_;
  int bytes_;
};

/// In additions. Costlier formulas branch on their operands, or call the C library.
inline constexpr int most_inlined_cost = 24;

/// Otherwise the interpreter's routine for the op is to be called.
inline bool is_inlined(Fn fn) { return info(fn).cost <= most_inlined_cost && !is_draw(fn); }

/// Records an op's formula, on operands of one type. A comparison gives a mask.
Pack record_formula(const Packs& packs, Fn fn, DType dtype, const std::vector<Pack>& operands);

}  // namespace ppl::cpu::native
