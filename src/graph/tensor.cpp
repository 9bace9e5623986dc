#include "ppl/tensor.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "graph/node.hpp"
#include "graph/shapes.hpp"
#include "ppl/error.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

constexpr std::string_view open_axis = "the length of an axis of up to ";

void check_count(std::size_t count, const Shape& shape) {
  check_size(shape);
  if (std::ranges::any_of(shape, [](const Axis& axis) { return axis.extent != nullptr; })) {
    throw Error(
        fmt::format("tensor: a constant cannot have the varying shape {}; make it span the "
                    "whole plate and use the plate's take()",
                    to_string(shape)));
  }
  if (static_cast<std::int64_t>(count) != element_count(shape)) {
    throw Error(fmt::format("tensor: {} values cannot fill shape {}", count, to_string(shape)));
  }
}

template <class T>
Tensor constant_from(std::span<const T> values, const Shape& shape, DType dtype) {
  check_count(values.size(), shape);
  const std::span<const std::byte> bytes = std::as_bytes(values);
  return constant(dtype, shape, {bytes.begin(), bytes.end()});
}

}  // namespace

Axis up_to(std::int64_t capacity) {
  if (capacity < 1) {
    throw Error(fmt::format("up_to: the capacity must be at least 1, but is {}", capacity));
  }
  const std::string name = fmt::format("{}{}", open_axis, capacity);
  return {capacity, variable(name, Role::Minibatch, DType::Int64, {}).node()};
}

bool is_open(const Axis& axis) {
  return axis.extent && axis.extent->attributes.name.starts_with(open_axis);
}

std::int64_t element_count(const Shape& shape) {
  std::int64_t count = 1;
  for (const Axis& axis : shape) count *= axis.size;
  return count;
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const Axis& axis : shape) {
    text += fmt::format("{}{}{}", text.empty() ? "" : ", ", axis.extent ? "<=" : "", axis.size);
  }
  return "[" + text + "]";
}

std::string to_string(DType dtype) {
  switch (dtype) {
    case DType::Bool: return "bool";
    case DType::Int32: return "int32";
    case DType::Int64: return "int64";
    case DType::Float32: return "float32";
    case DType::Float64: return "float64";
  }
  return "";
}

const Node* Tensor::operator->() const {
  if (!node_) throw Error("a Tensor was used before it was given a value");
  return node_.get();
}

DType Tensor::dtype() const { return (*this)->dtype; }

const Shape& Tensor::shape() const { return (*this)->shape; }

std::int64_t Tensor::size(int axis) const {
  return shape()[checked_axis("size", axis, rank(), {})].size;
}

Tensor Tensor::literal(double value, DType dtype) {
  Attributes attributes = scalar(value, dtype)->attributes;
  attributes.literal = true;
  return make_node(Op::Constant, dtype, {}, {}, std::move(attributes));
}

Tensor tensor(std::span<const float> values, const Shape& shape) {
  return constant_from(values, shape, DType::Float32);
}

Tensor tensor(std::span<const double> values, const Shape& shape) {
  return constant_from(values, shape, DType::Float64);
}

Tensor tensor(std::span<const std::int32_t> values, const Shape& shape) {
  return constant_from(values, shape, DType::Int32);
}

Tensor tensor(std::span<const std::int64_t> values, const Shape& shape) {
  return constant_from(values, shape, DType::Int64);
}

Tensor tensor(std::initializer_list<double> values, DType dtype) {
  return tensor(values, {values.size()}, dtype);
}

Tensor tensor(std::initializer_list<double> values, const Shape& shape, DType dtype) {
  check_count(values.size(), shape);
  std::vector<std::byte> bytes(values.size() * bytes_of(dtype));
  std::int64_t index = 0;
  for (const double value : values) store_element(bytes.data(), dtype, index++, value);
  return constant(dtype, shape, std::move(bytes));
}

Tensor full(const Shape& shape, double value, DType dtype) {
  return broadcast_to(scalar(value, dtype), shape);
}

Tensor zeros(const Shape& shape, DType dtype) { return full(shape, 0, dtype); }

Tensor ones(const Shape& shape, DType dtype) { return full(shape, 1, dtype); }

Tensor arange(const Axis& axis) { return make_node(Op::Iota, DType::Int64, {axis}, {}); }

}  // namespace ppl
