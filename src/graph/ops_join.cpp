// The ops of ops.hpp that join tensors, and those that are built on them.
#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "graph/node.hpp"
#include "graph/scan.hpp"
#include "graph/shapes.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

/// More passes than this are a loop, and fewer are written out, so that they fuse and tile.
constexpr std::int64_t most_unrolled = 8;

int fixed_axis(std::string_view op, const Operand& x, int axis) {
  axis = checked_axis(op, axis, x.rank(), x.line);
  if (x.shape()[axis].extent) fail(op, "the axis is sometimes short", x.line);
  return axis;
}

/// The first of the largest among the `open` elements, keeping the axis.
Tensor first_largest(const Tensor& x, const Tensor& open, int axis) {
  const Tensor real = is_real(x.dtype()) ? x : cast(x, DType::Float64);
  const Tensor top =
      max(where(open, real, -std::numeric_limits<double>::infinity()), axis, keepdims);
  const Tensor wins = logical_and(open, logical_or(equal(real, top), not_equal(real, real)));
  const Tensor places = along_axis(arange(x.shape()[axis]), axis, x.rank());
  return min(where(wins, places, x.size(axis)), axis, keepdims);
}

}  // namespace

Tensor concatenate(const Tensors& parts, int axis, std::source_location line) {
  if (parts.empty()) fail("concatenate", "there is nothing to join", line);
  const Shape& first = parts.front().shape();
  axis = checked_axis("concatenate", axis, parts.front().rank(), line);
  DType dtype = DType::Bool;
  std::int64_t length = 0;
  for (const Tensor& part : parts) {
    if (part.rank() != std::ssize(first) ||
        with_axis(part.shape(), axis, 1) != with_axis(first, axis, 1)) {
      fail("concatenate",
           fmt::format("shapes {} and {} differ outside axis {}{}", to_string(first),
                       to_string(part.shape()), axis, varying_axis_hint(first, part.shape())),
           line);
    }
    length += part.size(fixed_axis("concatenate", {part, line}, axis));
    dtype = std::max(dtype, part.dtype());
  }
  Tensors inputs;
  for (const Tensor& part : parts) {
    if (part.size(axis) > 0) inputs.push_back(cast(part, dtype));
  }
  if (inputs.size() < 2) return inputs.empty() ? cast(parts.front(), dtype) : inputs.front();
  return make_node(Op::Concat, dtype, with_axis(first, axis, length), std::move(inputs),
                   {.axis = axis}, line);
}

Tensor stack(const Tensors& parts, int axis, std::source_location line) {
  Tensors slices;
  for (const Tensor& part : parts) slices.push_back(expand_dims({part, line}, axis));
  return concatenate(slices, axis, line);
}

Tensor pad(const Operand& x, int axis, std::int64_t before, std::int64_t after, double value) {
  axis = fixed_axis("pad", x, axis);
  if (before < 0 || after < 0) {
    fail("pad", fmt::format("cannot add {} and {} elements; to cut, use slice", before, after),
         x.line);
  }
  const auto filler = [&](std::int64_t length) {
    return full(with_axis(x.shape(), axis, length), value, x.dtype());
  };
  return concatenate({filler(before), x, filler(after)}, axis, x.line);
}

// By doubling (Hillis and Steele), which runs in parallel and adds in a balanced tree.
Tensor cumsum(const Operand& x, int axis) {
  axis = fixed_axis("cumsum", x, axis);
  const Label label("", x.line);
  Tensor sums = x + 0;
  for (std::int64_t shift = 1; shift < x.size(axis); shift *= 2) {
    sums = sums + pad(slice(sums, axis, 0, x.size(axis) - shift), axis, shift, 0);
  }
  return sums;
}

Tensor argmax(const Operand& x, int axis, KeepDims keep) {
  axis = checked_axis("argmax", axis, x.rank(), x.line);
  if (x.size(axis) == 0) fail("argmax", "the axis is empty", x.line);
  const Label label("", x.line);
  const Tensor places = first_largest(x, ones({}, DType::Bool), axis);
  return keep == keepdims ? places : reshape(places, without_axis(x.shape(), axis));
}

TopK top_k(const Operand& x, std::int64_t k, int axis) {
  axis = checked_axis("top_k", axis, x.rank(), x.line);
  if (k < 1 || k > x.size(axis)) {
    fail("top_k", fmt::format("k is {}, but must be from 1 to {}", k, x.size(axis)), x.line);
  }
  const Label label("", x.line);
  const Tensor places = along_axis(arange(x.shape()[axis]), axis, x.rank());
  const auto pick = [&](const Tensors& open, const Tensors&) {
    const Tensor place = first_largest(x, open[0], axis);
    return ScanResult{{logical_and(open[0], not_equal(places, place))},
                      {reshape(place, without_axis(x.shape(), axis))}};
  };
  Tensors open{ones(x.shape(), DType::Bool)};
  Tensor indices;
  if (k > most_unrolled) {
    indices = move_axis(scan_along(k, false, pick, open, {}).outputs[0], 0, axis);
  } else {
    Tensors picked;
    while (std::ssize(picked) < k) {
      const ScanResult result = pick(open, {});
      open = result.carry;
      picked.push_back(result.outputs[0]);
    }
    indices = stack(picked, axis);
  }
  return {take_along_axis(x, indices, axis), indices};
}

}  // namespace ppl
