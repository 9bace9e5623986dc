// Writes a Procedure as an x86-64 function of the System V calling convention: its loops and calls,
// and the registers or memory that each op's instructions work on.
#include "cpu/native/code.hpp"

#ifdef __x86_64__

#include <algorithm>
#include <deque>
#include <ranges>

#include "cpu/native/allocator.hpp"
#include "cpu/native/instructions.hpp"

namespace ppl::cpu::native {
namespace {

class Encoder : public Instructions {
 public:
  Encoder(const Procedure& procedure, ConstantPool& constants)
      : Instructions(procedure.origin),
        procedure_(procedure),
        constants_(constants),
        registers_(procedure, *this) {}

  /// Returns the entry. It comes last, since only then is the size of the frame known.
  std::size_t run() {
    const std::array saved{rbx, r12, r13, r14, r15};
    Xbyak::Label body;
    L(body);
    for (Value i = 0; i < std::ssize(procedure_.ops); ++i) {
      if (!registers_.is_needed(i)) continue;
      registers_.start(i);
      write(i, procedure_.ops[i]);
      registers_.finish();
    }
    vzeroupper();
    lea(rsp, ptr[rbp - 8 * saved.size()]);
    for (const Xbyak::Reg64& x : std::views::reverse(saved)) pop(x);
    pop(rbp);
    ret();

    const std::size_t entry = getSize();
    push(rbp);
    mov(rbp, rsp);
    for (const Xbyak::Reg64& x : saved) push(x);
    and_(rsp, -zmm_bytes);
    // Each page is touched in turn, so that a large frame cannot step over the stack's guard.
    constexpr std::int64_t page = 4096;
    for (std::int64_t left = registers_.frame_bytes(); left > 0; left -= page) {
      sub(rsp, static_cast<std::uint32_t>(std::min(left, page)));
      mov(ptr[rsp], rax);
    }
    mov(rbx, rdi);
    mov(r12, rsi);
    mov(r13, rdx);
    jmp(body);
    ready();
    return entry;
  }

 private:
  struct OpenLoop {
    /// It holds the outer loop's r14 and r15, and this one's size.
    Place slot;
    std::optional<Place> outer_counter;
    Xbyak::Label top{}, next{}, exit{};
  };

  Type type_of(Value value) const { return procedure_.ops[value].type; }
  Xmm fetch(Value operand) { return vector(registers_.fetch(operand), type_of(operand).bytes()); }
  Xmm result(const Op& op) { return vector(registers_.result(), op.type.bytes()); }
  Xbyak::Address home(Value operand) { return ptr[address(registers_.home(operand))]; }
  static int carrier(std::int64_t number) {
    return RegisterAllocator::narrow_registers - 1 - static_cast<int>(number);
  }

  void write(Value value, const Op& op) {
    switch (op.code) {
      case Opcode::Store: return write_store(op, procedure_.locations[op.detail]);
      case Opcode::Call: return write_call(procedure_.calls[op.detail]);
      case Opcode::Begin: return begin_loop(procedure_.loops[op.detail]);
      case Opcode::End: return end_loop(procedure_.loops[op.detail]);
      case Opcode::Carry: return registers_.move_to(carrier(op.detail), op.in[0]);
      case Opcode::Load: return write_load(value, op, procedure_.locations[op.detail]);
      case Opcode::Address: return write_address(op, procedure_.locations[op.detail]);
      case Opcode::Constant:
      case Opcode::Iota: return registers_.add_home(value, constants_.place_of(op));
      case Opcode::MulAdd: return write_fused(op);
      case Opcode::Broadcast: return write_broadcast(op);
      case Opcode::Lower: registers_.result_from(op.in[0]); return;
      case Opcode::Select:
        return op.type.bytes() == zmm_bytes ? write_over_first(op) : write_select(op);
      case Opcode::Permute: return write_over_first(op);
      default: return op.in[1] == no_value ? write_unary(op) : write_binary(op);
    }
  }

  /// A value at a fixed place is left there, for the instructions that use it to read.
  void write_load(Value value, const Op& op, const Location& from) {
    if (op.in[0] != no_value) {
      const Xmm mask = fetch(op.in[0]);
      const Xmm out = result(op);
      load_lanes(out, mask, address(from));
    } else if (from.is_fixed()) {
      registers_.add_home(value, from.start);
    } else {
      const int out = registers_.result();
      load(out, address(from), op.type.bytes());
    }
  }

