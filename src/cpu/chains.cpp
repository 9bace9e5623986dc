#include "cpu/chains.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <utility>

#include "cpu/kernels.hpp"

namespace ppl::cpu {
namespace {

using Kind = Instruction::Kind;

Map reordered(Map map, const std::vector<int>& order) {
  std::vector<int> places(map.code.size());
  std::vector<Instruction> code;
  const auto renumber = [&](int& value) { value = value < 0 ? value : places[value]; };
  for (const int old : order) {
    places[old] = static_cast<int>(code.size());
    Instruction& instruction = code.emplace_back(std::move(map.code[old]));
    std::ranges::for_each(instruction.operands, renumber);
    renumber(instruction.lookup.index);
  }
  for (Sink& sink : map.sinks) {
    renumber(sink.value);
    renumber(sink.lookup.index);
    renumber(sink.factor);
  }
  map.code = std::move(code);
  return map;
}

}  // namespace

std::optional<DType> link_type(const Map& map, int instruction) {
  const Instruction& own = map.code[instruction];
  if (own.kind != Kind::Apply) return std::nullopt;
  const DType dtype = map.code[own.operands.back()].dtype;
#define PPL_LISTED(name) Fn::name,
  constexpr std::array of_reals{PPL_LINKS(PPL_LISTED)};
  constexpr std::array of_float32{PPL_FLOAT32_LINKS(PPL_LISTED)};
#undef PPL_LISTED
  const bool links = (is_real(dtype) && std::ranges::count(of_reals, own.fn) > 0) ||
                     (dtype == DType::Float32 && std::ranges::count(of_float32, own.fn) > 0);
  return links ? std::optional(dtype) : std::nullopt;
}

bool continues_chain(const Map& map, int instruction) {
  if (instruction == 0 || instruction == std::ssize(map.code)) return false;
  const std::optional<DType> own = link_type(map, instruction);
  return own && own == link_type(map, instruction - 1);
}

Chain chain_from(const Map& map, const RegisterPlan& plan, int first, const ChainKernels& kernels,
                 const Binder& bind) {
  constexpr std::int64_t least_far_bytes = 1 << 20;
  Chain chain;
  std::set<BufferId> fetched;
  const auto note = [&](int value) {
    const Home& home = plan.homes[value];
    const bool is_in_place = home.kind == Home::Kind::InPlace;
    const bool moves =
        is_in_place || home.kind == Home::Kind::Uniform || home.kind == Home::Kind::Register;
    if (!moves || std::ranges::count(chain.moving, value) > 0) return;
    chain.moving.push_back(value);
    if (!is_in_place && home.direct_sink < 0) return;
    const BufferId buffer =
        (is_in_place ? map.code[value].view : map.sinks[home.direct_sink].view).buffer;
    if (bind.bytes(buffer) >= least_far_bytes && fetched.insert(buffer).second)
      chain.far.push_back(value);
  };
  for (int i = first; i == first || continues_chain(map, i); ++i) {
    const std::vector<int>& operands = map.code[i].operands;
    Link link;
    int handed = Link::none;
    int fixed = Link::none;
    for (int k = 0; k < std::ssize(operands); ++k) {
      link.in.at(k) = operands[k];
      if (i > first && operands[k] == i - 1) handed = k;
      if (plan.homes[operands[k]].kind == Home::Kind::Fixed) fixed = k;
      note(operands[k]);
    }
    link.code = kernels.link(map.code[i].fn, handed, fixed);
    if (plan.homes[i].kind != Home::Kind::Handed) link.out = i;
    note(i);
    chain.links.push_back(link);
  }
  chain.links.push_back({kernels.end});
  return chain;
}

Map with_sums_of_products(Map map) {
  if (map.pattern) return map;
  std::vector<int> readers(map.code.size());
  for (const Instruction& instruction : map.code) {
    for (const int operand : instruction.operands) ++readers[operand];
  }
  for (const Sink& sink : map.sinks) ++readers[sink.value];
  std::vector<int> kept(map.code.size());
  std::iota(kept.begin(), kept.end(), 0);
  for (Sink& sink : map.sinks) {
    const Instruction& value = map.code[sink.value];
    const std::int64_t along = sink.view.strides.back();
    const bool reduces = along == 0 || (along == 1 && sink.view.strides.end()[-2] == 0);
    const bool is_product =
        value.kind == Kind::Apply && value.fn == Fn::Mul && is_real(value.dtype);
    if (sink.combine != Fn::Add || sink.lookup.used() || !reduces || !is_product ||
        readers[sink.value] > 1)
      continue;
    std::erase(kept, std::exchange(sink.value, value.operands[0]));
    sink.factor = value.operands[1];
  }
  return reordered(std::move(map), kept);
}

Map with_long_chains(Map map) {
  // Past this, the loads would crowd the registers.
  constexpr std::size_t longest = 48;
  std::vector<int> order;
  std::vector<int> chain;
  const auto end_chain = [&] {
    std::ranges::copy(std::exchange(chain, {}), std::back_inserter(order));
  };
  for (int i = 0; i < std::ssize(map.code); ++i) {
    // An index is an integer, and so never comes out of a chain.
    const bool is_link = link_type(map, i).has_value();
    if (map.code[i].kind == Kind::Apply && (!is_link || chain.size() == longest)) end_chain();
    (is_link ? chain : order).push_back(i);
  }
  end_chain();
  return reordered(std::move(map), order);
}

}  // namespace ppl::cpu
