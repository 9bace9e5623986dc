#include "runtime/arguments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "graph/shapes.hpp"
#include "ppl/error.hpp"
#include "ppl/eval.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

Tensor fitted(const Tensor& variable, const Tensor& given) {
  const std::string& name = variable->attributes.name;
  const auto fits = [](const Axis& planned, const Axis& actual) {
    return !actual.extent && (planned.extent ? actual.size <= planned.size : actual == planned);
  };
  if (!std::ranges::equal(variable.shape(), given.shape(), fits)) {
    throw Error(fmt::format("{} has shape {}, but was compiled for {}", name,
                            to_string(given.shape()), to_string(variable.shape())));
  }
  const Tensor value = eval(given);
  if (is_real(value.dtype()) && !is_real(variable.dtype()) && !facts_of(value)->whole_numbers) {
    throw Error(fmt::format("{} is {}, but is given values that are not whole numbers", name,
                            to_string(variable.dtype())));
  }
  return eval(cast(value, variable.dtype()));
}

/// From an array at its lengths to one at its capacities. Returns the end of what it read.
const std::byte* spread(const std::byte* from, const Shape& lengths, std::span<std::byte> to,
                        const Shape& capacities, std::size_t axis = 0) {
  const auto rest = static_cast<std::ptrdiff_t>(axis);
  if (std::ranges::equal(lengths.begin() + rest, lengths.end(), capacities.begin() + rest,
                         capacities.end(), {}, &Axis::size, &Axis::size)) {
    std::copy_n(from, to.size(), to.begin());
    return from + to.size();
  }
  const std::size_t step = to.size() / capacities[axis].size;
  for (std::int64_t i = 0; i < lengths[axis].size; ++i) {
    from = spread(from, lengths, to.subspan(i * step, step), capacities, axis + 1);
  }
  return from;
}

/// Whether it is the clamp that a lookup along a varying axis puts on its indices.
bool is_clamp(const Tensor& x, const Axis& axis, const NodeMap<Tensor>& outside) {
  if (!x->is(Fn::Min)) return false;
  Tensor last = x->inputs[1];
  while (outside.contains(id(last))) last = outside.at(id(last));
  return last->is(Fn::Sub) && last->inputs[0].node() == axis.extent;
}

}  // namespace

Tensor Arguments::declare(const std::string& name, DType dtype, const Shape& shape) {
  const auto [entry, is_new] = arguments_.try_emplace(name);
  Tensor& known = entry->second.variable;
  if (is_new) known = variable(name, Role::Minibatch, dtype, shape);
  if (known.dtype() == dtype && known.shape() == shape) return known;
  throw Error(fmt::format(
      "{} is {}{} here, but {}{} where it first appears{}", name, to_string(dtype),
      to_string(shape), to_string(known.dtype()), to_string(known.shape()),
      varying_axis_hint(shape, known.shape()).empty() ? ""
                                                      : "; call up_to() once, outside the model"));
}

bool Arguments::has(const Tensor& variable) const {
  return std::ranges::any_of(
      arguments_, [&](const auto& entry) { return id(entry.second.variable) == id(variable); });
}

void Arguments::note_lookups(const Tensors& roots) {
  note_lookups(roots, {});
  for (const auto& entry : arguments_) check_indices(entry.second, lengths_);
}

void Arguments::note_lookups(const Tensors& roots, const NodeMap<Tensor>& outside) {
  for (const Tensor& x : topological_order(roots)) {
    for (const Axis& axis : x.shape()) {
      const auto has_it = [&](const auto& entry) {
        return std::ranges::count(entry.second.variable.shape(), axis) > 0;
      };
      if (!is_open(axis) || std::ranges::any_of(arguments_, has_it)) continue;
      fail("up_to",
           fmt::format("no input has the axis of up to {}, so nothing gives its length", axis.size),
           x->origin);
    }
    if (x->op == Op::Gather || x->op == Op::ScatterAdd) {
      note_lookup(x->inputs[1], (x->op == Op::Gather ? x->inputs[0] : x).shape()[x->axis()],
                  outside);
    } else if (x->op == Op::Scan) {
      NodeMap<Tensor> inside = outside;
      for (int i = x->body().carries; i < std::ssize(x->inputs); ++i)
        inside[id(x->body().arguments[i])] = x->inputs[i];
      note_lookups(x->body().results, inside);
    }
  }
}

// A slice can be repeated on the argument only if no change of shape lies between them.
void Arguments::note_lookup(Tensor index, const Axis& axis, const NodeMap<Tensor>& outside) {
  Use use{axis};
  while (true) {
    const bool reshapes =
        index->op == Op::Reshape || index->op == Op::Transpose || outside.contains(id(index));
    if (reshapes && !use.slices.empty()) return;
    if (index->op == Op::Slice) use.slices.insert(use.slices.begin(), index);
    if (outside.contains(id(index))) {
      index = outside.at(id(index));
    } else if (index->is_view() || index->is(Fn::Cast) || is_clamp(index, axis, outside)) {
      index = Tensor(index->inputs[0]);
    } else {
      break;
    }
  }
  const auto found = arguments_.find(index->attributes.name);
  if (found == arguments_.end() || id(found->second.variable) != id(index)) return;
  const auto is_same = [&](const Use& other) {
    const auto stretch = [](const Tensor& x) {
      return std::tuple(x->axis(), constant_element(x->inputs[1]), x.shape());
    };
    return other.axis == axis && std::ranges::equal(other.slices, use.slices, {}, stretch, stretch);
  };
  if (std::ranges::none_of(found->second.lookups, is_same)) found->second.lookups.push_back(use);
}

