#include "cpu/generate_strip.hpp"

#include <algorithm>
#include <bit>

namespace ppl::cpu {
namespace {

using native::Location;
using native::Opcode;
using native::Pack;
using native::Value;

/// Room for the longest strip of the widest type.
constexpr std::int64_t operand_bytes = longest_strip * 8;

/// `area` holds the result and then the operands.
void call_routine(std::byte* area, std::uint64_t routine, std::uint64_t key, std::uint64_t count) {
  const auto block = [&](int number) { return Strided{area + number * operand_bytes}; };
  const std::array blocks{block(0), block(1), block(2), block(3)};
  std::bit_cast<Apply>(routine)({blocks[0], {&blocks[1], &blocks[2], &blocks[3]}, key},
                                {1, static_cast<std::int64_t>(count)});
}

Value combined(native::Builder& builder, Fn combine, Value old, Value value) {
  const native::Type type = builder[value].type;
  const native::Packs one(builder, type.lanes, type.bytes());
  return one.apply(combine, type.dtype, {{old}, {value}}).front();
}

/// With what is there, unless the sink copies.
Value combined(native::Builder& builder, Fn combine, const Location& old, Value value,
               Value mask = native::no_value) {
  if (combine == Fn::Copy) return value;
  return combined(builder, combine, builder.load(builder[value].type, old, mask), value);
}

Value half_of(native::Builder& builder, Opcode which, Value whole) {
  const native::Type type = builder[whole].type;
  return builder.add(which, {type.dtype, type.lanes / 2}, whole);
}

class StripWriter {
 public:
  StripWriter(const Map& map, const Span& span, Generator& generator)
      : map_(map),
        span_(span),
        generator_(generator),
        builder_(generator.builder),
        packs_(builder_, span.count, span.bytes) {}

  void write(const std::vector<Route>& routes) {
    for (const Instruction& instruction : map_.code) values_.push_back(value_of(instruction));
    for (std::size_t i = 0; i < map_.sinks.size(); ++i) {
      const Sink& sink = map_.sinks[i];
      std::visit(Overloaded{[&](const Direct&) { store(sink); },
                            [&](const Partials& partials) { accumulate(sink, partials); },
                            [&](const Staged& staged) { stage(sink, staged); }},
                 routes[i]);
    }
  }

 private:
  Pack value_of(const Instruction& instruction) {
    switch (instruction.kind) {
      case Instruction::Kind::Immediate: {
        const bool is_truth = instruction.dtype == DType::Bool;
        const double number = instruction.immediate;
        return packs_.constant(instruction.dtype, is_truth && number != 0 ? 1 : number);
      }
      case Instruction::Kind::Position: return positions(instruction.view);
      case Instruction::Kind::Load: return load(instruction);
      default: break;
    }
    std::vector<Pack> operands;
    operands.reserve(instruction.operands.size());
    for (const int operand : instruction.operands) operands.push_back(values_[operand]);
    return is_called(instruction) ? call(instruction, operands)
                                  : packs_.apply(instruction.fn, instruction.dtype, operands);
  }

  Pack positions(const View& view) {
    constexpr native::Type number{DType::Int64};
    const Location at = generator_.locate(view, span_.moves);
    Value first = builder_.bits(number, at.start.at);
    for (const native::Term& term : at.terms) {
      const Value part = builder_.add(Opcode::Mul, number, builder_.load(number, {term.counter}),
                                      builder_.bits(number, term.stride));
      first = builder_.add(Opcode::Add, number, first, part);
    }
    if (packs_.is_scalar()) return {first};
    return packs_.each(Opcode::Add, DType::Int64, packs_.broadcast(first),
                       packs_.iota(DType::Int64, view.strides.back()));
  }

  Pack call(const Instruction& instruction, const std::vector<Pack>& operands) {
    if (!call_area_) call_area_ = builder_.reserve(4 * operand_bytes);
    const native::Packs vectors(builder_, span_.count, std::max(span_.bytes, native::ymm_bytes));
    for (std::size_t k = 0; k < operands.size(); ++k) {
      // The routine computes whole vectors, and may be slow on whatever else lay there.
      put(packs_.is_scalar() ? vectors.broadcast(operands[k][0]) : operands[k],
          {*call_area_ + operand_bytes * (k + 1)});
    }
    const Apply routine = apply_kernel(instruction.fn, instruction.dtype,
                                       map_.code[instruction.operands.back()].dtype);
    builder_.call({call_routine,
                   *call_area_,
                   {std::bit_cast<std::uint64_t>(routine), instruction.key,
                    static_cast<std::uint64_t>(span_.count)},
                   native::Range::of(*call_area_, operand_bytes)});
    return vectors_at({*call_area_}, instruction.dtype, {});
  }

