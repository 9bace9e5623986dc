#include "compile/joins.hpp"

#include <set>

#include "graph/node.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

/// Elements `begin` to `end - 1` of a concatenation, if they lie in one part.
Tensor within_a_part(const Tensor& joined, std::int64_t begin, std::int64_t end) {
  std::int64_t start = 0;
  for (const Tensor& part : joined->inputs) {
    const std::int64_t stop = start + part.size(joined->axis());
    if (start <= begin && end <= stop)
      return slice(part, joined->axis(), begin - start, end - start);
    start = stop;
  }
  return {};
}

/// Where one or the other is zero at every place, the sum needs no addition.
Tensor interleaved(const Tensor& a, const Tensor& b) {
  if (a->axis() != b->axis() || a.shape() != b.shape()) return {};
  std::set<std::int64_t> ends;
  for (const Tensor& joined : {a, b}) {
    std::int64_t end = 0;
    for (const Tensor& part : joined->inputs) ends.insert(end += part.size(a->axis()));
  }
  Tensors parts;
  std::int64_t begin = 0;
  for (const std::int64_t end : ends) {
    const Tensor left = within_a_part(a, begin, end);
    const Tensor right = within_a_part(b, begin, end);
    if (uniform_value(left) != 0 && uniform_value(right) != 0) return {};
    parts.push_back(uniform_value(left) == 0 ? right : left);
    begin = end;
  }
  return concatenate(parts, a->axis());
}

}  // namespace

Tensor rewrite_joins(const Tensor& x) {
  if (x->inputs.empty() || x->inputs[0]->op != Op::Concat) return {};
  const Tensor& joined = x->inputs[0];
  if (x->is(Fn::Add) && x->inputs[1]->op == Op::Concat) return interleaved(joined, x->inputs[1]);
  if (x->op != Op::Slice || x->axis() != joined->axis()) return {};
  const auto begin = static_cast<std::int64_t>(constant_element(x->inputs[1]));
  return within_a_part(joined, begin, begin + x.size(x->axis()));
}

}  // namespace ppl
