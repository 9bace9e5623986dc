// Generates the body of a Map, for one element or for a few vectors of its last loop.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "cpu/generator.hpp"
#include "cpu/native/packs.hpp"

namespace ppl::cpu {

inline constexpr std::int64_t longest_strip = 4 * vector_lanes;

/// The elements that start where the moves lead.
struct Span {
  std::vector<Move> moves{};
  int count = 1;
  /// Of each vector, or 0 for a single element.
  int bytes = 0;
  /// An Int64 below `count`, if only that many of them exist.
  std::optional<native::Place> length{};
  /// How many elements into a staged block they start.
  std::int64_t in_block = 0;
  std::vector<native::Term> in_block_terms{};
};

/// Whether its code is a call of the interpreter's routine, once for each strip.
bool is_called(const Instruction& instruction);
/// Whether an instruction is known to be the same all along the last loop.
bool is_uniform(const Instruction& instruction);
/// Whether the last loop reads or writes neighbouring elements, or one.
bool is_regular(const Map& map, const View& view, const Lookup& lookup);

/// A sink that is written as each strip is computed.
struct Direct {};
/// A sink that reduces each row, or each block, through two vectors of partial results, as
/// `combine_along` does.
struct Partials {
  std::array<native::Location, 2> vectors;
  native::Type type;
  bool spans_rows = false;
};
/// A sink whose values and indices wait in the frame, until `store_block` takes a block of them.
struct Staged {
  native::Place values, indices;
  native::Range room;
};
using Route = std::variant<Direct, Partials, Staged>;

/// There is a route for each sink.
void generate_strip(const Map& map, const Span& span, const std::vector<Route>& routes,
                    Generator& generator);
void start_partials(const Sink& sink, const Partials& partials, Generator& generator);
void finish_partials(const Sink& sink, const Partials& partials, const std::vector<Move>& row,
                     Generator& generator);

}  // namespace ppl::cpu
