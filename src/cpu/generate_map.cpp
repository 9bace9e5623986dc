#include "cpu/generate_map.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "cpu/access.hpp"
#include "cpu/generate_strip.hpp"

namespace ppl::cpu {
namespace {

using native::Opcode;
using native::Place;

constexpr native::Type int64{DType::Int64};

std::int64_t elements_of(const Map& map) {
  std::int64_t elements = 1;
  for (const Extent& loop : map.loops) elements *= loop.capacity;
  return elements;
}

bool is_unrolled(const Map& map) {
  return suits_scalars(map) ||
         (elements_of(map) <= 1 && std::ranges::all_of(map.loops, &Extent::is_fixed));
}

void generate_elements(const Map& map, Generator& generator) {
  for (std::int64_t number = 0; number < elements_of(map); ++number) {
    Span span;
    std::int64_t rest = number;
    for (std::size_t loop = map.loops.size(); loop-- > 0; rest /= map.loops[loop].capacity)
      span.moves.push_back({loop, rest % map.loops[loop].capacity});
    generate_strip(map, span, std::vector<Route>(map.sinks.size()), generator);
  }
}

std::int64_t row_stride_of(const View& view) {
  return view.strides.size() > 1 ? view.strides.end()[-2] : 0;
}

bool combines_rows(const Map& map, const Sink& sink) {
  return map.loops.size() > 1 && row_stride_of(sink.view) == 0;
}

/// Those that scatter, and those that take turns with another at one buffer.
bool is_staged(const Map& map, const Sink& sink) {
  const bool is_contiguous =
      sink.view.strides.back() == 1 && is_regular(map, sink.view, sink.lookup);
  if (sink.combine == Fn::Copy) return !is_contiguous;
  const auto shares_buffer = [&](const Sink& other) {
    return other.view.buffer == sink.view.buffer;
  };
  if (std::ranges::count_if(map.sinks, shares_buffer) > 1) return true;
  if (sink.lookup.used()) return !is_contiguous;
  return sink.view.strides.back() != 0 && !is_contiguous;
}

/// A short row takes the narrow vectors: a load that is wider than the stores before it stalls. Its
/// sum has the same order either way.
int vector_bytes_for(const Map& map) {
  const bool is_short = map.loops.back().capacity <= native::ymm_bytes / 4 &&
                        std::ranges::none_of(map.sinks, [&](const Sink& sink) {
                          return sink.view.strides.back() == 0 && combines_rows(map, sink);
                        });
  return is_short ? native::ymm_bytes : static_cast<int>(chosen_vector_bytes());
}

/// The elements whose ops are interleaved. AVX-512 has the registers for four vectors of them.
std::int64_t strip_for(const Map& map) {
  const bool has_single = std::ranges::count(map.code, DType::Float32, &Instruction::dtype) > 0;
  const std::int64_t lanes = vector_bytes_for(map) / (has_single ? 4 : 8);
  const bool is_long = map.loops.back().capacity >= 8 * lanes;
  return lanes * (is_long && vector_bytes_for(map) == native::zmm_bytes ? 4 : 2);
}

/// The elements of the largest block, with each of its rows padded to whole vectors. The last strip
/// may reach further.
std::int64_t staged_elements(const Map& map, std::int64_t block) {
  const std::int64_t rows = map.loops.size() > 1 ? map.loops.end()[-2].capacity : 1;
  return std::min(block, rows * round_up(map.loops.back().capacity, vector_lanes)) + longest_strip;
}

/// What generated code keeps in its frame about the block in progress.
struct BlockState {
  std::int64_t rows, columns;
  /// Of the staged rows, in elements.
  std::int64_t pitch;
  std::int64_t most_rows;
  /// The first element of the sink to store.
  std::byte* target;
};

void shape_blocks(std::byte* area, std::uint64_t block, std::uint64_t, std::uint64_t) {
  auto& state = *reinterpret_cast<BlockState*>(area);
  state.most_rows = block_rows(static_cast<std::int64_t>(block), state.columns);
  state.pitch = round_up(state.columns, vector_lanes);
}

struct StagedSink {
  Fn combine;
  CombineKernels kernels;
  std::int64_t element_bytes;
  Access access;
  /// That of its indices, if it has any.
  std::optional<std::int64_t> column_mask;
};

/// `values` and `indices` are offsets from `area`.
void store_staged(std::byte* area, std::uint64_t address, std::uint64_t values,
                  std::uint64_t indices) {
  const auto& state = *reinterpret_cast<const BlockState*>(area);
  const auto& sink = *std::bit_cast<const StagedSink*>(address);
  const Strided index{area + indices, 8 * state.pitch, sink.column_mask.value_or(0)};
  Access to = sink.access;
  to.buffer = state.target;
  to.index = sink.column_mask ? &index : nullptr;
  store_block({area + values, sink.element_bytes * state.pitch}, sink.combine, sink.kernels,
              sink.element_bytes, to, {state.rows, state.columns});
}

/// Cuts the last two loops into the interpreter's blocks wherever those decide the order of a sum,
/// and each row of a block into strips of a few vectors.
class LoopWriter {
 public:
  LoopWriter(const Map& map, Generator& generator)
      : map_(map),
        generator_(generator),
        builder_(generator.builder),
        last_(map.loops.size() - 1),
        columns_(map.loops.back()),
        block_(round_up(std::max<std::int64_t>(columns_.capacity, 1), vector_lanes)),
        state_(builder_.reserve(sizeof(BlockState))),
        bytes_(vector_bytes_for(map)) {
    const auto is_ordered = [&](const Sink& sink) {
      return is_staged(map, sink) || sink.view.strides.back() == 0;
    };
    if (std::ranges::any_of(map.sinks, is_ordered)) block_ = block_elements(map);
    strip_ = strip_for(map);
    if (block_ < columns_.capacity) strip_ = std::gcd(strip_, block_);
    for (const Sink& sink : map.sinks) routes_.push_back(route_of(sink));
  }

