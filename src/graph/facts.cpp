#include "graph/facts.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "graph/node.hpp"

namespace ppl {
namespace {

Facts measure(const Tensor& x) {
  const std::int64_t size = x.size();
  if (size == 0) return {.whole_numbers = true};
  Facts facts{.min = constant_element(x), .max = constant_element(x), .whole_numbers = true};
  double total = 0;
  double nonzeros = 0;
  for (std::int64_t i = 0; i < size; ++i) {
    const double value = constant_element(x, i);
    if (std::isnan(value)) return {.min = value, .max = value};
    facts.min = std::min(facts.min, value);
    facts.max = std::max(facts.max, value);
    facts.whole_numbers = facts.whole_numbers && value == std::floor(value);
    total += value;
    nonzeros += value != 0 ? 1 : 0;
  }
  facts.typical = total / std::max(nonzeros, 1.0);
  facts.density = nonzeros / static_cast<double>(size);
  return facts;
}

}  // namespace

std::optional<Facts> facts_of(const Tensor& x) {
  if (x->op == Op::Constant) return measure(x);
  if (x->attributes.facts) return x->attributes.facts;
  const bool takes_minibatch = x->op == Op::Gather && viewed(x->inputs[1])->op == Op::Variable;
  const bool keeps_values = takes_minibatch || x->op == Op::Reshape || x->op == Op::Transpose ||
                            x->is(Fn::Copy) || x->is(Fn::StopGradient);
  if (!keeps_values && !x->is(Fn::Cast)) return std::nullopt;
  std::optional<Facts> facts = facts_of(x->inputs.front());
  if (facts && x.dtype() == DType::Float32) {
    facts->min = static_cast<float>(facts->min);
    facts->max = static_cast<float>(facts->max);
  }
  if (keeps_values || is_real(x.dtype())) return facts;
  return facts && facts->whole_numbers && x.dtype() != DType::Bool ? facts : std::nullopt;
}

}  // namespace ppl
