// Decides where each value of a Map lives while one block of it is computed.
#pragma once

#include <cstdint>
#include <vector>

#include "compile/program.hpp"
#include "cpu/kernels.hpp"

namespace ppl::cpu {

inline constexpr std::int64_t strip_bytes = strip_vectors * vector_bytes;
/// The end of a workspace is for values that one chain alone reads.
inline constexpr std::int64_t room_for_strips = 16 * strip_bytes;

struct Home {
  enum class Kind : std::uint8_t {
    Fixed,    ///< One number, in a vector of its own.
    InPlace,  ///< Contiguous rows of its buffer, read where they are.
    Uniform,  ///< One value a row, spread over a vector.
    Handed,   ///< To the next link of its chain, which alone reads it.
    Strip,    ///< Kept for later links of its chain, which alone read it.
    Register,
  };

  Kind kind = Kind::Register;
  /// The byte offset of its strip, or of its register for each element of a block.
  std::int64_t slot = 0;
  /// A sink whose target the op may write straight to, when the block is of whole vectors.
  int direct_sink = -1;
};

struct RegisterPlan {
  /// One for each instruction.
  std::vector<Home> homes;
  /// The bytes of all registers, for each element of a block.
  std::int64_t element_bytes = 0;
};

/// A Map with a pattern starts with three registers of four bytes: rows, columns and values.
RegisterPlan plan_registers(const Map& map);

}  // namespace ppl::cpu
