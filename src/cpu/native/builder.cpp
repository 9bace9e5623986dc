#include "cpu/native/builder.hpp"

#include <algorithm>

namespace ppl::cpu::native {

Value Builder::add(Op op) {
  if (const std::optional<Value> simpler = simplified(op)) return *simpler;
  procedure_.ops.push_back(op);
  return static_cast<Value>(procedure_.ops.size()) - 1;
}

std::optional<Value> Builder::simplified(const Op& op) {
  const auto [a, b, c] = op.in;
  if (a == no_value) return std::nullopt;
  const Op first = (*this)[a];
  const auto is_constant = [&](Value x) { return (*this)[x].code == Opcode::Constant; };
  const auto is_zero = [&](Value x) { return is_constant(x) && (*this)[x].detail == 0; };
  switch (op.code) {
    case Opcode::Select:
      if (first.code == Opcode::Xor && is_constant(first.in[1]) &&
          (*this)[first.in[1]].detail == -1)
        return add(Opcode::Select, op.type, first.in[0], c, b);
      if (first.code == Opcode::Less && (op.type.dtype != DType::Int64 || procedure_.has_avx512)) {
        if (first.in[0] == b && first.in[1] == c) return add(Opcode::Smaller, op.type, b, c);
        if (first.in[0] == c && first.in[1] == b) return add(Opcode::Larger, op.type, b, c);
      }
      if (is_zero(c)) return add(Opcode::And, op.type, a, b);
      if (is_zero(b)) return add(Opcode::AndNot, op.type, a, c);
      break;
    case Opcode::Xor:
      if (is_constant(a) && is_constant(b)) return bits(op.type, first.detail ^ (*this)[b].detail);
      break;
    case Opcode::Resize:
      if (first.code == Opcode::Resize) return first.in[0];
      break;
    case Opcode::Broadcast:
    case Opcode::Lower:
    case Opcode::Upper:
      if (is_constant(a)) return bits(op.type, first.detail);
      if (first.code == Opcode::Join) return first.in[op.code == Opcode::Upper ? 1 : 0];
      break;
    default: break;
  }
  return std::nullopt;
}

Value Builder::constant(Type type, double number) {
  std::int64_t pattern = 0;
  store_element(reinterpret_cast<std::byte*>(&pattern), type.dtype, 0, number);
  return bits(type, pattern);
}

Value Builder::access(Opcode code, Type type, const Location& at, Value a, Value b) {
  procedure_.locations.push_back(at);
  return add({code, type, {a, b, no_value}, std::ssize(procedure_.locations) - 1});
}

Value Builder::load(Type type, const Location& from, Value mask) {
  if (!from.is_fixed() || mask != no_value) return access(Opcode::Load, type, from, mask, no_value);
  const auto found = known_.find(from.start.at);
  if (found != known_.end() && (*this)[found->second].type == type) return found->second;
  unread_.erase(from.start.at);
  return known_[from.start.at] = access(Opcode::Load, type, from, no_value, no_value);
}

void Builder::store(Value value, const Location& to, Value mask) {
  const Type type = (*this)[value].type;
  const Value store = access(Opcode::Store, type, to, value, mask);
  if (to.is_fixed() && to.start.base == Base::Frame) unread_[to.start.at] = store;
  forget(to.reach(type.bytes()));
  if (to.is_fixed() && mask == no_value) known_[to.start.at] = value;
}

void Builder::discard(Place place) {
  // The store becomes a constant that nothing uses, which gives no code.
  if (const auto store = unread_.extract(place.at)) procedure_.ops[store.mapped()] = Op();
  known_.erase(place.at);
}

void Builder::forget(Range written) {
  auto entry = known_.upper_bound(written.begin - zmm_bytes);
  while (entry != known_.end() && entry->first < written.end) {
    const bool is_stale = entry->first + (*this)[entry->second].type.bytes() > written.begin;
    entry = is_stale ? known_.erase(entry) : std::next(entry);
  }
}

Value Builder::address_of(const Location& location) {
  return access(Opcode::Address, {DType::Int64}, location, no_value, no_value);
}

void Builder::call(const Call& call) {
  procedure_.calls.push_back(call);
  add({.code = Opcode::Call, .detail = std::ssize(procedure_.calls) - 1});
  forget(call.written);
}

void Builder::loop(const Loop& loop, const std::function<void()>& body) {
  const std::int64_t number = std::ssize(procedure_.loops);
  procedure_.loops.push_back(loop);
  known_.clear();
  unread_.clear();
  const Value begin = add({.code = Opcode::Begin, .detail = number});
  body();
  if (std::ssize(procedure_.loops) == number + 1) carry_from(begin);
  add({.code = Opcode::End, .detail = number});
  known_.clear();
  unread_.clear();
}

/// A step that reads what the last one stored would wait some ten cycles for memory. So such values
/// also stay in registers, unless the body is long enough to hide the wait.
void Builder::carry_from(Value begin) {
  constexpr int longest_body = 400;
  constexpr std::size_t most_carried = 8;
  const auto end = static_cast<Value>(procedure_.ops.size());
  if (end - begin > longest_body) return;
  std::vector<Value>& carried = procedure_.loops.back().carried;
  std::vector<Range> written;
  for (Value i = begin + 1; i < end && carried.size() < most_carried; ++i) {
    const Op op = (*this)[i];
    if (op.code == Opcode::Call) written.push_back(procedure_.calls[op.detail].written);
    if (op.code != Opcode::Load && op.code != Opcode::Store) continue;
    const Location& at = procedure_.locations[op.detail];
    const Range reach = at.reach(op.type.bytes());
    if (op.code == Opcode::Store) written.push_back(reach);
    if (!at.is_fixed() || op.in[0] != no_value) continue;
    const auto last = known_.find(at.start.at);
    if (last == known_.end() || last->second == i || (*this)[last->second].type != op.type ||
        std::ranges::any_of(written, [&](Range earlier) { return earlier.overlaps(reach); }))
      continue;
    add({Opcode::Carry, op.type, {last->second, no_value, no_value}, std::ssize(carried)});
    carried.push_back(i);
  }
}

Place Builder::reserve(std::int64_t bytes) {
  const Place place{Base::Frame, reserved_};
  reserved_ += (bytes + zmm_bytes - 1) / zmm_bytes * zmm_bytes;
  procedure_.frame_bytes = std::max(procedure_.frame_bytes, reserved_);
  return place;
}

}  // namespace ppl::cpu::native
