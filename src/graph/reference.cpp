#include "graph/reference.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "graph/scan.hpp"
#include "graph/shapes.hpp"
#include "ppl/error.hpp"

namespace ppl::reference {
namespace {

using Index = std::vector<std::int64_t>;

/// Visits every index of a shape in row-major order.
template <class Visit>
void for_each_index(const Shape& shape, const Visit& visit) {
  Index index(shape.size());
  for (std::int64_t left = element_count(shape); left > 0; --left) {
    visit(index);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      if (++index[axis] < shape[axis].size) break;
      index[axis] = 0;
    }
  }
}

struct Value {
  /// Broadcasts, aligning the last axes.
  std::size_t position(const Index& index) const {
    std::int64_t position = 0;
    const std::size_t skipped = index.size() - shape.size();
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::int64_t size = shape[axis].size;
      position = position * size + (size == 1 ? 0 : index[skipped + axis]);
    }
    return position;
  }
  double operator[](const Index& index) const { return elements[position(index)]; }
  double& operator[](const Index& index) { return elements[position(index)]; }

  Shape shape;
  Array elements;
};

class Evaluator {
 public:
  explicit Evaluator(const NodeMap<Array>& given) : given_(given) {}

  std::vector<Array> run(const Tensors& roots) {
    for (const Tensor& x : topological_order(roots)) {
      const auto found = given_.find(id(x));
      Value value{actual(x.shape()), {}};
      if (found != given_.end()) {
        value.elements = found->second;
      } else {
        value.elements.resize(element_count(value.shape));
        compute(x, value);
      }
      values_[id(x)] = std::move(value);
    }
    std::vector<Array> results;
    for (const Tensor& root : roots) results.push_back(of(root).elements);
    return results;
  }

 private:
  const Value& of(const Tensor& x) const { return values_.at(id(x)); }
  std::int64_t integer(const Tensor& x) const { return std::llround(of(x).elements.front()); }

  Shape actual(Shape shape) const {
    for (Axis& axis : shape) {
      if (axis.extent) axis = std::llround(given_.at(axis.extent.get()).front());
    }
    return shape;
  }

  /// `index` with the position that a Gather or ScatterAdd looks up.
  Index looked_up(const Tensor& x, Index index, const Shape& within) const {
    const auto last = static_cast<double>(within[x->axis()].size - 1);
    index[x->axis()] = std::llround(std::clamp(of(x->inputs[1])[index], 0.0, last));
    return index;
  }

  void compute(const Tensor& x, Value& out) {
    const Tensors& in = x->inputs;
    const auto fill = [&](const auto& element) {
      for_each_index(out.shape, [&](const Index& i) { out[i] = element(i); });
    };
    switch (x->op) {
      case Op::Constant:
        return fill([&](const Index& i) {
          return constant_element(x, static_cast<std::int64_t>(out.position(i)));
        });
      case Op::Iota: return fill([](const Index& i) { return static_cast<double>(i[0]); });
      case Op::Sparse: return spread(x, out);
      case Op::Elementwise: return fill([&](const Index& i) { return elementwise(x, i); });
      case Op::Reduce: return reduce(x, out);
      case Op::Matmul: return fill([&](const Index& i) { return product(x, i); });
      case Op::Gradient:
      case Op::Custom:
      case Op::Reshape: out.elements = of(in[0]).elements; return;
      case Op::Transpose:
        return fill([&](const Index& i) {
          Index source(i.size());
          for (std::size_t k = 0; k < i.size(); ++k) source[x->attributes.order[k]] = i[k];
          return of(in[0])[source];
        });
      case Op::Slice:
        return fill([&](Index i) {
          i[x->axis()] += integer(in[1]);
          return of(in[0])[i];
        });
      case Op::Concat:
        return fill([&](Index i) {
          auto part = in.begin();
          while (i[x->axis()] >= part->size(x->axis())) i[x->axis()] -= part++->size(x->axis());
          return of(*part)[i];
        });
      case Op::Gather:
        return fill([&](const Index& i) { return of(in[0])[looked_up(x, i, of(in[0]).shape)]; });
      case Op::ScatterAdd:
        return for_each_index(of(in[0]).shape, [&](const Index& i) {
          out[looked_up(x, i, out.shape)] += of(in[0])[i];
        });
      case Op::Scan: return scan(x);
      case Op::Result: out.elements = scans_.at(id(in[0]))[x->axis()]; return;
      case Op::Variable:
      case Op::Assign: throw Error("the reference was given no value for " + describe(*x.node()));
    }
  }

