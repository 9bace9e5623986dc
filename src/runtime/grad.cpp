#include "ppl/grad.hpp"

#include <fmt/core.h>

#include "compile/simplify.hpp"
#include "graph/scan.hpp"
#include "graph/shapes.hpp"
#include "graph/vjp.hpp"
#include "graph/walk.hpp"

namespace ppl {

namespace {

Tensor retaken(const Tensor& gradient) {
  return grad(gradient->inputs[1],
              {gradient->inputs.begin() + 2, gradient->inputs.end()})[gradient->axis()];
}

/// The scan with each gradient in its body taken again, from the body's own arguments.
Tensor with_retaken_gradients(const Tensor& scan) {
  Body body = scan->body();
  body.results = transform(body.results, [](const Tensor&, const Tensor& x) {
    if (x->op == Op::Scan) return with_retaken_gradients(x);
    return x->op == Op::Gradient ? retaken(x) : x;
  });
  return with_body(scan, std::move(body), scan->inputs);
}

/// Puts stand-ins in the inputs' places. An earlier gradient was simplified while they were in
/// plain sight, and may have absorbed them, so it is taken again from the recipe that it carries.
Tensor hidden(const Tensor& output, const NodeMap<Tensor>& stand_ins) {
  return transform({output}, [&](const Tensor& before, const Tensor& after) {
    if (const auto found = stand_ins.find(id(before)); found != stand_ins.end())
      return found->second;
    if (id(after) == id(before)) return after;
    if (after->op == Op::Scan) return with_retaken_gradients(after);
    return after->op == Op::Gradient ? retaken(after) : after;
  })[0];
}

}  // namespace

// Algebra comes before differentiation: the gradient of log(softmax(x)) as written is NaN where
// that of log_softmax(x) is not. Variables stand in for the inputs, so that no rule can see through
// them.
Tensors grad(const Tensor& output, const Tensors& inputs) {
  if (output.rank() != 0 || !is_real(output.dtype())) {
    fail("grad",
         fmt::format("the output must be a real scalar, not {}{}; sum it first",
                     to_string(output.dtype()), to_string(output.shape())),
         output->origin);
  }
  NodeMap<Tensor> hide;
  NodeMap<Tensor> reveal;
  Tensors stand_ins;
  for (const Tensor& x : inputs) {
    if (!is_real(x.dtype()) || x->attributes.literal) {
      fail("grad", "an input must be a real tensor, not an integer or a bare number", x->origin);
    }
    const Tensor fresh = storage_for(x, nullptr);
    stand_ins.push_back(hide.emplace(id(x), fresh).first->second);
    reveal[id(stand_ins.back())] = x;
  }
  const Tensors simplified = simplify_and_stream({hidden(output, hide)}, Purpose::Differentiate);
  Tensors gradients = substitute(vjp(simplified, {ones({}, output.dtype())}, stand_ins), reveal);
  for (int i = 0; i < std::ssize(gradients); ++i) {
    Tensors recipe{gradients[i], output};
    recipe.insert(recipe.end(), inputs.begin(), inputs.end());
    const Attributed backward(Attribution{inputs[i]->origin, inputs[i]->label, true});
    gradients[i] = make_node(Op::Gradient, inputs[i].dtype(), inputs[i].shape(), std::move(recipe),
                             {.axis = i});
  }
  return gradients;
}

Tensor grad(const Tensor& output, const Tensor& input) { return grad(output, Tensors{input})[0]; }

}  // namespace ppl
