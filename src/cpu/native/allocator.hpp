// Gives values the vector registers while their code is written. When none is free, it evicts the
// value whose next use is furthest away (Belady's rule).
#pragma once

#ifdef __x86_64__

#include <limits>

#include "cpu/native/assembler.hpp"

namespace ppl::cpu::native {

class RegisterAllocator {
 public:
  /// AVX-512 has as many again. Only its own wide values take those, which AVX2 cannot name.
  static constexpr int narrow_registers = 16;

  RegisterAllocator(const Procedure& procedure, Assembler& assembler);

  /// Whether an op has an effect, or leads to one.
  bool is_needed(Value op) const { return ops_[op].has_effect() || states_[op].next_use != never; }
  /// The calls below are made between these two, for the op in progress.
  void start(Value op) { now_ = op; }
  void finish();

  /// A register that holds the operand until the op is finished.
  int fetch(Value operand);
  /// Whether an instruction that reads this many bytes should read the operand from its home.
  bool is_at_home(Value operand, int bytes) const;
  Place home(Value operand) const { return *states_[operand].home; }
  /// Whether the operand is in a register that is free after this op.
  bool dies_in_register(Value operand) const;
  /// A register for the op's value, which may be that of an operand that was fetched.
  int result();
  /// The same, which starts with the value of `operand`.
  int result_from(Value operand);

  /// Says that memory holds a value too, which then need never be spilled.
  void add_home(Value value, Place place);
  /// Fetches the values that are still needed from memory that is about to be written.
  void vacate(Range written);
  void spill_all();
  /// Copies a value to a given register, or says that it is there.
  void move_to(int number, Value operand);
  void assign(int number, Value value);

  Place take_slot();
  void release_slot(Place slot) { free_slots_.push_back(slot); }
  std::int64_t frame_bytes() const { return frame_bytes_; }

 private:
  static constexpr Value never = std::numeric_limits<Value>::max();

  struct State {
    int number = -1;
    std::optional<Place> home;
    bool is_spilled = false;
    Value next_use = never;
    /// For the op that makes it: when each of that op's operands is next used.
    std::array<Value, 3> later_uses{};
  };

  bool is_last_use(Value operand) const;
  int registers_for(Value value) const;
  bool can_hand_over(Value operand) const;
  int take_register(Value value);
  void evict(int number);
  void copy(int number, Value value);

  const std::vector<Op>& ops_;
  Assembler& assembler_;
  std::vector<State> states_;
  std::array<Value, 2 * std::size_t{narrow_registers}> holders_{};
  /// The values whose homes may be overwritten.
  std::vector<Value> housed_;
  std::vector<Place> free_slots_;
  std::int64_t frame_bytes_;
  Value now_ = 0;
};

}  // namespace ppl::cpu::native

#endif