  double elementwise(const Tensor& x, const Index& index) const {
    if (x->pattern != nullptr && values_.at(x->pattern)[index] == 0) return 0;
    std::array<double, 3> operands{};
    for (std::size_t k = 0; k < x->inputs.size(); ++k) operands[k] = of(x->inputs[k])[index];
    return scalar_value(*x.node(), operands[0], operands[1], operands[2]);
  }

  void spread(const Tensor& x, Value& out) const {
    const Array& offsets = of(x->inputs[0]).elements;
    for (std::int64_t row = 0; row < out.shape[0].size; ++row) {
      for (std::int64_t k = std::llround(offsets[row]); k < std::llround(offsets[row + 1]); ++k) {
        out[{row, std::llround(of(x->inputs[1]).elements[k])}] = of(x->inputs[2]).elements[k];
      }
    }
  }

  void reduce(const Tensor& x, Value& out) const {
    const Value& input = of(x->inputs[0]);
    std::ranges::fill(out.elements, identity(x->fn()));
    for_each_index(input.shape,
                   [&](const Index& i) { out[i] = scalar_value(*x.node(), out[i], input[i]); });
  }

  double product(const Tensor& x, const Index& index) const {
    const Value& a = of(x->inputs[0]);
    const Value& b = of(x->inputs[1]);
    Index left = index;
    Index right = index;
    double total = 0;
    for (std::int64_t k = 0; k < a.shape.back().size; ++k) {
      left[index.size() - 1] = right[index.size() - 2] = k;
      total += a[left] * b[right];
    }
    return total;
  }

  void scan(const Tensor& x) {
    const Body& body = x->body();
    const std::int64_t steps = actual({body.steps})[0].size;
    NodeMap<Array> arguments = given_;
    for (std::size_t i = 0; i < x->inputs.size(); ++i) {
      arguments[id(body.arguments[i])] = of(x->inputs[i]).elements;
    }
    std::vector<Array> results(body.first_history() + body.carries);
    for (int i = body.carries; i < std::ssize(results); ++i) {
      results[i].resize(element_count(actual(scan_result(x, i).shape())));
    }
    for (std::int64_t done = 0; done < steps; ++done) {
      const std::int64_t t = body.reverse ? steps - 1 - done : done;
      const auto stack = [&](Array& all, const Array& one) {
        std::ranges::copy(one, all.begin() + t * std::ssize(one));
      };
      for (int i = body.carries; i < body.first_captured(); ++i) {
        const Array& all = of(x->inputs[i]).elements;
        const std::int64_t size = std::ssize(all) / steps;
        arguments[id(body.arguments[i])].assign(all.begin() + t * size,
                                                all.begin() + (t + 1) * size);
      }
      if (body.condition && arguments[id(body.arguments[*body.condition])][0] == 0) continue;
      const std::vector<Array> next = Evaluator(arguments).run(body.results);
      for (int i = 0; i < body.carries; ++i) {
        Array& carry = arguments[id(body.arguments[i])];
        stack(results[body.first_history() + i], carry);
        carry = next[i];
      }
      for (int i = body.carries; i < body.first_history(); ++i) stack(results[i], next[i]);
    }
    for (int i = 0; i < body.carries; ++i) results[i] = arguments[id(body.arguments[i])];
    scans_[id(x)] = std::move(results);
  }

  const NodeMap<Array>& given_;
  NodeMap<Value> values_;
  NodeMap<std::vector<Array>> scans_;
};

}  // namespace

std::vector<Array> evaluate(const Tensors& roots, const NodeMap<Array>& given) {
  return Evaluator(given).run(roots);
}

}  // namespace ppl::reference
