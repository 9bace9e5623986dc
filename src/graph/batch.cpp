#include "graph/batch.hpp"

#include <algorithm>

#include "graph/scan.hpp"
#include "graph/shapes.hpp"
#include "graph/walk.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

/// A sparse value has two axes and no more, a loop's condition and a draw's stream are one number,
/// and a gradient must keep its recipe.
bool can_batch(const Tensors& roots, const Tensors& sources) {
  const Tensors order = topological_order(roots);
  const NodeSet varying = dependents(order, sources);
  const auto is_sparse = [](const Tensor& x) { return x->pattern != nullptr; };
  return std::ranges::none_of(order, [&](const Tensor& x) {
    if (!varying.contains(id(x))) return false;
    if (x->op == Op::Scan) {
      const Body& body = x->body();
      Tensors arguments;
      for (int i = 0; i < std::ssize(x->inputs); ++i) {
        if (i < body.carries || varying.contains(id(x->inputs[i])))
          arguments.push_back(body.arguments[i]);
      }
      return body.condition || !can_batch(body.results, arguments);
    }
    const bool is_stream =
        x->op == Op::Elementwise && is_draw(x->fn()) && varying.contains(id(x->inputs[0]));
    return is_stream || x->op == Op::Gradient || std::ranges::any_of(x->inputs, is_sparse);
  });
}

/// `values` has the slices of each input.
Tensors for_each_slice(const Tensors& roots, const NodeMap<Tensor>& values, std::int64_t count);

class Batcher {
 public:
  Batcher(std::int64_t count, NodeMap<Tensor> known) : count_(count), known_(std::move(known)) {}

  Tensors run(Tensors roots) {
    const auto is_known = [&](const Tensor& x) { return known_.contains(id(x)); };
    const auto needs = [&](const Tensor& x) { return is_known(x) ? Tensors() : x->inputs; };
    for (const Tensor& x : topological_order(roots, needs)) {
      if (is_known(x) || std::ranges::none_of(x->inputs, is_known)) continue;
      const Attributed same(x);
      const Tensor result = batch(x);
      known_[id(x)] = result;
    }
    for (Tensor& x : roots) x = spread(x);
    return roots;
  }

 private:
  Shape widened(Shape shape) const {
    shape.insert(shape.begin(), count_);
    return shape;
  }

  /// With the new axis, which is of length 1 if it does not vary.
  Tensor lifted(const Tensor& x) const {
    const auto found = known_.find(id(x));
    return found != known_.end() ? found->second : expand_dims(x, 0);
  }

  Tensor spread(const Tensor& x) const { return broadcast_to(lifted(x), widened(x.shape())); }

  Tensor batch(const Tensor& x) const {
    Tensors in = x->inputs;
    Attributes attributes = x->attributes;
    switch (x->op) {
      case Op::Scan: return scan(x);
      case Op::Custom: return custom(x);
      case Op::Result: {
        const Tensor result = scan_result(known_.at(id(in[0])), x->axis());
        return x->axis() < in[0]->body().carries ? result : move_axis(result, 1, 0);
      }
      case Op::Elementwise:
        for (Tensor& operand : in) {
          const bool is_places = is_draw(x->fn()) && &operand == &in[1];
          if (!known_.contains(id(operand)) && !is_places) continue;
          operand = reshape(spread(operand), widened(with_rank(operand.shape(), x.rank())));
        }
        break;
      case Op::Concat:
        for (Tensor& part : in) part = spread(part);
        break;
      case Op::Slice: in[0] = lifted(in[0]); break;
      case Op::ScatterAdd: in = {spread(in[0]), lifted(in[1])}; break;
      default:
        for (Tensor& operand : in) operand = lifted(operand);
    }
    const bool has_axis =
        x->op == Op::Concat || x->op == Op::Slice || x->op == Op::Gather || x->op == Op::ScatterAdd;
    if (has_axis) ++attributes.axis;
    if (x->op == Op::Transpose) {
      for (int& axis : attributes.order) ++axis;
      attributes.order.insert(attributes.order.begin(), 0);
    }
    return make_node(x->op, x.dtype(), widened(x.shape()), std::move(in), std::move(attributes));
  }

  Tensor scan(const Tensor& x) const {
    Body body = x->body();
    Tensors inputs = x->inputs;
    NodeMap<Tensor> inside;
    for (int i = 0; i < std::ssize(inputs); ++i) {
      if (i >= body.carries && !known_.contains(id(inputs[i]))) continue;
      Tensor& argument = body.arguments[i];
      const Tensor wider = with_inputs(argument, {}, widened(argument.shape()));
      inside[id(argument)] = wider;
      argument = wider;
      inputs[i] = spread(inputs[i]);
      if (i >= body.carries && i < body.first_captured()) inputs[i] = move_axis(inputs[i], 0, 1);
    }
    body.results = Batcher(count_, std::move(inside)).run(body.results);
    return with_body(x, std::move(body), std::move(inputs));
  }

  /// Its rule is the old one, traced on stand-ins for one slice, and batched in turn.
  Tensor custom(const Tensor& x) const {
    Tensors inputs;
    Tensors stand_ins;
    for (const Tensor& input : x->inputs) {
      inputs.push_back(spread(input));
      stand_ins.push_back(storage_for(input, nullptr));
    }
    const auto rule = [one = with_inputs(x, stand_ins)](const Tensor& all,
                                                        const Tensor& cotangents) {
      const Tensor cotangent = storage_for(one, nullptr);
      NodeMap<Tensor> slices{{id(one), all}, {id(cotangent), cotangents}};
      for (std::size_t i = 0; i < all->inputs.size(); ++i)
        slices[id(one->inputs[i])] = all->inputs[i];
      Tensors terms = (*one->attributes.rule)(one, cotangent);
      for (std::size_t i = 0; i < terms.size(); ++i) {
        const Tensor& operand = one->inputs[i + 1];
        terms[i] = terms[i].defined() ? sum_to(terms[i], operand.shape())
                                      : zeros(operand.shape(), operand.dtype());
      }
      return for_each_slice(terms, slices, all.size(0));
    };
    return with_gradient(inputs.front(), {inputs.begin() + 1, inputs.end()}, rule);
  }

  std::int64_t count_;
  NodeMap<Tensor> known_;
};

/// A copy of the graph for each slice.
Tensors unrolled(Tensors roots, const NodeMap<Tensor>& values, std::int64_t count) {
  std::vector<Tensors> copies(roots.size());
  for (std::int64_t i = 0; i < count; ++i) {
    NodeMap<Tensor> slices;
    for (const auto& [input, all] : values)
      slices[input] = reshape(slice(all, 0, i, i + 1), input->shape);
    const Tensors copy = substitute(roots, slices);
    for (std::size_t k = 0; k < roots.size(); ++k) copies[k].push_back(copy[k]);
  }
  for (std::size_t k = 0; k < roots.size(); ++k) roots[k] = stack(copies[k]);
  return roots;
}

Tensors for_each_slice(const Tensors& roots, const NodeMap<Tensor>& values, std::int64_t count) {
  Tensors sources;
  for (const Tensor& x : topological_order(roots)) {
    if (values.contains(id(x))) sources.push_back(x);
  }
  return can_batch(roots, sources) ? Batcher(count, values).run(roots)
                                   : unrolled(roots, values, count);
}

}  // namespace

Tensors batched(const Tensors& roots, const Tensor& input, const Tensor& values) {
  return for_each_slice(roots, {{id(input), values}}, values.size(0));
}

}  // namespace ppl
