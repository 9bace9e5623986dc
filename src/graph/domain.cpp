#include "graph/domain.hpp"

#include "graph/shapes.hpp"

namespace ppl {
namespace {

int unless_broadcast(const Tensor& x, int axis) {
  return axis < 0 || is_unit(x.shape()[axis]) ? no_axis : axis;
}

int matmul_axis(const Tensor& x, std::size_t operand, int loop) {
  const int rows = x.rank() - 2;
  const int columns = x.rank() - 1;
  if (loop == x.rank()) return operand == 0 ? columns : rows;
  return loop == (operand == 0 ? columns : rows) ? no_axis : loop;
}

int reshaped_axis(const Tensor& view, int axis) {
  const Shape& before = view->inputs[0].shape();
  const std::int64_t stride = contiguous_strides(view.shape())[axis];
  const std::vector<std::int64_t> strides = contiguous_strides(before);
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i] == view.shape()[axis] && strides[i] == stride) return static_cast<int>(i);
  }
  return no_axis;
}

}  // namespace

Shape domain_of(const Tensor& x) {
  if (x->op == Op::Reduce || x->op == Op::ScatterAdd) return x->inputs[0].shape();
  Shape domain = x.shape();
  if (x->op == Op::Matmul) domain.push_back(x->inputs[0].shape().back());
  return domain;
}

int operand_axis(const Tensor& x, std::size_t operand, int loop) {
  const Tensor& input = x->inputs[operand];
  if (x->op == Op::Sparse) return no_axis;
  if (x->op == Op::Matmul) return unless_broadcast(input, matmul_axis(x, operand, loop));
  const bool looks_up = x->op == Op::Gather || (x->op == Op::Assign && x->inputs.size() == 3);
  if (looks_up && operand == 0 && loop == x->axis()) return no_axis;
  return unless_broadcast(input, loop - (x.rank() - input.rank()));
}

int result_axis(const Tensor& x, int loop) {
  if (loop >= x.rank() || (x->op == Op::ScatterAdd && loop == x->axis())) return no_axis;
  return unless_broadcast(x, loop);
}

bool can_tile(const Tensor& x, int loop) {
  // Two workers could add to the same place.
  const bool scatters = x->op == Op::Assign && x->inputs.size() == 3 && x->fn() != Fn::Copy;
  if (scatters) return loop != x->axis() && !is_unit(x->inputs[0].shape()[loop]);
  return x->op != Op::Result && !(x->op == Op::Concat && loop == x->axis());
}

int viewed_axis(const Tensor& view, int axis) {
  if (view->op == Op::Transpose) return view->attributes.order[axis];
  if (view->op == Op::Slice) return axis == view->axis() ? no_axis : axis;
  return reshaped_axis(view, axis);
}

}  // namespace ppl