  void write_address(const Op& op, const Location& location) {
    const Xmm out = result(op);
    lea(rax, ptr[address(location)]);
    vmovq(out, rax);
  }

  void write_store(const Op& op, const Location& to) {
    const Range written = to.reach(op.type.bytes());
    registers_.vacate(written);
    const Xmm x = fetch(op.in[0]);
    if (op.in[1] != no_value) {
      const Xmm mask = fetch(op.in[1]);
      store_lanes(address(to), mask, x);
    } else {
      store(address(to), x.getIdx(), op.type.bytes());
      if (to.is_fixed()) registers_.add_home(op.in[0], to.start);
    }
    forget_sums(written);
  }

  void write_call(const Call& callee) {
    registers_.vacate(callee.written);
    registers_.spill_all();
    forget_sums();
    vzeroupper();
    lea(rdi, ptr[address(callee.area)]);
    mov(rsi, callee.arguments[0]);
    mov(rdx, callee.arguments[1]);
    mov(rcx, callee.arguments[2]);
    mov(rax, reinterpret_cast<std::uintptr_t>(callee.function));
    call(rax);
  }

  void begin_loop(const Loop& loop) {
    OpenLoop& open = loops_.emplace_back(OpenLoop{registers_.take_slot(), innermost});
    mov(ptr[address(open.slot)], r14);
    mov(ptr[address(open.slot + 8)], r15);
    count_steps(loop, open.slot + 16);
    test(r15, r15);
    jle(open.exit);
    loop.reverse ? lea(r14, ptr[r15 - 1]) : xor_(r14d, r14d);
    for (int i = 0; i < std::ssize(loop.carried); ++i) {
      const Op& op = procedure_.ops[loop.carried[i]];
      if (!registers_.is_needed(loop.carried[i])) continue;
      load(carrier(i), address(procedure_.locations[op.detail]), op.type.bytes());
      registers_.assign(carrier(i), loop.carried[i]);
    }

    L(open.top);
    innermost = loop.counter;
    forget_sums();
    mov(ptr[address(loop.counter)], r14);
    if (loop.segments) {
      evaluate(loop.segments->stride, rsi);
      mov(rcx, r14);
      imul(rcx, rsi);
      mov(ptr[address(loop.segments->begin)], rcx);
      mov(rdx, ptr[address(open.slot + 16)]);
      sub(rdx, rcx);
      cmp(rdx, rsi);
      cmovg(rdx, rsi);
      mov(ptr[address(loop.segments->length)], rdx);
    }
    if (loop.condition) {
      cmp(dword[address(*loop.condition)], 0);
      je(loop.stops_early ? open.exit : open.next);
    }
  }

  /// Into r15. A loop in segments also needs its size.
  void count_steps(const Loop& loop, Place size) {
    evaluate(loop.size, r15);
    if (!loop.segments) return;
    mov(ptr[address(size)], r15);
    evaluate(loop.segments->stride, rcx);
    lea(rax, ptr[r15 + rcx - 1]);
    cqo();
    idiv(rcx);
    mov(r15, rax);
  }

  void end_loop(const Loop& loop) {
    OpenLoop& open = loops_.back();
    L(open.next);
    if (loop.reverse) {
      sub(r14, 1);
      jge(open.top);
    } else {
      add(r14, 1);
      cmp(r14, r15);
      jl(open.top);
    }
    L(open.exit);
    mov(r14, ptr[address(open.slot)]);
    mov(r15, ptr[address(open.slot + 8)]);
    innermost = open.outer_counter;
    forget_sums();
    registers_.release_slot(open.slot);
    loops_.pop_back();
  }

