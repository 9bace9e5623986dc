#include "cpu/native/allocator.hpp"

#ifdef __x86_64__

#include <algorithm>
#include <span>
#include <utility>

namespace ppl::cpu::native {
namespace {

/// A slot takes a whole register, so that any instruction can read it.
int spilled_bytes(Type type) { return std::max(type.bytes(), 16); }

}  // namespace

RegisterAllocator::RegisterAllocator(const Procedure& procedure, Assembler& assembler)
    : ops_(procedure.ops),
      assembler_(assembler),
      states_(ops_.size()),
      frame_bytes_(procedure.frame_bytes) {
  holders_.fill(no_value);
  for (auto i = static_cast<Value>(ops_.size()); i-- > 0;) {
    if (!is_needed(i)) continue;
    const std::array<Value, 3>& in = ops_[i].in;
    for (std::size_t k = 0; k < in.size(); ++k) {
      if (in[k] != no_value) states_[i].later_uses[k] = states_[in[k]].next_use;
    }
    for (const Value operand : in) {
      if (operand != no_value) states_[operand].next_use = i;
    }
  }
}

void RegisterAllocator::finish() {
  const std::array<Value, 3>& in = ops_[now_].in;
  for (std::size_t k = 0; k < in.size(); ++k) {
    if (in[k] == no_value) continue;
    State& state = states_[in[k]];
    state.next_use = states_[now_].later_uses[k];
    if (state.next_use != never) continue;
    if (state.number >= 0) holders_[std::exchange(state.number, -1)] = no_value;
    if (std::exchange(state.is_spilled, false)) release_slot(*state.home);
  }
}

bool RegisterAllocator::is_last_use(Value operand) const {
  const std::array<Value, 3>& in = ops_[now_].in;
  return states_[now_].later_uses[std::ranges::find(in, operand) - in.begin()] == never;
}

bool RegisterAllocator::dies_in_register(Value operand) const {
  return states_[operand].number >= 0 && is_last_use(operand);
}

bool RegisterAllocator::is_at_home(Value operand, int bytes) const {
  const State& state = states_[operand];
  // A load that is wider than the store before it stalls.
  return state.number < 0 && (bytes <= ops_[operand].type.bytes() || state.is_spilled ||
                              state.home->base == Base::Constants);
}

int RegisterAllocator::registers_for(Value value) const {
  return ops_[value].type.bytes() == zmm_bytes ? 2 * narrow_registers : narrow_registers;
}

/// Whether the op in progress can put its value in the operand's register.
bool RegisterAllocator::can_hand_over(Value operand) const {
  return operand != no_value && dies_in_register(operand) &&
         states_[operand].number < registers_for(now_);
}

/// The operands of the op in progress have the nearest uses, so they are never evicted.
int RegisterAllocator::take_register(Value value) {
  const auto next_use = [&](Value held) {
    return held == no_value ? never : states_[held].next_use;
  };
  const std::span choices = std::span(holders_).first(registers_for(value));
  const auto number =
      static_cast<int>(std::ranges::max_element(choices, {}, next_use) - choices.begin());
  evict(number);
  return number;
}

void RegisterAllocator::evict(int number) {
  const Value value = std::exchange(holders_[number], no_value);
  if (value == no_value) return;
  State& state = states_[value];
  state.number = -1;
  if (state.home) return;
  state.home = take_slot();
  state.is_spilled = true;
  assembler_.store(assembler_.address(*state.home), number, spilled_bytes(ops_[value].type));
}

void RegisterAllocator::copy(int number, Value value) {
  const State& state = states_[value];
  const int bytes = ops_[value].type.bytes();
  if (state.number < 0) {
    assembler_.load(number, assembler_.address(*state.home), bytes);
  } else {
    assembler_.vmovaps(Assembler::vector(number, bytes), Assembler::vector(state.number, bytes));
  }
}

void RegisterAllocator::assign(int number, Value value) {
  if (holders_[number] != no_value) states_[holders_[number]].number = -1;
  holders_[number] = value;
  states_[value].number = number;
}

int RegisterAllocator::fetch(Value operand) {
  if (states_[operand].number < 0) {
    const int number = take_register(operand);
    copy(number, operand);
    assign(number, operand);
  }
  return states_[operand].number;
}

int RegisterAllocator::result() {
  const std::array<Value, 3>& in = ops_[now_].in;
  const auto dying = std::ranges::find_if(in, [&](Value x) { return can_hand_over(x); });
  const int number = dying != in.end() ? states_[*dying].number : take_register(now_);
  assign(number, now_);
  return number;
}

int RegisterAllocator::result_from(Value operand) {
  int number = states_[operand].number;
  if (!can_hand_over(operand)) copy(number = take_register(now_), operand);
  assign(number, now_);
  return number;
}

void RegisterAllocator::move_to(int number, Value operand) {
  if (states_[operand].number == number) return;
  evict(number);
  copy(number, operand);
}

void RegisterAllocator::add_home(Value value, Place place) {
  if (states_[value].home) return;
  states_[value].home = place;
  if (place.base != Base::Constants) housed_.push_back(value);
}

void RegisterAllocator::vacate(Range written) {
  std::erase_if(housed_, [&](Value value) {
    State& state = states_[value];
    if (state.next_use == never) return true;
    if (!Range::of(*state.home, ops_[value].type.bytes()).overlaps(written)) return false;
    fetch(value);
    state.home.reset();
    return true;
  });
}

void RegisterAllocator::spill_all() {
  for (int number = 0; number < std::ssize(holders_); ++number) evict(number);
}

Place RegisterAllocator::take_slot() {
  if (free_slots_.empty())
    return {Base::Frame, std::exchange(frame_bytes_, frame_bytes_ + zmm_bytes)};
  const Place slot = free_slots_.back();
  free_slots_.pop_back();
  return slot;
}

}  // namespace ppl::cpu::native

#endif
