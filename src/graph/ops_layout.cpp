// The views and lookups of ops.hpp.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "graph/node.hpp"
#include "graph/shapes.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

/// Each varying axis, with the number of elements in one of its slices. A reshape that keeps these
/// leaves every element where it was, whatever the lengths are at run time.
std::vector<std::pair<Axis, std::int64_t>> varying_axes(const Shape& shape) {
  const std::vector<std::int64_t> strides = contiguous_strides(shape);
  std::vector<std::pair<Axis, std::int64_t>> found;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i].extent) found.emplace_back(shape[i], strides[i]);
  }
  return found;
}

/// A literal that gains a shape is an array of the default type.
Tensor as_array(const Operand& x) {
  if (!x->attributes.literal) return x;
  return cast(x, is_real(x.dtype()) ? DType::Float32 : DType::Int64);
}

Tensor checked_index(std::string_view op, const Operand& index, const Axis& axis) {
  const std::optional<Facts> facts = facts_of(index);
  if (is_real(index.dtype()) && !(facts && facts->whole_numbers)) {
    fail(op, "indices must be whole numbers; cast them to Int64 if they are", index.line);
  }
  if (axis.extent && facts) {
    fail(op, "fixed indices cannot index an axis that is sometimes short", index.line);
  }
  const bool outside = facts && (facts->min < 0 || facts->max >= static_cast<double>(axis.size));
  if (index.size() > 0 && axis.size == 0) fail(op, "the axis is empty", index.line);
  if (index.size() > 0 && outside) {
    fail(op,
         fmt::format("index {} is outside an axis of size {}",
                     facts->min < 0 ? facts->min : facts->max, axis.size),
         index.line);
  }
  const Tensor whole = cast(index, DType::Int64);
  return axis.extent ? minimum(whole, length_of(axis) - 1) : whole;
}

}  // namespace

Tensor reshape(const Operand& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  check_size(shape);
  if (element_count(shape) != x.size() || varying_axes(shape) != varying_axes(x.shape())) {
    fail("reshape",
         fmt::format("cannot turn shape {} into {}{}", to_string(x.shape()), to_string(shape),
                     varying_axis_hint(x.shape(), shape)),
         x.line);
  }
  const Tensor array = as_array(x);
  return make_node(Op::Reshape, array.dtype(), shape, {array}, {}, x.line);
}

Tensor expand_dims(const Operand& x, int axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + checked_axis("expand_dims", axis, x.rank() + 1, x.line), 1);
  return reshape(x, shape);
}

Tensor broadcast_to(const Operand& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  if (broadcast(x.shape(), shape) != shape) {
    fail("broadcast_to",
         fmt::format("shape {} does not broadcast to {}{}", to_string(x.shape()), to_string(shape),
                     varying_axis_hint(x.shape(), shape)),
         x.line);
  }
  const Tensor array = as_array(x);
  return make_node(Op::Elementwise, array.dtype(), shape, {array}, {.fn = Fn::Copy}, x.line);
}

Tensor transpose(const Operand& x, const std::vector<int>& order) {
  std::vector<int> identity(x.rank());
  std::iota(identity.begin(), identity.end(), 0);
  if (order == identity) return x;
  if (!std::ranges::is_permutation(order, identity)) {
    fail("transpose",
         fmt::format("[{}] is not an order for the axes of shape {}", fmt::join(order, ", "),
                     to_string(x.shape())),
         x.line);
  }
  Shape shape;
  for (const int axis : order) shape.push_back(x.shape()[axis]);
  return make_node(Op::Transpose, x.dtype(), shape, {x}, {.order = order}, x.line);
}

Tensor transpose(const Operand& x) {
  if (x.rank() < 2) {
    fail("transpose", fmt::format("shape {} has no two axes", to_string(x.shape())), x.line);
  }
  std::vector<int> order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[x.rank() - 1], order[x.rank() - 2]);
  return transpose(x, order);
}

Tensor slice(const Operand& x, int axis, std::int64_t begin, std::int64_t end) {
  axis = checked_axis("slice", axis, x.rank(), x.line);
  if (x.shape()[axis].extent) {
    fail("slice", "cannot cut an axis that is sometimes short", x.line);
  }
  if (begin < 0 || end < begin || end > x.size(axis)) {
    fail("slice", fmt::format("{} to {} is outside an axis of size {}", begin, end, x.size(axis)),
         x.line);
  }
  if (end - begin == x.size(axis)) return x;
  const Label label("", x.line);
  return window(x, axis, scalar(static_cast<double>(begin), DType::Int64), end - begin);
}

Tensor take_along_axis(const Operand& x, const Operand& index, int axis) {
  axis = checked_axis("take_along_axis", axis, x.rank(), x.line);
  const std::optional<Shape> shape = broadcast(with_axis(x.shape(), axis, 1), index.shape());
  if (index.rank() != x.rank() || !shape) {
    fail("take_along_axis",
         fmt::format("indices of shape {} do not fit shape {} outside axis {}",
                     to_string(index.shape()), to_string(x.shape()), axis),
         x.line);
  }
  return make_node(Op::Gather, x.dtype(), *shape,
                   {x, checked_index("take", index, x.shape()[axis])}, {.axis = axis}, x.line);
}

Tensor take(const Operand& x, const Operand& index, int axis) {
  axis = checked_axis("take", axis, x.rank(), x.line);
  // Both get one axis for each of the index's, so no axis of varying length has to be flattened.
  const Shape axes = index.rank() == 0 ? Shape{1} : index.shape();
  Shape spaced = x.shape();
  spaced.insert(spaced.begin() + axis + 1, axes.size() - 1, 1);
  Shape placed = with_rank({}, static_cast<int>(spaced.size()));
  std::ranges::copy(axes, placed.begin() + axis);
  const Tensor taken =
      take_along_axis({reshape(x, spaced), x.line}, {reshape(index, placed), index.line}, axis);
  Shape shape = taken.shape();
  if (index.rank() == 0) shape.erase(shape.begin() + axis);
  return reshape(taken, shape);
}

Tensor scatter_add(const Operand& values, const Operand& index, const Axis& size, int axis) {
  axis = checked_axis("scatter_add", axis, values.rank(), values.line);
  if (index.shape() != Shape{values.shape()[axis]}) {
    fail("scatter_add",
         fmt::format("indices of shape {} do not match axis {} of shape {}",
                     to_string(index.shape()), axis, to_string(values.shape())),
         values.line);
  }
  const Tensor places = along_axis(checked_index("scatter_add", index, size), axis, values.rank());
  const DType dtype = is_real(values.dtype()) ? values.dtype() : DType::Float64;
  const Tensor result =
      make_node(Op::ScatterAdd, dtype, with_axis(values.shape(), axis, size),
                {cast(values, dtype), places}, {.fn = Fn::Add, .axis = axis}, values.line);
  return is_real(values.dtype()) ? result : cast(result, DType::Int64);
}

Tensor segment_sum(const Operand& values, const Operand& segments, const Axis& count) {
  return scatter_add(values, segments, count);
}

Tensor segment_mean(const Operand& values, const Operand& segments, const Axis& count) {
  const Tensor totals = segment_sum(values, segments, count);
  const Tensor sizes = segment_sum(ones(segments.shape(), totals.dtype()), segments, count);
  return totals / along_axis(maximum(sizes, 1), 0, totals.rank());
}

}  // namespace ppl