  /// One operand is overwritten, and the last may be in memory.
  void write_fused(const Op& op) {
    auto [a, b, c] = op.in;
    const auto is_at_home = [&](Value x) { return registers_.is_at_home(x, op.type.bytes()); };
    if (registers_.dies_in_register(b) || (is_at_home(b) && !registers_.dies_in_register(a)))
      std::swap(a, b);
    const bool onto_sum = registers_.dies_in_register(c) ||
                          (!registers_.dies_in_register(a) && !(is_at_home(a) && is_at_home(c)));
    const bool sum_is_last = !onto_sum && is_at_home(c);
    const Value first = onto_sum ? c : a;
    const Value last = onto_sum ? a : sum_is_last ? c : b;
    const Xmm middle = fetch(onto_sum || sum_is_last ? b : c);
    const std::optional<Xmm> held = is_at_home(last) ? std::nullopt : std::optional(fetch(last));
    const Xmm out = vector(registers_.result_from(first), op.type.bytes());
    const auto finish = [&](const Xbyak::Operand& x) {
      fused(onto_sum      ? Addend::First
            : sum_is_last ? Addend::Last
                          : Addend::Middle,
            op.type, out, middle, x);
    };
    held ? finish(*held) : finish(home(last));
  }

  void write_select(const Op& op) {
    const Xmm mask = fetch(op.in[0]);
    const Xmm otherwise = fetch(op.in[2]);
    with_last(op, op.in[1], 16, [&](const Xmm& out, const Xbyak::Operand& chosen) {
      vblendvps(out, otherwise, chosen, mask);
    });
  }

  /// For an op of three operands whose result takes the register of the first.
  void write_over_first(const Op& op) {
    const auto [first, middle, last] = op.in;
    const Xmm x = fetch(middle);
    const std::optional<Xmm> held =
        registers_.is_at_home(last, op.type.bytes()) ? std::nullopt : std::optional(fetch(last));
    const Xmm out = vector(registers_.result_from(first), op.type.bytes());
    held ? ternary(op, out, x, *held) : ternary(op, out, x, home(last));
  }

  void write_broadcast(const Op& op) {
    with_last(op, op.in[0], 0,
              [&](const Xmm& out, const Xbyak::Operand& x) { broadcast(op.type, out, x); });
  }

  /// For an instruction whose last operand may be in memory, of which it reads `bytes` at least.
  void with_last(const Op& op, Value last, int bytes, const auto& instruction) {
    if (registers_.is_at_home(last, bytes)) {
      const Xmm out = result(op);
      instruction(out, home(last));
    } else {
      const Xmm x = fetch(last);
      instruction(result(op), x);
    }
  }

  void write_binary(const Op& op) {
    Value a = op.in[0];
    Value b = op.in[1];
    const Type type = type_of(a);
    const bool is_arithmetic = op.code <= Opcode::Equal;
    const bool is_whole = is_arithmetic && !is_real(type.dtype);
    if (op.code == Opcode::Mul && type == Type{DType::Int64}) return write_product(op);
    const int bytes = is_arithmetic && !is_whole && type.lanes == 1 ? 0 : 16;
    constexpr std::array commutative{Opcode::Add, Opcode::Mul, Opcode::Equal,
                                     Opcode::And, Opcode::Or,  Opcode::Xor};
    // Integers can only be compared for which is greater.
    if ((is_whole && op.code == Opcode::Less) ||
        (std::ranges::count(commutative, op.code) > 0 && registers_.is_at_home(a, bytes)))
      std::swap(a, b);
    const Xmm x = fetch(a);
    with_last(op, b, bytes,
              [&](const Xmm& out, const Xbyak::Operand& y) { binary(op.code, type, out, x, y); });
  }

  void write_product(const Op& op) {
    const Xmm x = fetch(op.in[0]);
    const Xmm y = fetch(op.in[1]);
    const Xmm out = result(op);
    vmovq(rax, x);
    vmovq(rcx, y);
    imul(rax, rcx);
    vmovq(out, rax);
  }

  void write_unary(const Op& op) {
    const Xmm x = fetch(op.in[0]);
    unary(op, result(op), x, type_of(op.in[0]).dtype);
  }

  const Procedure& procedure_;
  ConstantPool& constants_;
  RegisterAllocator registers_;
  std::deque<OpenLoop> loops_;
};

}  // namespace

std::size_t encode(const Procedure& procedure, ConstantPool& constants,
                   std::vector<std::uint8_t>& text) {
  Encoder encoder(procedure, constants);
  const std::size_t entry = text.size() + encoder.run();
  text.insert(text.end(), encoder.getCode(), encoder.getCode() + encoder.getSize());
  return entry;
}

}  // namespace ppl::cpu::native

#endif