  void write(std::size_t loop, Span at) {
    if (loop == last_) return write_blocks(std::move(at), {});
    if (loop + 1 == last_ && (has_staged_ || has_total_)) return write_row_blocks(std::move(at));
    const Place counter = builder_.reserve(8);
    at.moves.push_back({loop, 1, counter});
    builder_.loop({generator_.count(map_.loops[loop]), counter}, [&] { write(loop + 1, at); });
  }

 private:
  Route route_of(const Sink& sink) {
    if (is_staged(map_, sink)) {
      has_staged_ = true;
      const std::int64_t elements = staged_elements(map_, block_);
      const Place values = builder_.reserve(elements * bytes_of(sink.view.dtype));
      const Place indices = builder_.reserve(sink.lookup.used() ? elements * 8 : 0);
      return Staged{values, indices, {values.at, builder_.reserve(0).at}};
    }
    if (sink.view.strides.back() != 0) return Direct();
    has_total_ = has_total_ || combines_rows(map_, sink);
    return Partials{{{{builder_.reserve(bytes_)}, {builder_.reserve(bytes_)}}},
                    native::Packs(builder_, 1, bytes_).type(sink.view.dtype),
                    combines_rows(map_, sink)};
  }

  void set(Place place, native::Count count) {
    native::Value value = builder_.bits(int64, count.factor);
    if (count.variable)
      value = builder_.add(Opcode::Mul, int64, builder_.load(int64, {*count.variable}), value);
    builder_.store(value, {place});
  }

  void write_row_blocks(Span at) {
    set(state_ + offsetof(BlockState, columns), generator_.count(columns_));
    builder_.call({shape_blocks,
                   state_,
                   {static_cast<std::uint64_t>(block_)},
                   native::Range::of(state_, sizeof(BlockState))});
    const native::Loop::Segments rows{{1, state_ + offsetof(BlockState, most_rows)},
                                      builder_.reserve(8),
                                      state_ + offsetof(BlockState, rows)};
    at.moves.push_back({last_ - 1, 1, rows.begin});
    builder_.loop({generator_.count(map_.loops[last_ - 1]), builder_.reserve(8), rows},
                  [&] { write_blocks(at, rows.length); });
  }

