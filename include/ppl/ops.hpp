// Maths on tensors, with NumPy's broadcasting. Negative axes count from the end.
//
//   Tensor rate = sum(x, -1, keepdims) * softmax(b + matmul(z, A), -1);
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <source_location>
#include <utility>
#include <vector>

#include "ppl/tensor.hpp"

namespace ppl {

// Elementwise. Division and the functions of real numbers turn integers into Float32.

Tensor operator-(const Operand& x);
Tensor operator+(const Operand& a, const Operand& b);
Tensor operator-(const Operand& a, const Operand& b);
Tensor operator*(const Operand& a, const Operand& b);
Tensor operator/(const Operand& a, const Operand& b);

Tensor operator<(const Operand& a, const Operand& b);
Tensor operator<=(const Operand& a, const Operand& b);
Tensor operator>(const Operand& a, const Operand& b);
Tensor operator>=(const Operand& a, const Operand& b);
Tensor equal(const Operand& a, const Operand& b);
Tensor not_equal(const Operand& a, const Operand& b);
Tensor logical_and(const Operand& a, const Operand& b);
Tensor logical_or(const Operand& a, const Operand& b);
Tensor logical_not(const Operand& x);

Tensor abs(const Operand& x);
Tensor floor(const Operand& x);
Tensor square(const Operand& x);
Tensor sqrt(const Operand& x);
Tensor pow(const Operand& base, const Operand& exponent);
Tensor exp(const Operand& x);
Tensor expm1(const Operand& x);
Tensor log(const Operand& x);
Tensor log1p(const Operand& x);
Tensor logaddexp(const Operand& a, const Operand& b);
Tensor sigmoid(const Operand& x);
Tensor softplus(const Operand& x);
Tensor tanh(const Operand& x);
Tensor sin(const Operand& x);
Tensor cos(const Operand& x);
Tensor atan(const Operand& x);
Tensor erf(const Operand& x);
/// exp(x^2) (1 - erf(x)), which does not underflow in the tail.
Tensor erfcx(const Operand& x);
Tensor lgamma(const Operand& x);
Tensor digamma(const Operand& x);
/// NaN if either argument is.
Tensor maximum(const Operand& a, const Operand& b);
Tensor minimum(const Operand& a, const Operand& b);

Tensor where(const Operand& condition, const Operand& if_true, const Operand& if_false);
/// `value` where `x` is not zero, and zero elsewhere. If `x` is a sparse minibatch, `value` is
/// computed at its non-zeros alone.
Tensor at_nonzeros(const Operand& x, const Operand& value);
/// To an integer it rounds towards zero and saturates, and NaN gives 0.
Tensor cast(const Operand& x, DType dtype);

// Steering gradients.

Tensor stop_gradient(const Operand& x);
/// `value`, but its gradient goes to `inputs` alone, as `backward` says. That is called once, here,
/// with the gradient of the result, and returns one tensor for each input.
Tensor custom_gradient(const Operand& value, const Tensors& inputs,
                       const std::function<Tensors(const Tensor& gradient)>& backward);
/// 1 where `x` is at least 0, and else 0, with the slope of `sigmoid(sharpness * x)`.
Tensor spike(const Operand& x, const Operand& sharpness);

// Reductions. Without axes they reduce everything.

struct Axes {
  Axes(int axis) : list{axis} {}
  Axes(std::initializer_list<int> axes) : list(axes) {}
  Axes(std::vector<int> axes) : list(std::move(axes)) {}

  std::vector<int> list;
};

enum class KeepDims : bool { No, Yes };
inline constexpr KeepDims keepdims = KeepDims::Yes;

Tensor sum(const Operand& x);
Tensor sum(const Operand& x, const Axes& axes, KeepDims keep = KeepDims::No);
Tensor mean(const Operand& x);
Tensor mean(const Operand& x, const Axes& axes, KeepDims keep = KeepDims::No);
Tensor max(const Operand& x);
Tensor max(const Operand& x, const Axes& axes, KeepDims keep = KeepDims::No);
Tensor min(const Operand& x);
Tensor min(const Operand& x, const Axes& axes, KeepDims keep = KeepDims::No);
Tensor logsumexp(const Operand& x);
Tensor logsumexp(const Operand& x, const Axes& axes, KeepDims keep = KeepDims::No);
Tensor softmax(const Operand& x, int axis);
Tensor log_softmax(const Operand& x, int axis);
/// Running sums.
Tensor cumsum(const Operand& x, int axis);

/// Ties go to the first, and NaN counts as the largest.
Tensor argmax(const Operand& x, int axis, KeepDims keep = KeepDims::No);

struct TopK {
  Tensor values;
  Tensor indices;
};

/// The `k` largest along `axis`, largest first. It makes `k` passes.
TopK top_k(const Operand& x, std::int64_t k, int axis = -1);

/// NumPy's matmul: leading axes broadcast, and a vector stands for a row or a column.
Tensor matmul(const Operand& a, const Operand& b);

// Views.

/// An axis whose length varies may move, but not be split or merged.
Tensor reshape(const Operand& x, const Shape& shape);
Tensor expand_dims(const Operand& x, int axis);
Tensor broadcast_to(const Operand& x, const Shape& shape);
/// Axis `i` of the result is axis `order[i]` of `x`.
Tensor transpose(const Operand& x, const std::vector<int>& order);
/// Swaps the last two axes.
Tensor transpose(const Operand& x);
/// Elements `begin` to `end - 1` along `axis`.
Tensor slice(const Operand& x, int axis, std::int64_t begin, std::int64_t end);

// Joining.

Tensor concatenate(const Tensors& parts, int axis,
                   std::source_location line = std::source_location::current());
/// Along a new axis.
Tensor stack(const Tensors& parts, int axis = 0,
             std::source_location line = std::source_location::current());
/// Adds `before` and `after` elements of `value` along `axis`.
Tensor pad(const Operand& x, int axis, std::int64_t before, std::int64_t after, double value = 0);

// Lookups. Indices that are constants, data or inputs are checked; computed ones are clamped.

/// `x` with `axis` replaced by the axes of `index`.
Tensor take(const Operand& x, const Operand& index, int axis = 0);
/// `result[i, j] = x[i, index[i, j]]` for axis 1. The other axes broadcast.
Tensor take_along_axis(const Operand& x, const Operand& index, int axis);
/// The reverse of `take` with a vector of indices: adds the slices of `values` along `axis` into
/// `size` slices of zeros.
Tensor scatter_add(const Operand& values, const Operand& index, const Axis& size, int axis = 0);
/// The sum or the mean of the rows of `values` in each of `count` segments, whose numbers may come
/// in any order. An empty segment gives 0.
Tensor segment_sum(const Operand& values, const Operand& segments, const Axis& count);
Tensor segment_mean(const Operand& values, const Operand& segments, const Axis& count);

}  // namespace ppl
