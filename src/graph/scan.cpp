#include "graph/scan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "graph/shapes.hpp"
#include "graph/walk.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

Tensor argument_like(DType dtype, Shape shape) {
  return make_node(Op::Variable, dtype, std::move(shape), {},
                   {.name = "a scan's carry", .reason = "it passes from step to step"});
}

void append(Tensors& to, const Tensors& more) { to.insert(to.end(), more.begin(), more.end()); }

int place_of(const Tensor& x, const Tensors& among) {
  return static_cast<int>(std::ranges::find(among, id(x), id) - among.begin());
}

}  // namespace

void capture(Body& body, Tensors& inputs) {
  const Tensors order = topological_order(body.results);
  Tensors sources = body.arguments;
  if (body.segments) sources.push_back(body.segments->begin);
  const NodeSet varying = dependents(order, sources);
  NodeMap<Tensor> captured;
  const auto use = [&](const Tensor& x) {
    // The start of a slice must stay a number.
    const bool is_integer = is_scalar_constant(x) && !is_real(x.dtype());
    if (is_integer || varying.contains(id(x)) || captured.contains(id(x))) return;
    inputs.push_back(x);
    captured[id(x)] = body.arguments.emplace_back(storage_for(x, nullptr));
  };
  for (const Tensor& x : order) {
    if (!varying.contains(id(x))) continue;
    for (const Tensor& input : x->inputs) use(input);
  }
  for (const Tensor& result : body.results) use(result);
  body.results = substitute(body.results, captured);
}

ScanBuilder::ScanBuilder(const Axis& steps, bool reverse)
    : body_{.steps = steps, .reverse = reverse} {
  check_size({steps});
}

ScanBuilder::ScanBuilder(const Segments& segments, bool reverse)
    : ScanBuilder((segments.whole.size + segments.size - 1) / segments.size, reverse) {
  body_.segments = segments;
}

Tensor ScanBuilder::carry(const Tensor& initial) {
  initial_.push_back(initial->attributes.literal ? cast(initial, DType::Float32) : initial);
  body_.results.push_back(argument_like(initial_.back().dtype(), initial.shape()));
  ++body_.carries;
  return body_.arguments.emplace_back(body_.results.back());
}

Tensor ScanBuilder::slice_of(const Tensor& sequence) {
  if (sequence.rank() == 0 || sequence.shape().front() != steps()) {
    fail("scan",
         fmt::format("a sequence of shape {} does not have {} steps", to_string(sequence.shape()),
                     steps().size),
         {});
  }
  sequences_.push_back(sequence);
  ++body_.sequences;
  // What is known of the whole is known of a slice, so observations in the body are checked.
  return slices_.emplace_back(variable("a scan's slice", Role::Temporary, sequence.dtype(),
                                       without_axis(sequence.shape(), 0), facts_of(sequence)));
}

Tensors ScanBuilder::carries(const Tensors& initial) {
  Tensors arguments;
  for (const Tensor& x : initial) arguments.push_back(carry(x));
  return arguments;
}

Tensors ScanBuilder::slices_of(const Tensors& sequences) {
  Tensors arguments;
  for (const Tensor& x : sequences) arguments.push_back(slice_of(x));
  return arguments;
}

void ScanBuilder::set_next(const Tensor& carry, const Tensor& value) {
  const int number = number_of(carry);
  const Tensor next = value->attributes.literal ? cast(value, carry.dtype()) : value;
  if (next.shape() != carry.shape() || next.dtype() != carry.dtype()) {
    fail("scan",
         fmt::format("carry {} starts as {}{}, but the body turns it into {}{}", number,
                     to_string(carry.dtype()), to_string(carry.shape()), to_string(next.dtype()),
                     to_string(next.shape())),
         value->origin);
  }
  body_.results[number] = next;
}

void ScanBuilder::set_next(const Tensors& carries, const Tensors& values) {
  if (values.size() != carries.size()) {
    fail("scan",
         fmt::format("the body is given {} carries but returns {}", carries.size(), values.size()),
         {});
  }
  for (std::size_t i = 0; i < carries.size(); ++i) set_next(carries[i], values[i]);
}

