#include "cpu/native/assembler.hpp"

#ifdef __x86_64__

#include <algorithm>
#include <utility>

namespace ppl::cpu::native {
namespace {

/// Plain memory, which Xbyak then never makes executable.
struct PlainAllocator : Xbyak::Allocator {
  bool useProtect() const override { return false; }
};

Xbyak::Allocator* plain_allocator() {
  static PlainAllocator allocator;
  return &allocator;
}

bool fits_immediate(std::int64_t number) { return std::in_range<std::int32_t>(number); }

}  // namespace

Assembler::Assembler(std::int64_t origin)
    : CodeGenerator(Xbyak::DEFAULT_MAX_CODE_SIZE, Xbyak::AutoGrow, plain_allocator()),
      origin_(origin) {
  setDefaultJmpNEAR(true);
}

std::pair<Xbyak::Reg64, std::int64_t> Assembler::base_and_offset(Place place) const {
  switch (place.base) {
    case Base::Shared: return {rbx, place.at - origin_};
    case Base::Own: return {r12, place.at - origin_};
    case Base::Constants: return {r13, place.at};
    default: return {rsp, place.at};
  }
}

Xbyak::RegExp Assembler::address(Place place, const Xbyak::Reg64& spare) {
  const auto [base, offset] = base_and_offset(place);
  if (fits_immediate(offset)) return base + offset;
  mov(spare, offset);
  return base + spare;
}

Xbyak::RegExp Assembler::address(const Location& location) {
  if (location.is_fixed()) return address(location.start);
  const auto [base, offset] = base_and_offset(location.start);
  const Xbyak::RegExp index = sum_of(location.terms);
  if (fits_immediate(offset)) return base + index + offset;
  mov(rcx, offset);
  lea(rax, ptr[rcx + index]);
  return base + rax;
}

Xbyak::RegExp Assembler::sum_of(const std::vector<Term>& terms) {
  const Term& first = terms.front();
  if (terms.size() == 1 && first.counter == innermost && (first.stride == 4 || first.stride == 8))
    return r14 * static_cast<int>(first.stride);
  const std::array registers{r8, r9, r10, r11, rsi, rdi};
  if (const auto found = std::ranges::find(sums_, terms); found != sums_.end())
    return registers[found - sums_.begin()];
  const Xbyak::Reg64 sum = registers[oldest_sum_];
  sums_[oldest_sum_] = terms;
  oldest_sum_ = (oldest_sum_ + 1) % sums_.size();
  evaluate({first.stride, first.counter}, sum);
  for (std::size_t i = 1; i < terms.size(); ++i) {
    evaluate({terms[i].stride, terms[i].counter}, rax);
    add(sum, rax);
  }
  return sum;
}

void Assembler::evaluate(const Count& count, const Xbyak::Reg64& to) {
  if (!count.variable) return mov(to, count.factor);
  count.variable == innermost ? mov(to, r14) : mov(to, ptr[address(*count.variable, to)]);
  if (!fits_immediate(count.factor)) {
    mov(rdx, count.factor);
    imul(to, rdx);
  } else if (count.factor != 1) {
    imul(to, to, static_cast<int>(count.factor));
  }
}

void Assembler::forget_sums(Range written) {
  const auto is_stale = [&](const Term& term) {
    return Range::of(term.counter, 8).overlaps(written);
  };
  for (std::vector<Term>& terms : sums_) {
    if (std::ranges::any_of(terms, is_stale)) terms.clear();
  }
}

Xbyak::Xmm Assembler::vector(int number, int bytes) {
  if (bytes == zmm_bytes) return Xbyak::Xmm(number, Xbyak::Operand::ZMM, 512);
  return bytes == ymm_bytes ? Xbyak::Xmm(number, Xbyak::Operand::YMM, 256) : Xbyak::Xmm(number);
}

void Assembler::load(int number, const Xbyak::RegExp& from, int bytes) {
  const Xbyak::Xmm x = vector(number, bytes);
  bytes == 4 ? vmovss(x, ptr[from]) : bytes == 8 ? vmovsd(x, ptr[from]) : vmovups(x, ptr[from]);
}

void Assembler::store(const Xbyak::RegExp& to, int number, int bytes) {
  const Xbyak::Xmm x = vector(number, bytes);
  bytes == 4 ? vmovss(ptr[to], x) : bytes == 8 ? vmovsd(ptr[to], x) : vmovups(ptr[to], x);
}

}  // namespace ppl::cpu::native

#endif