  void put(const Pack& pack, const Location& to) {
    for (std::size_t k = 0; k < pack.size(); ++k)
      builder_.store(pack[k], to + k * builder_[pack[k]].type.bytes());
  }

  Pack vectors_at(const Location& from, DType dtype, const Pack& masks) {
    Pack pack(packs_.registers(dtype));
    for (std::size_t k = 0; k < pack.size(); ++k) {
      pack[k] = builder_.load(packs_.type(dtype), from + k * span_.bytes,
                              masks.empty() ? native::no_value : masks[k]);
    }
    return pack;
  }

  /// Of the elements that exist, if that is known only at run time.
  Pack masks_for(DType dtype) { return span_.length ? existing(dtype) : Pack(); }

  /// Masks of the lanes that hold an element.
  Pack existing(DType dtype) {
    const native::Type number{native::mask_type(dtype)};
    const Value length =
        span_.length ? builder_.load(number, {*span_.length}) : builder_.bits(number, span_.count);
    return packs_.each(Opcode::Less, number.dtype, packs_.iota(number.dtype, 1),
                       packs_.broadcast(length));
  }

  /// Where the index is a cast, its operand is clamped instead, which saves the wide integers.
  Pack index_of(const Lookup& lookup, DType dtype) const {
    const Instruction& index = map_.code[lookup.index];
    const bool is_cast = index.kind == Instruction::Kind::Apply && index.fn == Fn::Cast;
    return packs_.index_from(values_[is_cast ? index.operands.front() : lookup.index],
                             std::max<std::int64_t>(lookup.size - 1, 0), dtype);
  }

  /// A table that fits two registers is looked up within them.
  std::optional<Pack> permuted(const View& view, const Lookup& lookup) {
    const native::Type type = packs_.type(view.dtype);
    if (!packs_.has_avx512() || !lookup.used() || lookup.stride != 1 || view.strides.back() != 0 ||
        lookup.size > 2 * type.lanes)
      return std::nullopt;
    const Location table = generator_.locate(view, span_.moves);
    const Value low = builder_.load(type, table);
    const Value high = lookup.size > type.lanes ? builder_.load(type, table + span_.bytes) : low;
    Pack pack = index_of(lookup, native::mask_type(type.dtype));
    for (Value& part : pack) part = builder_.add(Opcode::Permute, type, part, low, high);
    return pack;
  }

  /// Where the first `count` elements are. They hold until the next call.
  std::vector<Location> elements(const View& view, const Lookup& lookup, int count) {
    const std::int64_t bytes = bytes_of(view.dtype);
    std::vector<Location> places(count, generator_.locate(view, span_.moves));
    for (int i = 1; i < count; ++i) places[i].start.at += i * view.strides.back() * bytes;
    if (!lookup.used()) return places;
    const std::int64_t last = std::max<std::int64_t>(lookup.size - 1, 0);
    const native::Op first = builder_[values_[lookup.index].front()];
    if (first.code == Opcode::Constant) {
      for (Location& place : places)
        place.start.at += std::clamp<std::int64_t>(first.detail, 0, last) * lookup.stride * bytes;
      return places;
    }
    if (!indices_) indices_ = builder_.reserve(operand_bytes);
    put(index_of(lookup, DType::Int64), {*indices_});
    for (int i = 0; i < count; ++i)
      places[i].terms.push_back({*indices_ + 8 * i, lookup.stride * bytes});
    return places;
  }

  Pack load(const Instruction& instruction) {
    const View& view = instruction.view;
    const native::Type type = packs_.type(instruction.dtype);
    if (packs_.is_scalar() || is_regular(map_, view, instruction.lookup)) {
      const Location first = elements(view, instruction.lookup, 1).front();
      if (packs_.is_scalar() || view.strides.back() == 0)
        return packs_.broadcast(builder_.load({type.dtype}, first));
      return vectors_at(first, type.dtype, masks_for(type.dtype));
    }
    if (std::optional<Pack> found = permuted(view, instruction.lookup)) return std::move(*found);
    Pack numbers;
    for (const Location& place : elements(view, instruction.lookup, span_.count))
      numbers.push_back(builder_.load({type.dtype}, place));
    return packs_.regrouped(numbers, type.lanes);
  }

  void store(const Sink& sink) {
    const Pack& pack = values_[sink.value];
    const Location first = elements(sink.view, sink.lookup, 1).front();
    const Pack masks = masks_for(sink.view.dtype);
    const int lanes = packs_.type(sink.view.dtype).lanes;
    for (int k = 0; k < std::ssize(pack); ++k) {
      const Location to = first + k * span_.bytes;
      const Value mask = masks.empty() ? native::no_value : masks[k];
      store_first(sink.combine, pack[k], span_.count - k * lanes, to, mask);
    }
  }