int ScanBuilder::number_of(const Tensor& carry) const { return place_of(carry, body_.arguments); }

bool ScanBuilder::varies(const Tensor& x) const {
  Tensors arguments = body_.arguments;
  append(arguments, slices_);
  return dependents(topological_order({x}), arguments).contains(id(x));
}

Tensor ScanBuilder::node(const Tensors& outputs) const {
  Body body = body_;
  Tensors inputs = initial_;
  append(body.arguments, slices_);
  append(inputs, sequences_);
  for (const Tensor& x : outputs) {
    body.results.push_back(x->attributes.literal ? cast(x, DType::Float32) : x);
  }
  if (condition_.defined()) body.condition = place_of(condition_, body.arguments);
  capture(body, inputs);
  return make_node(Op::Scan, DType::Float32, {}, std::move(inputs),
                   {.body = std::make_shared<const Body>(std::move(body))});
}

ScanResult ScanBuilder::finish(const Tensors& outputs) const {
  const Tensor scan = node(outputs);
  ScanResult result;
  for (int i = 0; i < scan->body().first_history(); ++i) {
    (i < body_.carries ? result.carry : result.outputs).push_back(scan_result(scan, i));
  }
  return result;
}

ScanResult scan_along(const Axis& steps, bool reverse, const ScanBody& body, const Tensors& initial,
                      const Tensors& sequences) {
  ScanBuilder loop(steps, reverse);
  const Tensors carries = loop.carries(initial);
  const ScanResult traced = body(carries, loop.slices_of(sequences));
  loop.set_next(carries, traced.carry);
  return loop.finish(traced.outputs);
}

WhileResult repeat_while(const std::function<Tensor(const Tensors&)>& condition,
                         const std::function<Tensors(const Tensors&)>& body, const Tensors& initial,
                         std::int64_t max_steps) {
  if (max_steps < 0) fail("while_loop", fmt::format("max_steps is {}", max_steps), {});
  const auto holds = [&](const Tensors& values) {
    const Tensor truth = condition(values);
    if (truth.size() != 1) {
      fail("while_loop",
           fmt::format("the condition has shape {}, but must be one number; reduce it with max",
                       to_string(truth.shape())),
           truth->origin);
    }
    return reshape(cast(truth, DType::Bool), {});
  };
  ScanBuilder loop(max_steps, false);
  const Tensors carries = loop.carries(initial);
  const Tensors next = body(carries);
  loop.set_next(carries, next);
  const Tensor steps = loop.carry(zeros({}, DType::Int64));
  loop.set_next(steps, steps + 1);
  const Tensor running = loop.carry(holds(initial));
  loop.set_next(running, holds(next));
  loop.set_condition(running);
  const Tensors last = loop.finish({}).carry;
  return {{last.begin(), last.end() - 2}, last[initial.size()], logical_not(last.back())};
}

Tensor scan_result(const Tensor& scan, int index) {
  const Body& body = scan->body();
  const Tensor& one = body.results[index % body.first_history()];
  Shape shape = one.shape();
  if (body.segments && index >= body.carries && index < body.first_history()) {
    shape.front() = body.segments->whole;
  } else if (index >= body.carries) {
    shape.insert(shape.begin(), body.steps);
  }
  const Attributed same(scan);
  return make_node(Op::Result, one.dtype(), shape, {scan}, {.axis = index});
}

Tensor with_body(const Tensor& scan, Body body, Tensors inputs) {
  const Attributed same(scan);
  return make_node(Op::Scan, scan.dtype(), {}, std::move(inputs),
                   {.body = std::make_shared<const Body>(std::move(body))});
}

bool is_history(const Tensor& x) {
  return x->op == Op::Result && x->axis() >= x->inputs[0]->body().first_history();
}

const char* reason_to_stack(const Tensor& result) {
  if (!is_history(result)) return "a scan returns it";
  return result->inputs[0]->body().segments ? "checkpoints, from which the backward pass restarts"
                                            : "the backward pass reads each step's carry";
}

}  // namespace ppl
