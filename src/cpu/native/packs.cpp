#include "cpu/native/packs.hpp"

#include <algorithm>

namespace ppl::cpu::native {

Type Packs::type(DType dtype) const {
  return {dtype == DType::Bool ? DType::Int32 : dtype,
          std::max(bytes_ / static_cast<int>(bytes_of(dtype)), 1)};
}

Pack Packs::constant(DType dtype, double number) const {
  return Pack(registers(dtype), builder_.constant(type(dtype), number));
}

Pack Packs::bits(DType dtype, std::int64_t bits) const {
  return Pack(registers(dtype), builder_.bits(type(dtype), bits));
}

Pack Packs::broadcast(Value number) const {
  if (is_scalar()) return {number};
  const DType dtype = builder_[number].type.dtype;
  return Pack(registers(dtype), builder_.add(Opcode::Broadcast, type(dtype), number));
}

Pack Packs::iota(DType dtype, std::int64_t step) const {
  const Type each = type(dtype);
  Pack pack{builder_.add({.code = Opcode::Iota, .type = each, .detail = step})};
  for (int i = 1; i < registers(dtype); ++i) {
    pack.push_back(
        builder_.add(Opcode::Add, each, pack[0], builder_.bits(each, step * each.lanes * i)));
  }
  return pack;
}

Pack Packs::regrouped(Pack pack, int lanes) const {
  for (Type now = builder_[pack.front()].type; now.lanes != lanes;) {
    const bool splits = now.lanes > lanes;
    now.lanes = splits ? now.lanes / 2 : now.lanes * 2;
    Pack next((count_ - 1) / now.lanes + 1);
    for (std::size_t i = 0; i < next.size(); ++i) {
      next[i] = splits ? builder_.add(i % 2 == 0 ? Opcode::Lower : Opcode::Upper, now, pack[i / 2])
                       : builder_.add(Opcode::Join, now, pack[2 * i],
                                      pack[std::min(2 * i + 1, pack.size() - 1)]);
    }
    pack = std::move(next);
  }
  return pack;
}

Pack Packs::each(Opcode code, DType result, const Pack& a, const Pack& b, const Pack& c,
                 std::int64_t detail) const {
  const Type of_each{result, builder_[a.front()].type.lanes};
  // AVX2 cannot multiply vectors of Int64.
  if (code == Opcode::Mul && result == DType::Int64 && of_each.lanes > 1 && !has_avx512())
    return regrouped(each(code, result, regrouped(a, 1), regrouped(b, 1)), of_each.lanes);
  Pack out(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) {
    const auto part = [&](const Pack& pack) { return pack.empty() ? no_value : pack[i]; };
    out[i] = builder_.add({code, of_each, {a[i], part(b), part(c)}, detail});
  }
  return out;
}

Pack Packs::converted(Opcode code, const Pack& pack, DType to) const {
  const DType from = dtype_of(pack);
  if (from == to) return pack;
  // AVX2 cannot convert between vectors of Int64 and of reals.
  const bool is_one_by_one =
      !has_avx512() && is_real(from) != is_real(to) && (from == DType::Int64 || to == DType::Int64);
  const int lanes = is_one_by_one ? 1 : std::min(type(from).lanes, type(to).lanes);
  return regrouped(each(code, to, regrouped(pack, lanes)), type(to).lanes);
}

bool Packs::is_truth(const Pack& pack) const {
  return std::ranges::all_of(pack, [&](Value x) { return builder_[x].code == Opcode::Truth; });
}

/// Where `number` is not zero, as a mask for values of the type `selected`.
Pack Packs::mask_from(const Pack& number, DType selected) const {
  Pack mask = number;
  if (is_truth(number)) {
    for (Value& part : mask) part = builder_[part].in[0];
  } else {
    const DType width = mask_type(dtype_of(number));
    const Pack is_zero = each(Opcode::Equal, width, number, bits(dtype_of(number), 0));
    mask = each(Opcode::Xor, width, is_zero, bits(width, -1));
  }
  return converted(Opcode::Resize, mask, mask_type(selected));
}

Pack Packs::truth_from(const Pack& mask) const {
  return each(Opcode::Truth, DType::Int32, converted(Opcode::Resize, mask, DType::Int32));
}

/// As `converted` in device/formulas.inl: it saturates, and NaN gives 0.
Pack Packs::truncated(const Pack& reals, DType to) const {
  const DType from = dtype_of(reals);
  const Pack numbers =
      each(Opcode::And, from, each(Opcode::Equal, mask_type(from), reals, reals), reals);
  const Pack is_too_large = each(Opcode::LessEqual, mask_type(from),
                                 constant(from, to == DType::Int32 ? 0x1p31 : 0x1p63), reals);
  // Reals that are too large give the lowest integer, whose complement is the highest.
  return each(Opcode::Xor, to, converted(Opcode::Convert, numbers, to),
              converted(Opcode::Resize, is_too_large, to));
}

Pack Packs::index_from(const Pack& numbers, std::int64_t last, DType to) const {
  const DType from = dtype_of(numbers);
  const bool is_exact_in_reals = last <= 1 << 24;
  if (from != DType::Int64 && !is_exact_in_reals)
    return index_from(cast(numbers, DType::Int64), last, to);
  const Pack zero = constant(from, 0);
  const Pack most = constant(from, static_cast<double>(last));
  const Pack raised = each(Opcode::Select, from, less(zero, numbers), numbers, zero);
  const Pack index = each(Opcode::Select, from, less(most, raised), most, raised);
  return converted(Opcode::Convert,
                   is_real(from) ? converted(Opcode::Convert, index, DType::Int32) : index, to);
}

Pack Packs::cast(const Pack& pack, DType to) const {
  if (to == DType::Bool) return truth_from(mask_from(pack, to));
  if (is_truth(pack) && is_real(to))
    return each(Opcode::And, to, mask_from(pack, to), constant(to, 1));
  if (is_real(dtype_of(pack)) && !is_real(to)) return truncated(pack, to);
  return converted(Opcode::Convert, pack, to);
}

Pack Packs::apply(Fn fn, DType result, const std::vector<Pack>& operands) const {
  const DType dtype = dtype_of(operands.back());
  if (fn == Fn::Copy || fn == Fn::StopGradient || fn == Fn::Cast) return cast(operands[0], result);
  if (fn == Fn::Where)
    return each(Opcode::Select, dtype, mask_from(operands[0], dtype), operands[1], operands[2]);
  if ((fn == Fn::Max || fn == Fn::Min) && is_truth(operands[0]) && is_truth(operands[1])) {
    return truth_from(each(fn == Fn::Max ? Opcode::Or : Opcode::And, dtype,
                           mask_from(operands[0], dtype), mask_from(operands[1], dtype)));
  }
  const Pack value = record_formula(*this, fn, dtype, operands);
  const bool compares = fn == Fn::Less || fn == Fn::LessEqual || fn == Fn::Equal;
  return compares ? truth_from(value) : value;
}

}  // namespace ppl::cpu::native
