// Runs a Map as a register program. It goes through the domain in blocks small enough for all their
// registers to stay in L1, and each instruction, or each chain of cheap ones, is one call of a
// vector routine over the block.
#include <algorithm>
#include <optional>
#include <span>

#include "cpu/access.hpp"
#include "cpu/chains.hpp"
#include "cpu/registers.hpp"
#include "cpu/routine.hpp"
#include "ppl/error.hpp"

namespace ppl::cpu {
namespace {

using Kind = Instruction::Kind;

/// What the registers of a block should take together. The rest of L1 is for what streams through.
constexpr std::int64_t register_bytes = 16 << 10;
constexpr std::int64_t most_block_elements = 4096;

std::int64_t block_for(std::int64_t element_bytes) {
  if (element_bytes == 0) return std::int64_t{1} << 30;
  if (vector_lanes * element_bytes > workspace_bytes - room_for_strips)
    throw Error("an expression over sparse data has too many values alive at once; split it up");
  const std::int64_t fitting =
      std::clamp(register_bytes / element_bytes, vector_lanes, most_block_elements);
  // A sum alternates between two vectors, so a block holds whole pairs, or whole strips of a chain.
  std::int64_t granule = vector_lanes;
  for (const std::int64_t vectors : {std::int64_t{2}, strip_vectors}) {
    if (fitting >= vectors * vector_lanes) granule = vectors * vector_lanes;
  }
  return fitting / granule * granule;
}

/// The blocks are over the last two loops, so there must be two.
Map with_two_loops(Map map) {
  const std::size_t missing = 2 - std::min<std::size_t>(map.loops.size(), 2);
  map.loops.insert(map.loops.begin(), missing, {.capacity = 1});
  const auto pad = [&](View& view) {
    view.strides.insert(view.strides.begin(), map.loops.size() - view.strides.size(), 0);
  };
  for (Instruction& instruction : map.code) pad(instruction.view);
  for (Sink& sink : map.sinks) pad(sink.view);
  return map;
}

Map as_interpreted(const Map& map) {
  return with_long_chains(with_sums_of_products(with_two_loops(map)));
}

/// A view that an instruction or a sink goes through.
struct Stream {
  BoundView view;
  std::vector<std::int64_t> strides;
  Lookup lookup;
  std::int64_t row_stride = strides[strides.size() - 2];
  std::int64_t column_stride = strides.back();
};

struct Step {
  Kind kind;
  Home home;
  std::int64_t element_bytes;
  /// For an Apply.
  Apply apply = nullptr;
  std::array<int, 3> operands{};
  std::uint64_t key = 0;
  /// For a Load or a Position.
  int stream = -1;
  /// For the first link of a chain: all of it.
  Chain chain{};
  decltype(ChainKernels::run) run_chain = nullptr;
};

struct Output {
  int value;
  int stream;
  Fn combine;
  CombineKernels kernels;
  int factor;
};

struct alignas(vector_bytes) Vector {
  std::array<std::byte, vector_bytes> bytes{};
};

/// What one worker changes as it runs.
struct alignas(vector_bytes) Cursor {
  /// For each instruction: where its value is. Spare entries keep workers off each other's lines.
  std::vector<Strided> values;
  std::vector<Strip> strips;
  /// Room for the values that are fixed.
  std::vector<Vector> fixed;
  /// For each stream: the position of the first element of the last two loops.
  std::vector<std::int64_t> origins;
  int worker = 0;
  std::int64_t row = 0;
  std::int64_t column = 0;
  BlockSize size;
  const Nonzeros* nonzeros = nullptr;
  /// The columns of a block, as the registers were last laid out for.
  std::int64_t laid_out = 0;
};

class MapRoutine : public Routine {
 public:
  MapRoutine(const Map& map, const Binder& bind) : workspace_(bind.workspace()) {
    const RegisterPlan plan = plan_registers(map);
    block_ = block_for(plan.element_bytes);
    for (const Extent& loop : map.loops) loops_.push_back(bind(loop));
    if (map.pattern) pattern_ = bind(*map.pattern);

    const auto add_stream = [&](const View& view, const Lookup& lookup) {
      streams_.push_back({bind(view), view.strides, lookup});
      return static_cast<int>(streams_.size()) - 1;
    };
    for (const Sink& sink : map.sinks) {
      outputs_.push_back({sink.value, add_stream(sink.view, sink.lookup), sink.combine,
                          combine_kernels(sink.combine, sink.view.dtype), sink.factor});
    }
    for (int i = 0; i < std::ssize(map.code); ++i) {
      const Instruction& instruction = map.code[i];
      Step& step =
          steps_.emplace_back(Step{instruction.kind, plan.homes[i], bytes_of(instruction.dtype)});
      if (step.home.direct_sink >= 0) direct_.push_back(i);
      if (step.kind == Kind::Immediate || step.kind == Kind::Nonzero || continues_chain(map, i))
        continue;
      (step.home.kind == Home::Kind::Fixed ? fixed_ : active_).push_back(i);
      if (step.kind != Kind::Apply) {
        step.stream = add_stream(instruction.view, instruction.lookup);
      } else if (const std::optional<DType> dtype = link_type(map, i)) {
        step.run_chain = chain_kernels(*dtype).run;
        step.chain = chain_from(map, plan, i, chain_kernels(*dtype), bind);
      } else {
        step.apply = apply_kernel(instruction.fn, instruction.dtype,
                                  map.code[instruction.operands.back()].dtype);
        std::ranges::copy(instruction.operands, step.operands.begin());
        step.key = instruction.key;
      }
    }
    prepare_cursors(map, bind.workers());
  }

