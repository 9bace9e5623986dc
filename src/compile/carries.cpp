#include "compile/carries.hpp"

#include <algorithm>

#include "graph/walk.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

/// Adds the scatters among the terms of `x` straight to `total`, and returns the sum of the others.
Tensor without_scatters(const Tensor& x, const Tensor& total, Tensors& updates,
                        const NodeMap<int>& uses) {
  if (uses.at(id(x)) > 1) return x;
  if (x->op == Op::ScatterAdd) {
    const Tensor values = cast(x->inputs[0], total.dtype());
    updates.push_back(make_node(Op::Assign, total.dtype(), values.shape(),
                                {reshape(total, x.shape()), values, x->inputs[1]}, x->attributes));
    return {};
  }
  const auto is_whole = [&](const Tensor& term) {
    return term.size() == x.size() && is_real(term.dtype());
  };
  const bool is_sum = x->is(Fn::Add) || x->is(Fn::Cast) || x->op == Op::Reshape;
  if (!is_sum || !std::ranges::all_of(x->inputs, is_whole)) return x;
  const std::size_t before = updates.size();
  Tensor rest;
  for (const Tensor& term : x->inputs) {
    const Tensor other = without_scatters(term, total, updates, uses);
    if (!other.defined()) continue;
    const Tensor fitted = reshape(cast(other, x.dtype()), x.shape());
    rest = rest.defined() ? rest + fitted : fitted;
  }
  return updates.size() == before ? x : rest;
}

}  // namespace

Tensors carry_updates(const Body& body, const std::set<int>& used) {
  NodeMap<int> uses;
  for (const Tensor& result : body.results) ++uses[id(result)];
  for (const Tensor& x : topological_order(body.results)) {
    for (const Tensor& input : x->inputs) ++uses[id(input)];
  }
  Tensors updates;
  for (int i = 0; i < body.carries; ++i) {
    const Tensor& carry = body.arguments[i];
    const Tensor& next = body.results[i];
    if (id(next) == id(carry)) continue;
    const bool is_total = is_real(carry.dtype()) && next->is(Fn::Add) &&
                          id(next->inputs[0]) == id(carry) && uses[id(carry)] == 1 &&
                          uses[id(next)] == 1 && !used.contains(body.first_history() + i);
    if (!is_total) {
      updates.push_back(assign(carry, next));
      continue;
    }
    const Tensor& term = next->inputs[1];
    const Tensor rest =
        term.shape() == carry.shape() ? without_scatters(term, carry, updates, uses) : term;
    if (rest.defined()) updates.push_back(assign(carry, rest, Fn::Add));
  }
  return updates;
}

}  // namespace ppl
