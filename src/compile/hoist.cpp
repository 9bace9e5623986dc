#include "compile/hoist.hpp"

#include <algorithm>

#include "graph/scan.hpp"
#include "graph/walk.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

constexpr int cost_worth_a_table = 30;
constexpr double largest_table = 4096;
/// A value this small is kept whatever it cost.
constexpr std::int64_t trifling_bytes = 32 << 10;

/// The one array that an elementwise node is a function of, if there is just one.
Tensor sole_source(const Tensor& x, const NodeMap<Tensor>& sources) {
  if (x->op != Op::Elementwise || is_draw(x->fn())) return x;
  Tensor source;
  for (const Tensor& input : x->inputs) {
    if (is_scalar_constant(input)) continue;
    const Tensor& own = sources.at(id(input));
    if (source.defined() && id(source) != id(own)) return x;
    source = own;
  }
  return source.defined() && source.shape() == x.shape() ? source : x;
}

Tensor table_lookup(const Tensor& x, const Tensor& source) {
  const std::optional<Facts> facts = source->attributes.facts;
  if (!facts || !facts->whole_numbers || facts->min < 0 || facts->max >= largest_table) return x;
  const auto size = static_cast<std::int64_t>(facts->max) + 1;
  Tensor counts = cast(arange(size), source.dtype());
  const Tensor table = transform({x}, [&](const Tensor& before, const Tensor& after) {
    if (id(before) == id(source)) return counts;
    if (is_scalar_constant(before)) return scalar(constant_element(before), before.dtype());
    return before->op == Op::Elementwise ? with_inputs(after, after->inputs, {size}) : after;
  })[0];
  return take(table, source);
}

/// What a value that depends on constants alone has cost so far.
struct Fixed {
  /// The elements of the largest.
  std::int64_t source_size = 0;
  bool costly = false;
};

std::optional<Fixed> fixed_part(const Tensor& x, const NodeMap<Fixed>& fixed) {
  const auto varies = [](const Axis& axis) { return axis.extent != nullptr; };
  if (x->op == Op::Variable || x->op == Op::Assign || std::ranges::any_of(x.shape(), varies))
    return {};
  if (x->op == Op::Scan && varies(x->body().steps)) return {};
  Fixed result{.source_size = x->op == Op::Constant ? x.size() : 0,
               .costly = x->op == Op::Reduce || x->op == Op::Matmul || x->op == Op::Scan ||
                         (x->op == Op::Elementwise && info(x->fn()).cost >= cost_worth_a_table)};
  for (const Tensor& input : x->inputs) {
    const auto found = fixed.find(id(input));
    if (found == fixed.end()) return {};
    result.source_size = std::max(result.source_size, found->second.source_size);
    result.costly = result.costly || found->second.costly;
  }
  return result;
}

bool worth_keeping(const Tensor& x, const Fixed& fixed) {
  const bool free = x->is_leaf() || x->is_view() || x->is(Fn::Copy) || x->op == Op::Iota;
  if (free || x->op == Op::Scan || is_history(x) || x->pattern != nullptr) return false;
  if (fixed.costly) return x.size() <= fixed.source_size || bytes_of(x) <= trifling_bytes;
  return bytes_of(x) <= trifling_bytes / 8;
}

}  // namespace

Tensors tabulate(const Tensors& roots) {
  NodeMap<Tensor> sources;
  return transform(roots, [&](const Tensor& before, const Tensor& after) {
    const Tensor source = sources[id(before)] = sole_source(before, sources);
    const bool pays = id(source) != id(before) && before->pattern == nullptr &&
                      info(before->fn()).cost >= cost_worth_a_table;
    const Tensor looked_up = pays ? table_lookup(before, source) : before;
    return id(looked_up) == id(before) ? after : looked_up;
  });
}

Hoisted hoist(const Tensors& roots) {
  NodeMap<Fixed> fixed;
  for (const Tensor& x : topological_order(roots)) {
    if (const std::optional<Fixed> part = fixed_part(x, fixed)) fixed[id(x)] = *part;
  }
  const auto moves = [&](const Tensor& x) {
    return fixed.contains(id(x)) && worth_keeping(x, fixed.at(id(x)));
  };

  Hoisted hoisted;
  NodeMap<Tensor> kept;
  const auto needs = [&](const Tensor& x) { return moves(x) ? Tensors() : x->inputs; };
  for (const Tensor& x : topological_order(roots, needs)) {
    if (!moves(x)) continue;
    const Attributed same(x);
    kept[id(x)] = variable(describe(*x.node()), Role::Constant, x.dtype(), x.shape());
    hoisted.setup.push_back(assign(kept[id(x)], x));
  }
  hoisted.roots = substitute(roots, kept);
  return hoisted;
}

}  // namespace ppl