  void stage(const Sink& sink, const Staged& staged) {
    const auto put_in_block = [&](int value, native::Place block) {
      const std::int64_t bytes = bytes_of(map_.code[value].dtype);
      Location to{block + span_.in_block * bytes, span_.in_block_terms, staged.room};
      for (native::Term& term : to.terms) term.stride *= bytes;
      put(values_[value], to);
    };
    put_in_block(sink.value, staged.values);
    if (sink.lookup.used()) put_in_block(sink.lookup.index, staged.indices);
  }

  /// Leaves the memory of the other lanes untouched: another thread may own it. Each piece is
  /// combined apart, since a load across several earlier stores would stall.
  void store_first(Fn combine, Value vector, int count, const Location& to, Value mask) {
    const native::Type type = builder_[vector].type;
    if (count >= type.lanes)
      return builder_.store(combined(builder_, combine, to, vector, mask), to, mask);
    const int half = type.lanes / 2;
    store_first(combine, half_of(builder_, Opcode::Lower, vector), count, to, mask);
    if (count > half) {
      store_first(combine, half_of(builder_, Opcode::Upper, vector), count - half,
                  to + type.bytes() / 2, mask);
    }
  }

  /// Whole vectors go to the two partial results in turn, and one that is not whole to the second.
  void accumulate(const Sink& sink, const Partials& partials) {
    const Pack& pack = values_[sink.value];
    const native::Type type = packs_.type(sink.view.dtype);
    const native::Type mask{native::mask_type(type.dtype), type.lanes};
    const auto add_to = [&](const Location& partial, Value term, Value only) {
      if (only != native::no_value) {
        term = builder_.add(Opcode::Select, type, only, term,
                            builder_.constant(type, identity(sink.combine)));
      }
      const Value total = combined(builder_, sink.combine, partial, term);
      builder_.discard(partial.start);
      builder_.store(total, partial);
    };
    const Pack inside = existing(type.dtype);
    for (int k = 0; k < std::ssize(pack); ++k) {
      const int end = (k + 1) * type.lanes;
      if (!span_.length && end <= span_.count) {
        add_to(partials.vectors[k % 2], pack[k], native::no_value);
      } else if (!span_.length || k % 2 == 1) {
        add_to(partials.vectors[1], pack[k], inside[k]);
      } else {
        const Value length = packs_.broadcast(builder_.load({mask.dtype}, {*span_.length}))[0];
        const Value is_whole =
            builder_.add(Opcode::Less, mask, builder_.bits(mask, end - 1), length);
        add_to(partials.vectors[0], pack[k], is_whole);
        add_to(partials.vectors[1], pack[k],
               builder_.add(Opcode::AndNot, mask, is_whole, inside[k]));
      }
    }
  }

  const Map& map_;
  const Span& span_;
  Generator& generator_;
  native::Builder& builder_;
  native::Packs packs_;
  std::vector<Pack> values_;
  std::optional<native::Place> call_area_, indices_;
};

}  // namespace

bool is_called(const Instruction& instruction) {
  return instruction.kind == Instruction::Kind::Apply && !native::is_inlined(instruction.fn);
}

bool is_uniform(const Instruction& instruction) {
  return instruction.kind == Instruction::Kind::Immediate ||
         (instruction.kind == Instruction::Kind::Load && !instruction.lookup.used() &&
          instruction.view.strides.back() == 0);
}

bool is_regular(const Map& map, const View& view, const Lookup& lookup) {
  return (view.strides.back() == 0 || view.strides.back() == 1) &&
         (!lookup.used() || is_uniform(map.code[lookup.index]));
}

void generate_strip(const Map& map, const Span& span, const std::vector<Route>& routes,
                    Generator& generator) {
  StripWriter(map, span, generator).write(routes);
}

void start_partials(const Sink& sink, const Partials& partials, Generator& generator) {
  const Value neutral = generator.builder.constant(partials.type, identity(sink.combine));
  for (const Location& partial : partials.vectors) generator.builder.store(neutral, partial);
}

void finish_partials(const Sink& sink, const Partials& partials, const std::vector<Move>& row,
                     Generator& generator) {
  native::Builder& builder = generator.builder;
  const auto& [even, odd] = partials.vectors;
  Value total = combined(builder, sink.combine, even, builder.load(partials.type, odd));
  for (const Location& partial : partials.vectors) builder.discard(partial.start);
  while (builder[total].type.lanes > 1) {
    const Value upper = half_of(builder, Opcode::Upper, total);
    total = combined(builder, sink.combine, half_of(builder, Opcode::Lower, total), upper);
  }
  const Location to = generator.locate(sink.view, row);
  builder.store(combined(builder, sink.combine, to, total), to);
}

}  // namespace ppl::cpu
