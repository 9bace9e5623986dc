// The intermediate representation of generated code: loops around runs of ops in static single
// assignment form. Each value fits one vector register, and none outlives the run that made it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "graph/node.hpp"

namespace ppl::cpu::native {

/// The vectors of AVX2, and of AVX-512.
inline constexpr int ymm_bytes = 32;
inline constexpr int zmm_bytes = 64;

/// Bool is not used: a truth is an Int32, and a mask is an integer with all bits set or none.
struct Type {
  bool operator==(const Type&) const = default;
  int bytes() const { return lanes * static_cast<int>(bytes_of(dtype)); }

  DType dtype = DType::Int32;
  int lanes = 1;
};

/// The number of the op that makes it.
using Value = int;
inline constexpr Value no_value = -1;

enum class Base : std::uint8_t {
  Shared,     ///< An address.
  Own,        ///< The address of the first worker's copy.
  Frame,      ///< An offset into the procedure's stack frame.
  Constants,  ///< An offset into the pool of constants.
};

struct Place {
  bool operator==(const Place&) const = default;
  Place operator+(std::int64_t bytes) const { return {base, at + bytes}; }

  Base base = Base::Frame;
  std::int64_t at = 0;
};

/// Bytes of memory. A frame's offsets are smaller than any address, so they share one number line.
struct Range {
  static Range of(Place place, std::int64_t bytes) { return {place.at, place.at + bytes}; }
  bool overlaps(Range other) const { return begin < other.end && other.begin < end; }

  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// The Int64 in `counter`, times `stride` bytes.
struct Term {
  bool operator==(const Term&) const = default;

  Place counter;
  std::int64_t stride = 0;
};

/// `start` plus the terms, which keep it within `buffer`.
struct Location {
  bool is_fixed() const { return terms.empty(); }
  Range reach(std::int64_t bytes) const { return is_fixed() ? Range::of(start, bytes) : buffer; }
  Location operator+(std::int64_t bytes) const { return {start + bytes, terms, buffer}; }

  Place start;
  std::vector<Term> terms{};
  Range buffer{};
};

/// `factor`, times the Int64 in `variable` if there is one.
struct Count {
  std::int64_t factor = 1;
  std::optional<Place> variable{};
};

/// As a `ScanLoop`.
struct Loop {
  /// Each step takes `stride` elements, and says which in `begin` and `length`.
  struct Segments {
    Count stride;
    Place begin, length;
  };

  Count size{};
  Place counter{};
  std::optional<Segments> segments{};
  bool reverse = false;
  std::optional<Location> condition{};
  bool stops_early = false;
  /// Loads whose values each step leaves in registers for the next.
  std::vector<Value> carried{};
};

/// A compiled function, which may read any memory and writes only `written`.
struct Call {
  using Function = void (*)(std::byte* area, std::uint64_t, std::uint64_t, std::uint64_t);

  Function function = nullptr;
  Place area;
  std::array<std::uint64_t, 3> arguments{};
  Range written;
};

enum class Opcode : std::uint8_t {
  // These have effects. `detail` is the number of a location, a call or a loop.
  Store,  ///< A second operand is a mask of the lanes to write.
  Call,
  Begin,
  End,
  Carry,  ///< Hands its operand to the next step, as the carried load numbered `detail`.

  Load,      ///< An operand is a mask of the lanes to read.
  Address,   ///< Of a location, as an Int64.
  Constant,  ///< Each lane has the bits `detail`.
  Iota,      ///< Each lane has its own number times `detail`.
  Add,
  Sub,
  Mul,  ///< Of Int64, only in one lane or under AVX-512.
  Div,
  MulAdd,
  Sqrt,
  Nearest,
  Floor,
  Scale,    ///< a 2^b, only under AVX-512.
  Smaller,  ///< a if it is less than b, and otherwise b. Of Int64, only under AVX-512.
  Larger,   ///< a if it is greater than b, and likewise.
  Less,
  LessEqual,  ///< Only of reals.
  Equal,
  And,
  AndNot,  ///< ~a & b
  Or,
  Xor,
  Select,
  ShiftLeft,  ///< By `detail` bits.
  ShiftRight,
  Convert,  ///< Between Int64 and a real, only in one lane or under AVX-512. A real that an integer
            ///< cannot hold gives the lowest.
  Permute,  ///< The lanes of b and then c, by the numbers in a. Only under AVX-512.
  Resize,   ///< A mask, for elements of another width.
  Truth,    ///< 1 or 0, from a mask.
  Broadcast,
  Lower,  ///< One half of the lanes.
  Upper,
  Join,
};

struct Op {
  bool has_effect() const { return code <= Opcode::Carry; }

  Opcode code = Opcode::Constant;
  Type type{};
  std::array<Value, 3> in{no_value, no_value, no_value};
  std::int64_t detail = 0;
};

struct Procedure {
  /// What its calls point at.
  std::vector<std::shared_ptr<const void>> attachments;
  std::vector<Op> ops;
  std::vector<Location> locations;
  std::vector<Loop> loops;
  std::vector<Call> calls;
  std::int64_t frame_bytes = 0;
  /// The address from which its code counts all others. Those within 2 GiB of it are the cheapest.
  std::int64_t origin = 0;
  bool has_avx512 = false;
};

}  // namespace ppl::cpu::native