  void run(int worker) override {
    Cursor& cursor = cursors_[worker];
    const std::size_t outer = loops_.size() - 2;
    const BlockSize plane{loops_[outer].of(worker), loops_[outer + 1].of(worker)};
    std::int64_t planes = plane.columns > 0 ? 1 : 0;
    for (std::size_t loop = 0; loop < outer; ++loop) planes *= loops_[loop].of(worker);

    for (std::int64_t number = 0; number < planes; ++number) {
      for (std::size_t s = 0; s < streams_.size(); ++s)
        cursor.origins[s] = streams_[s].view.position(worker);
      std::int64_t rest = number;
      for (std::size_t loop = outer; loop-- > 0; rest /= loops_[loop].of(worker)) {
        const std::int64_t index = rest % loops_[loop].of(worker);
        for (std::size_t s = 0; s < streams_.size(); ++s)
          cursor.origins[s] += index * streams_[s].strides[loop];
      }
      for (const int i : fixed_)
        spread_(access(steps_[i].stream, cursor), steps_[i].element_bytes, cursor.values[i], 1);
      if (pattern_) {
        run_nonzeros(*pattern_, cursor, plane);
      } else {
        run_plane(cursor, plane);
      }
    }
  }

 private:
  void prepare_cursors(const Map& map, int workers) {
    constexpr std::size_t spare = 8;
    const auto fixed = std::ranges::count(steps_, Home::Kind::Fixed,
                                          [](const Step& step) { return step.home.kind; });
    for (int worker = 0; worker < workers; ++worker) {
      Cursor& cursor = cursors_.emplace_back(Cursor{
          std::vector<Strided>(steps_.size() + spare), std::vector<Strip>(steps_.size() + spare),
          std::vector<Vector>(fixed), std::vector<std::int64_t>(streams_.size() + spare), worker});
      auto room = cursor.fixed.begin();
      std::byte* strips = workspace_.of(worker) + workspace_bytes - room_for_strips;
      for (std::size_t i = 0; i < steps_.size(); ++i) {
        const Home& home = steps_[i].home;
        if (home.kind == Home::Kind::Strip) cursor.strips[i] = {strips + home.slot, vector_bytes};
        if (home.kind != Home::Kind::Fixed) continue;
        std::byte* bytes = room++->bytes.data();
        for (std::int64_t lane = 0; lane < vector_bytes / steps_[i].element_bytes; ++lane)
          store_element(bytes, map.code[i].dtype, lane, map.code[i].immediate);
        cursor.values[i] = {bytes, 0, 0};
        cursor.strips[i] = {bytes, 0};
      }
    }
  }

  void run_plane(Cursor& cursor, BlockSize plane) const {
    const std::int64_t columns = std::min(plane.columns, block_);
    const std::int64_t rows = block_rows(block_, columns);
    for (cursor.row = 0; cursor.row < plane.rows; cursor.row += rows) {
      for (cursor.column = 0; cursor.column < plane.columns; cursor.column += columns) {
        cursor.size = {std::min(rows, plane.rows - cursor.row),
                       std::min(columns, plane.columns - cursor.column)};
        run_block(cursor);
      }
    }
  }

  void run_nonzeros(const BoundPattern& pattern, Cursor& cursor, BlockSize plane) const {
    auto* room = workspace_.of<std::int32_t>(cursor.worker);
    Nonzeros nonzeros{room, room + block_, reinterpret_cast<float*>(room + 2 * block_)};
    cursor.nonzeros = &nonzeros;
    NonzeroWalk walk = pattern.walk(cursor.worker, plane);
    for (pattern.collect(walk, block_, nonzeros); nonzeros.count > 0;
         pattern.collect(walk, block_, nonzeros)) {
      cursor.size = {1, nonzeros.count};
      run_block(cursor);
    }
    cursor.nonzeros = nullptr;
  }