  /// Along the last loop, for one row or for as many as `rows` says.
  void write_blocks(Span at, std::optional<Place> rows) {
    const Place length = state_ + offsetof(BlockState, columns);
    if (has_staged_ && !rows) set(state_ + offsetof(BlockState, rows), {1});
    if (columns_.is_fixed() && columns_.capacity <= block_) {
      if (has_staged_) set(length, {columns_.capacity});
      return write_block(at, rows, {});
    }
    const native::Loop::Segments columns{{block_}, builder_.reserve(8), length};
    if (block_ < columns_.capacity) at.moves.push_back({last_, 1, columns.begin});
    builder_.loop({generator_.count(columns_), builder_.reserve(8), columns},
                  [&] { write_block(at, rows, length); });
  }

  void write_block(const Span& corner, std::optional<Place> rows, std::optional<Place> length) {
    reducing(corner, true,
             [&] { rows ? write_rows(corner, *rows, length) : write_row(corner, length); });
    for_each_route<Staged>(
        [&](const Sink& sink, const Staged& staged) { store(sink, staged, corner); });
  }

  void write_rows(Span row, Place rows, std::optional<Place> length) {
    const Place counter = builder_.reserve(8);
    const Place start = builder_.reserve(8);
    row.moves.push_back({last_ - 1, 1, counter});
    row.in_block_terms.push_back({start, 1});
    builder_.loop({{1, rows}, counter}, [&] {
      const native::Value pitch = builder_.load(int64, {state_ + offsetof(BlockState, pitch)});
      builder_.store(builder_.add(Opcode::Mul, int64, builder_.load(int64, {counter}), pitch),
                     {start});
      write_row(row, length);
    });
  }

  /// Writes `body` between the start and the finish of the reductions of one row, or of one block.
  void reducing(const Span& at, bool spans_rows, const auto& body) {
    for_each_route<Partials>([&](const Sink& sink, const Partials& partials) {
      if (partials.spans_rows == spans_rows) start_partials(sink, partials, generator_);
    });
    body();
    for_each_route<Partials>([&](const Sink& sink, const Partials& partials) {
      if (partials.spans_rows == spans_rows) finish_partials(sink, partials, at.moves, generator_);
    });
  }

  void store(const Sink& sink, const Staged& staged, const Span& corner) {
    StagedSink bound{sink.combine,
                     combine_kernels(sink.combine, sink.view.dtype),
                     bytes_of(sink.view.dtype),
                     {.row_stride = row_stride_of(sink.view),
                      .column_stride = sink.view.strides.back(),
                      .index_stride = sink.lookup.stride,
                      .index_size = sink.lookup.size}};
    if (sink.lookup.used()) bound.column_mask = is_uniform(map_.code[sink.lookup.index]) ? 0 : -1;
    const native::Location to = generator_.locate(sink.view, corner.moves);
    builder_.store(builder_.address_of(to), {state_ + offsetof(BlockState, target)});
    const auto offset = [&](Place place) {
      return static_cast<std::uint64_t>(place.at - state_.at);
    };
    builder_.call({store_staged,
                   state_,
                   {builder_.attach(bound), offset(staged.values), offset(staged.indices)},
                   to.buffer});
  }

  void write_row(const Span& row, std::optional<Place> length) {
    reducing(row, false, [&] { length ? write_varying(row, *length) : write_fixed(row); });
  }

  void write_fixed(const Span& row) {
    const std::int64_t strips = columns_.capacity / strip_;
    // Without a loop of its own, a short row's sums stay in registers from one row to the next.
    constexpr std::int64_t most_unrolled_ops = 24;
    if (strips > 1 && strips * std::ssize(map_.code) > most_unrolled_ops) {
      write_strips(row, {strips});
    } else {
      for (std::int64_t i = 0; i < strips; ++i) write_strip(advanced(row, {i * strip_}), strip_);
    }
    write_strip(advanced(row, {strips * strip_}), columns_.capacity % strip_);
  }

