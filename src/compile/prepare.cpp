#include "compile/prepare.hpp"

#include <limits>

#include "graph/shapes.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

bool is_contiguous(const Tensor& x) {
  const bool keeps_order = x->op == Op::Reshape || (x->op == Op::Slice && x->axis() == 0);
  return keeps_order ? is_contiguous(x->inputs[0]) : !x->is_view();
}

Tensor with_copies(const Tensor& x, const NodeSet& written) {
  Tensors inputs = x->inputs;
  const bool regroups =
      x->op == Op::Reshape && without_units(x.shape()) != without_units(inputs[0].shape());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const bool scattered = regroups && !is_contiguous(inputs[i]);
    // An assignment that read a written variable itself could wait for one that waits for it.
    const bool may_change = x->op == Op::Assign && i > 0 && written.contains(id(viewed(inputs[i])));
    if (scattered || may_change) inputs[i] = copy_of(inputs[i]);
  }
  return with_inputs(x, std::move(inputs));
}

/// Reshaping the target instead of a sum lets the sum be written straight to it.
Tensor without_reshaped_sum(const Tensor& x) {
  if (x->op != Op::Assign || x->inputs.size() != 2 || x->inputs[0]->is_view()) return x;
  const Tensor& value = x->inputs[1];
  if (value->op != Op::Reshape || value->inputs[0]->op != Op::Reduce) return x;
  const Tensor& sum = value->inputs[0];
  return assign(reshape(x->inputs[0], sum.shape()), sum, x->fn());
}

/// A scatter adds one value at a time, which float32 cannot keep up for long.
Tensor widened_if_long(const Tensor& x) {
  constexpr std::int64_t longest_in_float32 = 4096;
  if (x->op != Op::ScatterAdd || x.size() == 0) return x;
  if (x->inputs[0].size() / (x.size() / x.size(x->axis())) <= longest_in_float32) return x;
  const Tensors inputs{cast(x->inputs[0], DType::Float64), x->inputs[1]};
  return cast(make_node(x->op, DType::Float64, x.shape(), inputs, x->attributes, x->origin),
              x.dtype());
}

Tensor contracted(const Tensor& before, const Tensor& after, const NodeMap<int>& uses) {
  const bool subtracts = after->is(Fn::Sub);
  if (!(subtracts || after->is(Fn::Add)) || after->pattern != nullptr) return after;
  for (const int side : {1, 0}) {
    const Tensor& product = after->inputs[side];
    if (!product->is(Fn::Mul) || product->pattern != nullptr || product.shape() != after.shape() ||
        uses.at(id(before->inputs[side])) != 1) {
      continue;
    }
    Tensors operands{product->inputs[0], product->inputs[1], after->inputs[1 - side]};
    if (subtracts) {
      Tensor& negated = operands[side == 1 ? 0 : 2];
      if (negated.size() == after.size()) continue;
      negated = is_scalar_constant(negated) ? scalar(-constant_element(negated), negated.dtype())
                                            : -negated;
    }
    return make_node(Op::Elementwise, after.dtype(), after.shape(), std::move(operands),
                     {.fn = Fn::MulAdd}, after->origin);
  }
  return after;
}

}  // namespace

NodeSet written_by(const Tensors& effects) {
  NodeSet written;
  for (const Tensor& effect : effects) written.insert(id(viewed(effect->inputs[0])));
  return written;
}

Tensors prepare(const Tensors& effects, bool in_scan) {
  NodeMap<int> uses;
  for (const Tensor& x : topological_order(effects)) {
    for (const Tensor& input : x->inputs) uses[id(input)] = in_scan ? 1 : uses[id(input)] + 1;
  }
  const NodeSet written = written_by(effects);
  return transform(effects, [&](const Tensor& before, const Tensor& after) {
    const Attributed same(before);
    const Tensor x = widened_if_long(contracted(before, after, uses));
    return with_copies(without_reshaped_sum(x), written);
  });
}

Tensors expand_logsumexp(const Tensors& effects) {
  return transform(effects, [](const Tensor&, const Tensor& x) {
    if (x->op != Op::Reduce || x->fn() != Fn::LogAddExp) return x;
    const Attributed same(x);
    const Tensor& input = x->inputs[0];
    const auto reduce = [&](Fn fn, const Tensor& of) {
      return make_node(Op::Reduce, of.dtype(), x.shape(), {of}, {.fn = fn}, x->origin);
    };
    const Tensor top = reduce(Fn::Max, input);
    const Tensor shift = where(abs(top) < std::numeric_limits<double>::infinity(), top, 0);
    return cast(log(reduce(Fn::Add, exp(input - shift))), x.dtype()) + shift;
  });
}

}  // namespace ppl
