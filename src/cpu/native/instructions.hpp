// The x86-64 instructions for each op, once its operands have their registers. A mask is a vector
// at every width, and passes through k1 where AVX-512 needs it to.
#pragma once

#ifdef __x86_64__

#include "cpu/native/assembler.hpp"

namespace ppl::cpu::native {

class Instructions : public Assembler {
 public:
  using Assembler::Assembler;

 protected:
  /// Xbyak has a type of this name too.
  using Type = native::Type;
  using Xmm = Xbyak::Xmm;
  /// Which operand of a fused multiply-add is added to the product of the others.
  enum class Addend : std::uint8_t { First, Middle, Last };

  void load_lanes(const Xmm& out, const Xmm& mask, const Xbyak::RegExp& from);
  void store_lanes(const Xbyak::RegExp& to, const Xmm& mask, const Xmm& x);
  void broadcast(Type type, const Xmm& out, const Xbyak::Operand& x);
  void unary(const Op& op, const Xmm& out, const Xmm& x, DType from);
  /// `type` is that of the operands. Those of a comparison of integers come in reverse order.
  void binary(Opcode code, Type type, const Xmm& out, const Xmm& x, const Xbyak::Operand& y);
  /// In these two, `out` is also the first operand.
  void fused(Addend addend, Type type, const Xmm& out, const Xmm& x, const Xbyak::Operand& y);
  void ternary(const Op& op, const Xmm& out, const Xmm& x, const Xbyak::Operand& y);

 private:
  void compare(Opcode code, Type type, const Xmm& out, const Xmm& x, const Xbyak::Operand& y);
  void on_integers(Opcode code, Type type, const Xmm& out, const Xmm& x, const Xbyak::Operand& y);
  void on_reals(Opcode code, Type type, const Xmm& out, const Xmm& x, const Xbyak::Operand& y);
  void join(Type half, const Xmm& out, const Xmm& x, const Xbyak::Operand& y);
  void upper(Type half, const Xmm& out, const Xmm& x);
  void round(const Op& op, const Xmm& out, const Xmm& x);
  void convert_real(Type to, const Xmm& out, const Xmm& x, DType from);
  void convert_integer(Type to, const Xmm& out, const Xmm& x, DType from);
};

}  // namespace ppl::cpu::native

#endif