  void write_varying(const Span& row, Place length) {
    const Place strips = builder_.reserve(8);
    const Place rest = builder_.reserve(8);
    const native::Value all = builder_.load(int64, {length});
    const native::Op shift{Opcode::ShiftRight,
                           int64,
                           {all, native::no_value, native::no_value},
                           std::countr_zero(static_cast<std::uint64_t>(strip_))};
    builder_.store(builder_.add(shift), {strips});
    builder_.store(builder_.add(Opcode::And, int64, all, builder_.bits(int64, strip_ - 1)), {rest});
    if (columns_.capacity >= strip_) write_strips(row, {1, strips});

    Span tail = advanced(row, {strip_, strips});
    if (!columns_.is_fixed()) tail.length = rest;
    const std::int64_t count =
        tail.length ? std::min(columns_.capacity, strip_) : columns_.capacity % strip_;
    builder_.loop({.counter = builder_.reserve(8), .condition = native::Location{rest}},
                  [&] { write_strip(tail, tail.length ? round_up(count, bytes_ / 4) : count); });
  }

  void write_strips(const Span& row, native::Count strips) {
    const Place counter = builder_.reserve(8);
    builder_.loop({strips, counter},
                  [&] { write_strip(advanced(row, {strip_, counter}), strip_); });
  }

  void write_strip(Span span, std::int64_t count) {
    span.count = static_cast<int>(count);
    span.bytes = bytes_;
    if (count > 0) generate_strip(map_, span, routes_, generator_);
  }

  Span advanced(Span span, native::Count columns) const {
    span.moves.push_back({last_, columns.factor, columns.variable});
    if (columns.variable) span.in_block_terms.push_back({*columns.variable, columns.factor});
    if (!columns.variable) span.in_block += columns.factor;
    return span;
  }

  template <class Way>
  void for_each_route(const auto& visit) {
    for (std::size_t i = 0; i < routes_.size(); ++i) {
      if (const auto* way = std::get_if<Way>(&routes_[i])) visit(map_.sinks[i], *way);
    }
  }

  const Map& map_;
  Generator& generator_;
  native::Builder& builder_;
  std::size_t last_;
  Extent columns_;
  std::int64_t block_;
  Place state_;
  int bytes_;
  std::int64_t strip_ = 0;
  std::vector<Route> routes_;
  bool has_staged_ = false;
  /// Whether a sink reduces all of a block to one element.
  bool has_total_ = false;
};

/// Whether it would go wrong in the lanes past the end of a row.
bool needs_exact_count(const Instruction& instruction) {
  if (instruction.kind != Instruction::Kind::Load) return is_iterative(instruction.fn);
  const std::int64_t stride = instruction.view.strides.back();
  return stride != 0 && (stride != 1 || instruction.lookup.used());
}

/// Whether the interpreter is the faster on many elements. It is if it calls a routine once a block
/// where generated code would once a strip, or if generated code would only stage what it loads.
bool is_better_in_blocks(const Map& map) {
  const auto staged = [&](const Sink& sink) { return is_staged(map, sink); };
  return std::ranges::any_of(map.code, is_called) ||
         (only_moves_and_sums(map) && std::ranges::any_of(map.sinks, staged));
}

bool fits_frame(const Map& map) {
  constexpr std::int64_t most_bytes = 64 << 10;
  std::int64_t element_bytes = 0;
  for (const Sink& sink : map.sinks) {
    if (is_staged(map, sink))
      element_bytes += bytes_of(sink.view.dtype) + (sink.lookup.used() ? 8 : 0);
  }
  return element_bytes == 0 ||
         element_bytes * staged_elements(map, block_elements(map)) <= most_bytes;
}

}  // namespace

bool suits_generated_code(const Map& map) {
  if (map.pattern) return false;
  if (is_unrolled(map)) return true;
  constexpr std::int64_t few_elements = 64;
  if (elements_of(map) > few_elements && is_better_in_blocks(map)) return false;
  return (map.loops.back().is_fixed() || std::ranges::none_of(map.code, needs_exact_count)) &&
         fits_frame(map);
}

void generate_map(const Map& map, Generator& generator) {
  is_unrolled(map) ? generate_elements(map, generator) : LoopWriter(map, generator).write(0, {});
  generator.builder.release_frame();
}

}  // namespace ppl::cpu