void Arguments::check_indices(const Argument& argument, const Lengths& lengths) {
  if (!argument.value.defined()) return;
  for (const auto& [axis, slices] : argument.lookups) {
    Tensor indices = argument.value;
    for (const Tensor& cut : slices)
      indices = window(indices, cut->axis(), cut->inputs[1], cut.size(cut->axis()));
    const Facts facts = *facts_of(eval(indices));
    const auto known = lengths.find(axis.extent.get());
    const std::int64_t length = known != lengths.end() ? known->second : axis.size;
    if (indices.size() == 0 || (facts.min >= 0 && facts.max < static_cast<double>(length)))
      continue;
    throw Error(fmt::format("{} has index {}, which is outside an axis of size {}",
                            argument.variable->attributes.name,
                            facts.min < 0 ? facts.min : facts.max, length));
  }
}

void Arguments::set(const Values& values) {
  auto changed = arguments_;
  for (const auto& [name, value] : values) {
    const auto found = changed.find(name);
    if (found == changed.end()) {
      std::string names;
      for (const auto& entry : changed) names += (names.empty() ? "" : ", ") + entry.first;
      throw Error(fmt::format("there is no {}; there {}", name,
                              names.empty() ? "are no inputs at all" : "is " + names));
    }
    found->second.value = fitted(found->second.variable, value);
  }
  Lengths lengths;
  NodeMap<std::string> setters;
  for (const auto& [name, argument] : changed) {
    for (int axis = 0; argument.value.defined() && axis < argument.value.rank(); ++axis) {
      const Node* extent = argument.variable.shape()[axis].extent.get();
      const std::int64_t length = argument.value.size(axis);
      if (extent == nullptr) continue;
      setters.emplace(extent, name);
      if (lengths.emplace(extent, length).first->second == length) continue;
      throw Error(fmt::format("axis {} of {} has length {}, but the same axis of {} has {}", axis,
                              name, length, setters.at(extent), lengths.at(extent)));
    }
  }
  for (const auto& entry : changed) check_indices(entry.second, lengths);
  arguments_ = std::move(changed);
  lengths_ = std::move(lengths);
}

bool Arguments::are_all_set() const {
  return std::ranges::all_of(arguments_,
                             [](const auto& entry) { return entry.second.value.defined(); });
}

void Arguments::fill(const Job& job, const Inputs& inputs) const {
  for (const auto& [name, argument] : arguments_) {
    const Shape& shape = argument.variable.shape();
    bool is_needed = job.uses(argument.variable);
    for (const Axis& axis : shape) {
      if (!job.externals.contains(axis.extent.get())) continue;
      const auto length = lengths_.find(axis.extent.get());
      is_needed = is_needed || length == lengths_.end();
      if (length != lengths_.end()) inputs.set(Tensor(axis.extent), length->second);
    }
    if (!is_needed) continue;
    if (!argument.value.defined()) throw Error(name + " has no value yet; feed() it one");
    spread(argument.value->attributes.bytes->data(), argument.value.shape(),
           inputs.of<std::byte>(argument.variable), shape);
  }
}

Tensor Arguments::trimmed(Tensor padded, const Shape& shape) const {
  for (int axis = 0; axis < padded.rank(); ++axis) {
    if (shape[axis].extent) padded = shortened(padded, axis, lengths_.at(shape[axis].extent.get()));
  }
  return padded;
}

void Arguments::refuse_traced(const Tensors& values, bool has_parameters) const {
  NodeSet known;
  for (const auto& [name, argument] : arguments_) {
    known.insert(id(argument.variable));
    for (const Axis& axis : argument.variable.shape()) known.insert(axis.extent.get());
  }
  const auto check = [&](const Node& x) {
    if (known.contains(&x) || (has_parameters && x.attributes.role == Role::Parameter)) return;
    throw Error(fmt::format(
        "this value depends on {}, which is only being traced and cannot be read on the host. To "
        "choose by a value, use where(); to loop over values, use scan()",
        describe(x)));
  };
  for (const Tensor& x : topological_order(values)) {
    for (const Axis& axis : x.shape()) {
      if (axis.extent) check(*axis.extent);
    }
    if (x->op == Op::Variable) check(*x.node());
  }
}

Tensor shortened(const Tensor& x, int axis, std::int64_t length) {
  if (x.size(axis) == length) return x;
  const std::int64_t step = contiguous_strides(x.shape())[axis] * bytes_of(x.dtype());
  const std::vector<std::byte>& all = *x->attributes.bytes;
  std::vector<std::byte> kept;
  for (auto run = all.begin(); run != all.end(); run += step * x.size(axis)) {
    kept.insert(kept.end(), run, run + step * length);
  }
  return constant(x.dtype(), with_axis(x.shape(), axis, length), std::move(kept));
}

}  // namespace ppl
