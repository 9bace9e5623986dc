// Gradients that the user, or an op built from others, gives by a rule.
#include <fmt/core.h>

#include "graph/scan.hpp"
#include "graph/shapes.hpp"
#include "graph/walk.hpp"
#include "ppl/ops.hpp"

namespace ppl {

Tensor with_gradient(const Tensor& value, const Tensors& operands, GradientRule rule) {
  Tensors inputs{value};
  inputs.insert(inputs.end(), operands.begin(), operands.end());
  return make_node(Op::Custom, value.dtype(), value.shape(), std::move(inputs),
                   {.rule = std::make_shared<const GradientRule>(std::move(rule))});
}

// The user's function is traced now, into a closed body, so nothing that it refers to need live on.
Tensor custom_gradient(const Operand& value, const Tensors& inputs,
                       const std::function<Tensors(const Tensor&)>& backward) {
  const Label label("", value.line);
  const auto refuse = [&](const std::string& problem) {
    fail("custom_gradient", problem, value.line);
  };
  if (!is_real(value.dtype())) {
    refuse(fmt::format("the value is {}; cast it to a real type", to_string(value.dtype())));
  }
  Body body{.arguments = {variable("a gradient", Role::Temporary, value.dtype(), value.shape())}};
  body.results = backward(body.arguments.front());
  if (body.results.size() != inputs.size()) {
    refuse(
        fmt::format("there are {} inputs, but {} gradients", inputs.size(), body.results.size()));
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Shape& given = body.results[i].shape();
    if (broadcast(given, inputs[i].shape()) != given) {
      refuse(fmt::format("input {} has shape {}, but its gradient has shape {}", i,
                         to_string(inputs[i].shape()), to_string(given)));
    }
    body.results[i] = cast(body.results[i], inputs[i].dtype());
  }
  Tensors operands = inputs;
  capture(body, operands);
  return with_gradient(value, operands, [body](const Tensor& node, const Tensor& cotangent) {
    NodeMap<Tensor> actual{{id(body.arguments.front()), cotangent}};
    for (std::size_t i = 1; i < body.arguments.size(); ++i) {
      actual[id(body.arguments[i])] = node->inputs[body.results.size() + i];
    }
    return substitute(body.results, actual);
  });
}

Tensor spike(const Operand& x, const Operand& sharpness) {
  const Label label("", x.line);
  const Tensor soft = sigmoid(sharpness * x);
  return custom_gradient(cast(x >= 0, soft.dtype()), {x}, [&](const Tensor& gradient) {
    return Tensors{gradient * (sharpness * (soft - square(soft)))};
  });
}

}  // namespace ppl
