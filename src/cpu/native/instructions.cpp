#include "cpu/native/instructions.hpp"

#ifdef __x86_64__

namespace ppl::cpu::native {
namespace {

/// The form of an instruction for the reals of a `type`: packed or scalar, single or double.
#define PPL_REAL_FORM(type, name, ...)                                     \
  ((type).dtype == DType::Float32                                          \
       ? (type).lanes == 1 ? name##ss(__VA_ARGS__) : name##ps(__VA_ARGS__) \
   : (type).lanes == 1 ? name##sd(__VA_ARGS__)                             \
                       : name##pd(__VA_ARGS__))

bool has_wide_lanes(Type type) { return bytes_of(type.dtype) == 8; }
Xbyak::Ymm as_ymm(const Xbyak::Xmm& x) { return Xbyak::Ymm(x.getIdx()); }
Xbyak::Zmm as_zmm(const Xbyak::Xmm& x) { return Xbyak::Zmm(x.getIdx()); }

}  // namespace

void Instructions::load_lanes(const Xmm& out, const Xmm& mask, const Xbyak::RegExp& from) {
  if (!out.isZMM()) return vmaskmovps(out, mask, ptr[from]);
  vpmovd2m(k1, mask);
  vmovups(out | k1 | T_z, ptr[from]);
}

void Instructions::store_lanes(const Xbyak::RegExp& to, const Xmm& mask, const Xmm& x) {
  if (!x.isZMM()) return vmaskmovps(ptr[to], mask, x);
  vpmovd2m(k1, mask);
  vmovups(ptr[to] | k1, x);
}

void Instructions::broadcast(Type type, const Xmm& out, const Xbyak::Operand& x) {
  if (!has_wide_lanes(type)) return vbroadcastss(out, x);
  out.isZMM() ? vbroadcastsd(as_zmm(out), x) : vbroadcastsd(as_ymm(out), x);
}

void Instructions::unary(const Op& op, const Xmm& out, const Xmm& x, DType from) {
  const bool is_wide = has_wide_lanes(op.type);
  const auto count = static_cast<std::uint8_t>(op.detail);
  switch (op.code) {
    case Opcode::Sqrt:
      if (op.type.lanes == 1) return is_wide ? vsqrtsd(out, x, x) : vsqrtss(out, x, x);
      return is_wide ? vsqrtpd(out, x) : vsqrtps(out, x);
    case Opcode::Nearest:
    case Opcode::Floor: return round(op, out, x);
    case Opcode::ShiftLeft: return is_wide ? vpsllq(out, x, count) : vpslld(out, x, count);
    case Opcode::ShiftRight: return is_wide ? vpsrlq(out, x, count) : vpsrld(out, x, count);
    case Opcode::Truth: return vpsrld(out, x, 31);
    case Opcode::Upper: return upper(op.type, out, x);
    default:
      return is_real(from) ? convert_real(op.type, out, x, from)
                           : convert_integer(op.type, out, x, from);
  }
}

void Instructions::binary(Opcode code, Type type, const Xmm& out, const Xmm& x,
                          const Xbyak::Operand& y) {
  switch (code) {
    case Opcode::Less:
    case Opcode::LessEqual:
    case Opcode::Equal: return compare(code, type, out, x, y);
    case Opcode::And: return vandps(out, x, y);
    case Opcode::AndNot: return vandnps(out, x, y);
    case Opcode::Or: return vorps(out, x, y);
    case Opcode::Xor: return vxorps(out, x, y);
    case Opcode::Join: return join(type, out, x, y);
    default:
      return is_real(type.dtype) ? on_reals(code, type, out, x, y)
                                 : on_integers(code, type, out, x, y);
  }
}

void Instructions::fused(Addend addend, Type type, const Xmm& out, const Xmm& x,
                         const Xbyak::Operand& y) {
  switch (addend) {
    case Addend::First: return PPL_REAL_FORM(type, vfmadd231, out, x, y);
    case Addend::Middle: return PPL_REAL_FORM(type, vfmadd132, out, x, y);
    case Addend::Last: return PPL_REAL_FORM(type, vfmadd213, out, x, y);
  }
}

void Instructions::ternary(const Op& op, const Xmm& out, const Xmm& x, const Xbyak::Operand& y) {
  // The truth table of: the second bit where the first is set, and else the third.
  constexpr std::uint8_t select_bits = 0xCA;
  if (op.code == Opcode::Select) return vpternlogd(out, x, y, select_bits);
  has_wide_lanes(op.type) ? vpermi2pd(out, x, y) : vpermi2ps(out, x, y);
}

void Instructions::compare(Opcode code, Type type, const Xmm& out, const Xmm& x,
                           const Xbyak::Operand& y) {
  const bool is_wide = has_wide_lanes(type);
  const auto into = [&](const auto& mask) {
    if (is_real(type.dtype)) {
      const std::uint8_t predicate = code == Opcode::Equal ? 0 : code == Opcode::Less ? 1 : 2;
      return PPL_REAL_FORM(type, vcmp, mask, x, y, predicate);
    }
    if (code == Opcode::Less) return is_wide ? vpcmpgtq(mask, x, y) : vpcmpgtd(mask, x, y);
    return is_wide ? vpcmpeqq(mask, x, y) : vpcmpeqd(mask, x, y);
  };
  if (!out.isZMM()) return into(out);
  into(k1);
  is_wide ? vpmovm2q(out, k1) : vpmovm2d(out, k1);
}

void Instructions::on_integers(Opcode code, Type type, const Xmm& out, const Xmm& x,
                               const Xbyak::Operand& y) {
  const bool is_wide = has_wide_lanes(type);
  switch (code) {
    case Opcode::Add: return is_wide ? vpaddq(out, x, y) : vpaddd(out, x, y);
    case Opcode::Sub: return is_wide ? vpsubq(out, x, y) : vpsubd(out, x, y);
    case Opcode::Mul: return is_wide ? vpmullq(out, x, y) : vpmulld(out, x, y);
    case Opcode::Smaller: return is_wide ? vpminsq(out, x, y) : vpminsd(out, x, y);
    default: return is_wide ? vpmaxsq(out, x, y) : vpmaxsd(out, x, y);
  }
}

void Instructions::on_reals(Opcode code, Type type, const Xmm& out, const Xmm& x,
                            const Xbyak::Operand& y) {
  switch (code) {
    case Opcode::Add: return PPL_REAL_FORM(type, vadd, out, x, y);
    case Opcode::Sub: return PPL_REAL_FORM(type, vsub, out, x, y);
    case Opcode::Mul: return PPL_REAL_FORM(type, vmul, out, x, y);
    case Opcode::Div: return PPL_REAL_FORM(type, vdiv, out, x, y);
    case Opcode::Scale: return PPL_REAL_FORM(type, vscalef, out, x, y);
    case Opcode::Smaller: return PPL_REAL_FORM(type, vmin, out, x, y);
    default: return PPL_REAL_FORM(type, vmax, out, x, y);
  }
}

void Instructions::join(Type half, const Xmm& out, const Xmm& x, const Xbyak::Operand& y) {
  switch (half.bytes()) {
    case 4: return vunpcklps(out, x, y);
    case 8: return vunpcklpd(out, x, y);
    case 16: return vinsertf128(as_ymm(out), as_ymm(x), y, 1);
    default: return vinsertf64x4(as_zmm(out), as_zmm(x), y, 1);
  }
}

void Instructions::upper(Type half, const Xmm& out, const Xmm& x) {
  switch (half.bytes()) {
    case 4: return vmovshdup(out, x);
    case 8: return vunpckhpd(out, x, x);
    case 16: return vextractf128(out, as_ymm(x), 1);
    default: return vextractf64x4(out, as_zmm(x), 1);
  }
}

void Instructions::round(const Op& op, const Xmm& out, const Xmm& x) {
  const bool is_wide = has_wide_lanes(op.type);
  // The rounding modes, with no exception for an inexact result.
  const std::uint8_t mode = op.code == Opcode::Floor ? 9 : 8;
  if (out.isZMM()) return is_wide ? vrndscalepd(out, x, mode) : vrndscaleps(out, x, mode);
  is_wide ? vroundpd(out, x, mode) : vroundps(out, x, mode);
}

void Instructions::convert_real(Type to, const Xmm& out, const Xmm& x, DType from) {
  const bool is_single = from == DType::Float32;
  if (is_real(to.dtype)) {
    if (to.lanes == 1) return is_single ? vcvtss2sd(out, x, x) : vcvtsd2ss(out, x, x);
    return is_single ? vcvtps2pd(out, x) : vcvtpd2ps(out, x);
  }
  if (to.dtype == DType::Int32) return is_single ? vcvttps2dq(out, x) : vcvttpd2dq(out, x);
  if (to.lanes > 1) return is_single ? vcvttps2qq(out, x) : vcvttpd2qq(out, x);
  is_single ? vcvttss2si(rax, x) : vcvttsd2si(rax, x);
  vmovq(out, rax);
}

void Instructions::convert_integer(Type to, const Xmm& out, const Xmm& x, DType from) {
  const bool is_wide = has_wide_lanes(to);
  if (from == DType::Int32) {
    if (!is_real(to.dtype)) return vpmovsxdq(out, x);
    return is_wide ? vcvtdq2pd(out, x) : vcvtdq2ps(out, x);
  }
  if (is_real(to.dtype)) {
    if (to.lanes > 1) return is_wide ? vcvtqq2pd(out, x) : vcvtqq2ps(out, x);
    vmovq(rax, x);
    return is_wide ? vcvtsi2sd(out, x, rax) : vcvtsi2ss(out, x, rax);
  }
  if (x.isZMM()) return vpmovqd(out, x);
  // The low word of each lane, first within each half of the register and then across the halves.
  constexpr std::uint8_t first_and_third = 0b1000;
  vpshufd(vector(out.getIdx(), 8 * to.lanes), x, first_and_third);
  if (to.lanes == 4) vpermq(as_ymm(out), as_ymm(out), first_and_third);
}

#undef PPL_REAL_FORM

}  // namespace ppl::cpu::native

#endif
