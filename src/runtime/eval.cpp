#include "runtime/eval.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ostream>

#include "graph/shapes.hpp"
#include "ppl/error.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

/// The ends of a long axis that are printed.
constexpr std::int64_t edge_items = 4;

std::string argument_name(std::size_t number) { return fmt::format("argument {}", number); }

void print(std::ostream& out, const Tensor& x, int axis, std::int64_t first) {
  if (axis == x.rank()) {
    const double value = constant_element(x, first);
    out << (is_real(x.dtype()) ? fmt::format("{:.7g}", value) : fmt::format("{:.0f}", value));
    return;
  }
  const std::int64_t size = x.size(axis);
  const std::string separator = axis + 1 == x.rank() ? ", " : ",\n" + std::string(axis + 1, ' ');
  out << '[';
  for (std::int64_t i = 0; i < size; ++i) {
    if (i > 0) out << separator;
    if (i == edge_items && size > 3 * edge_items) {
      out << "..." << separator;
      i = size - edge_items;
    }
    print(out, x, axis + 1, first + i * contiguous_strides(x.shape())[axis]);
  }
  out << ']';
}

}  // namespace

ProgramGraph program_computing(const Tensors& values, bool repeats) {
  ProgramGraph graph{.phases = {{.name = "compute"}}, .repeats = repeats};
  for (const Tensor& x : values) {
    graph.results.push_back(storage_for(x, "it is a result"));
    graph.phases[0].effects.push_back(assign(graph.results.back(), x));
  }
  return graph;
}

Tensors results_of(Machine& machine, Job& job, const Arguments& arguments) {
  machine.run(job, [&](const Inputs& inputs) { arguments.fill(job, inputs); });
  Tensors values;
  for (const Tensor& result : job.graph.results) {
    values.push_back(arguments.trimmed(machine.read(job, result), result.shape()));
  }
  return values;
}

Tensors eval(const Tensors& tensors, const DeviceOptions& options) {
  if (std::ranges::all_of(tensors, [](const Tensor& x) { return x->op == Op::Constant; }))
    return tensors;
  const Arguments none;
  none.refuse_traced(tensors);
  Machine machine(options);
  const JobHandle job = machine.add(program_computing(tensors, false));
  machine.set_budget(options.memory);
  return results_of(machine, *job, none);
}

Tensor eval(const Tensor& x) { return eval(Tensors{x}).front(); }

std::vector<double> to_vector(const Tensor& x) {
  const Tensor value = eval(x);
  std::vector<double> elements(value.size());
  for (std::int64_t i = 0; i < std::ssize(elements); ++i) elements[i] = constant_element(value, i);
  return elements;
}

double item(const Tensor& x) {
  if (x.size() != 1) {
    throw Error(fmt::format("item: a value of shape {} is not one number", to_string(x.shape())));
  }
  return constant_element(eval(x));
}

std::ostream& operator<<(std::ostream& out, const Tensor& x) {
  print(out, eval(x), 0, 0);
  return out;
}

struct Function::Impl {
  Machine machine;
  std::size_t arity;
  Arguments arguments{};
  JobHandle job{};
};

Function::Function(const Body& body, const Tensors& like, const DeviceOptions& options)
    : impl_(new Impl{Machine(options), like.size()}) {
  Arguments& arguments = impl_->arguments;
  Tensors variables;
  for (const Tensor& x : like) {
    variables.push_back(arguments.declare(argument_name(variables.size()), x.dtype(), x.shape()));
  }
  const Tensors values = body(variables);
  arguments.refuse_traced(values);
  arguments.note_lookups(values);
  impl_->job = impl_->machine.add(program_computing(values, true));
  impl_->machine.set_budget(options.memory);
}

Function::Function(Function&&) noexcept = default;
Function& Function::operator=(Function&&) noexcept = default;
Function::~Function() = default;

Tensors Function::operator()(const Tensors& arguments) {
  if (arguments.size() != impl_->arity) {
    throw Error(fmt::format("the function was compiled for {} arguments, not {}", impl_->arity,
                            arguments.size()));
  }
  Arguments::Values values;
  for (const Tensor& x : arguments) values.emplace(argument_name(values.size()), x);
  impl_->arguments.set(values);
  return results_of(impl_->machine, *impl_->job, impl_->arguments);
}

MemoryReport Function::memory() const { return impl_->machine.memory(); }

std::string Function::listing() const { return ppl::listing(impl_->job->compiled.main); }

Function compile(const Function::Body& body, const Tensors& like, const DeviceOptions& options) {
  return {body, like, options};
}

}  // namespace ppl
