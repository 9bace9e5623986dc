#include "cpu/registers.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "cpu/chains.hpp"

namespace ppl::cpu {
namespace {

using Kind = Instruction::Kind;

std::vector<int> values_read(const Instruction& instruction) {
  return instruction.lookup.used() ? std::vector{instruction.lookup.index} : instruction.operands;
}

/// The last instruction that reads each value. Sinks come after all of them.
std::vector<int> last_uses(const Map& map) {
  const int end = static_cast<int>(map.code.size());
  std::vector<int> last(end);
  for (int i = 0; i < end; ++i) {
    last[i] = i;
    for (const int value : values_read(map.code[i])) last[value] = i;
  }
  for (const Sink& sink : map.sinks) {
    last[sink.value] = end;
    if (sink.factor >= 0) last[sink.factor] = end;
    if (sink.lookup.used()) last[sink.lookup.index] = end;
  }
  return last;
}

/// The last link of the chain that an instruction is in, or else itself.
int end_of_chain(const Map& map, int instruction) {
  while (instruction < std::ssize(map.code) && continues_chain(map, instruction + 1)) ++instruction;
  return instruction;
}

Home::Kind home_of(const Map& map, int value, int last_use) {
  const Instruction& instruction = map.code[value];
  if (instruction.kind == Kind::Immediate) return Home::Kind::Fixed;
  if (last_use > value && last_use <= end_of_chain(map, value)) {
    const bool is_handed =
        last_use == value + 1 && std::ranges::count(map.code[last_use].operands, value) == 1;
    return is_handed ? Home::Kind::Handed : Home::Kind::Strip;
  }
  if (instruction.kind != Kind::Load || instruction.lookup.used()) return Home::Kind::Register;
  const std::vector<std::int64_t>& strides = instruction.view.strides;
  if (strides.back() == 0 && strides[strides.size() - 2] == 0) return Home::Kind::Fixed;
  if (strides.back() == 0 && !map.pattern) return Home::Kind::Uniform;
  const auto overwrites = [&](const Sink& sink) {
    return sink.view.buffer == instruction.view.buffer;
  };
  const bool stale = last_use == std::ssize(map.code) && std::ranges::any_of(map.sinks, overwrites);
  return strides.back() == 1 && !map.pattern && !stale ? Home::Kind::InPlace : Home::Kind::Register;
}

bool can_store_early(const Map& map, const Sink& sink, const std::vector<int>& last) {
  if (map.pattern || map.code[sink.value].kind != Kind::Apply || sink.combine != Fn::Copy ||
      sink.lookup.used() || sink.view.strides.back() != 1) {
    return false;
  }
  for (int i = 0; i < std::ssize(map.code); ++i) {
    const bool reads_target =
        map.code[i].kind == Kind::Load && map.code[i].view.buffer == sink.view.buffer;
    if (reads_target && last[i] > sink.value) return false;
  }
  return true;
}

}  // namespace

RegisterPlan plan_registers(const Map& map) {
  const std::vector<int> last = last_uses(map);
  RegisterPlan plan{.homes = std::vector<Home>(map.code.size()),
                    .element_bytes = map.pattern ? 12 : 0};
  std::map<std::int64_t, std::vector<std::int64_t>> free_by_width;
  const auto has_register = [&](int value) {
    const Home::Kind kind = plan.homes[value].kind;
    return map.code[value].kind != Kind::Nonzero &&
           (kind == Home::Kind::Register || kind == Home::Kind::Uniform);
  };

  std::vector<std::int64_t> free_strips;
  for (std::int64_t slot = room_for_strips; slot > 0;) free_strips.push_back(slot -= strip_bytes);

  std::vector<int> freed = last;
  for (int i = 0; i < std::ssize(map.code); ++i) {
    Home& home = plan.homes[i];
    home.kind = home_of(map, i, last[i]);
    if (home.kind == Home::Kind::Strip && free_strips.empty()) home.kind = Home::Kind::Register;
    // A chain comes back to it for each strip, and would lay other values out otherwise.
    if (home.kind == Home::Kind::Uniform) freed[i] = end_of_chain(map, last[i]);
    const auto pool_of = [&](int value) -> std::vector<std::int64_t>* {
      if (plan.homes[value].kind == Home::Kind::Strip) return &free_strips;
      return has_register(value) ? &free_by_width[bytes_of(map.code[value].dtype)] : nullptr;
    };
    if (std::vector<std::int64_t>* free = pool_of(i)) {
      if (free->empty())
        free->push_back(
            std::exchange(plan.element_bytes, plan.element_bytes + bytes_of(map.code[i].dtype)));
      home.slot = free->back();
      free->pop_back();
    }
    // Freed only now, so that a result never shares a register with its operands.
    for (int value = 0; value <= i; ++value) {
      if (freed[value] == i && pool_of(value) != nullptr)
        pool_of(value)->push_back(plan.homes[value].slot);
    }
  }

  for (int number = 0; number < std::ssize(map.sinks); ++number) {
    const Sink& sink = map.sinks[number];
    if (can_store_early(map, sink, last)) plan.homes[sink.value].direct_sink = number;
  }
  return plan;
}

}  // namespace ppl::cpu
