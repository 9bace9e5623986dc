// Writes a Procedure op by op. It forwards stored values to later loads, and finds the values that
// a loop can carry in registers.
#pragma once

#include <functional>
#include <map>

#include "cpu/native/procedure.hpp"

namespace ppl::cpu::native {

class Builder {
 public:
  explicit Builder(std::int64_t origin, bool has_avx512 = false)
      : procedure_{.origin = origin, .has_avx512 = has_avx512} {}

  const Procedure& procedure() const { return procedure_; }
  Op operator[](Value value) const { return procedure_.ops[value]; }

  /// Adds an op, or returns a cheaper value with the same bits.
  Value add(Op op);
  Value add(Opcode code, Type type, Value a, Value b = no_value, Value c = no_value) {
    return add({code, type, {a, b, c}});
  }
  Value bits(Type type, std::int64_t bits) {
    return add({.code = Opcode::Constant, .type = type, .detail = bits});
  }
  Value constant(Type type, double number);

  Value load(Type type, const Location& from, Value mask = no_value);
  void store(Value value, const Location& to, Value mask = no_value);
  /// Says that nothing will read what was last stored at a place in the frame, which only loads of
  /// that very place may have read. The store is dropped if they were all given its value directly.
  void discard(Place place);
  Value address_of(const Location& location);
  void call(const Call& call);
  /// Returns the address of a copy that lives as long as the code, as an argument for a call.
  template <class T>
  std::uint64_t attach(const T& object) {
    const auto& copy = procedure_.attachments.emplace_back(std::make_shared<T>(object));
    return reinterpret_cast<std::uintptr_t>(copy.get());
  }
  /// No value may cross into or out of the body, other than through memory.
  void loop(const Loop& loop, const std::function<void()>& body);

  /// Room in the frame, until `release_frame`.
  Place reserve(std::int64_t bytes);
  void release_frame() { reserved_ = 0; }

 private:
  std::optional<Value> simplified(const Op& op);
  Value access(Opcode code, Type type, const Location& at, Value a, Value b);
  void forget(Range written);
  void carry_from(Value begin);

  Procedure procedure_;
  /// What memory is known to hold, by the start of each value.
  std::map<std::int64_t, Value> known_;
  /// The latest stores to the frame that no load has had to read, by their places.
  std::map<std::int64_t, Value> unread_;
  std::int64_t reserved_ = 0;
};

}  // namespace ppl::cpu::native