  Access access(int number, const Cursor& cursor) const {
    const Stream& stream = streams_[number];
    return {stream.view.buffer.of(cursor.worker),
            cursor.origins[number] + cursor.row * stream.row_stride +
                cursor.column * stream.column_stride,
            stream.row_stride,
            stream.column_stride,
            cursor.nonzeros,
            stream.lookup.used() ? &cursor.values[stream.lookup.index] : nullptr,
            stream.lookup.stride,
            stream.lookup.size};
  }

  static void point_at(const Access& at, std::int64_t element_bytes, Strided& block) {
    block.data = at.buffer + at.position * element_bytes;
    block.row_bytes = at.row_stride * element_bytes;
  }

  void lay_out(Cursor& cursor) const {
    cursor.laid_out = cursor.size.columns;
    const std::int64_t pitch = round_up(cursor.size.columns, vector_lanes);
    std::byte* registers = workspace_.of(cursor.worker);
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      const Step& step = steps_[i];
      if (step.home.kind == Home::Kind::Fixed) continue;
      // A pattern's values are its third register.
      const std::int64_t slot = step.kind == Kind::Nonzero ? 8 : step.home.slot;
      cursor.values[i].data = registers + slot * block_;
      cursor.values[i].row_bytes = pitch * step.element_bytes;
    }
  }

  void run_block(Cursor& cursor) const {
    const BlockSize size = cursor.size;
    // Non-zeros are one row, so their pitch does not matter.
    if (cursor.laid_out == 0 || (cursor.laid_out != size.columns && !pattern_)) lay_out(cursor);
    Strided* values = cursor.values.data();
    const bool has_whole_vectors = size.columns % vector_lanes == 0;
    for (const int i : has_whole_vectors ? std::span(direct_) : std::span<const int>()) {
      const Step& step = steps_[i];
      point_at(access(outputs_[step.home.direct_sink].stream, cursor), step.element_bytes,
               values[i]);
    }

    for (const int i : active_) {
      const Step& step = steps_[i];
      if (step.kind == Kind::Load) {
        load(step, access(step.stream, cursor), values[i], size);
      } else if (step.run_chain != nullptr) {
        step.run_chain(step.chain, values, cursor.strips.data(), size);
      } else if (step.kind == Kind::Apply) {
        const auto [a, b, c] = step.operands;
        step.apply({values[i], {values + a, values + b, values + c}, step.key}, size);
      } else {
        write_positions(access(step.stream, cursor), values[i], size);
      }
    }

    for (int number = 0; number < std::ssize(outputs_); ++number) {
      const Output& output = outputs_[number];
      const Step& step = steps_[output.value];
      if (step.home.direct_sink == number && has_whole_vectors) continue;
      Access to = access(output.stream, cursor);
      if (output.factor < 0) {
        store_block(values[output.value], output.combine, output.kernels, step.element_bytes, to,
                    size);
        continue;
      }
      Strided sums;
      point_at(to, step.element_bytes, sums);
      output.kernels.products(values[output.value], values[output.factor], sums, size,
                              to.column_stride == 0);
    }
  }

  /// `value` arrives pointing at the instruction's register.
  void load(const Step& step, const Access& from, Strided& value, BlockSize size) const {
    if (step.home.kind == Home::Kind::InPlace) {
      point_at(from, step.element_bytes, value);
    } else if (step.home.kind == Home::Kind::Register) {
      gather(from, step.element_bytes, value, size);
    } else {
      value.row_bytes = vector_bytes;
      value.column_mask = 0;
      spread_(from, step.element_bytes, value, size.rows);
    }
  }

  std::vector<BoundExtent> loops_;
  std::optional<BoundPattern> pattern_;
  std::vector<Stream> streams_;
  std::vector<Step> steps_;
  /// The steps that do something once a plane, those that do in each block, and those that may
  /// write straight to a sink.
  std::vector<int> fixed_;
  std::vector<int> active_;
  std::vector<int> direct_;
  std::vector<Output> outputs_;
  std::vector<Cursor> cursors_;
  Address workspace_;
  Spread spread_ = spread_kernel();
  /// The most elements in a block.
  std::int64_t block_ = 0;
};

}  // namespace

std::unique_ptr<Routine> map_routine(const Map& map, const Binder& bind) {
  return std::make_unique<MapRoutine>(as_interpreted(map), bind);
}

bool only_moves_and_sums(const Map& map) {
  return std::ranges::count(as_interpreted(map).code, Kind::Apply, &Instruction::kind) == 0;
}

std::int64_t block_elements(const Map& map) {
  return block_for(plan_registers(as_interpreted(map)).element_bytes);
}

}  // namespace ppl::cpu
