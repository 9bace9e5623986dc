// The inside of `scan`, for handlers, gradients and passes.
#pragma once

#include "graph/node.hpp"
#include "ppl/scan.hpp"

namespace ppl {

/// A scan whose body is being traced. It can gain carries and sequences at any time.
class ScanBuilder {
 public:
  ScanBuilder(const Axis& steps, bool reverse);
  ScanBuilder(const Segments& segments, bool reverse);

  const Axis& steps() const { return body_.steps; }

  /// Each returns what the body sees. A carry stays as it is unless it is given a next value.
  Tensor carry(const Tensor& initial);
  Tensor slice_of(const Tensor& sequence);
  Tensors carries(const Tensors& initial);
  Tensors slices_of(const Tensors& sequences);

  void set_next(const Tensor& carry, const Tensor& value);
  void set_next(const Tensors& carries, const Tensors& values);
  /// Skips the steps in which this carry or slice is false.
  void set_condition(const Tensor& argument) { condition_ = argument; }
  /// Its place among the carries that `finish` returns.
  int number_of(const Tensor& carry) const;
  /// Whether `x` has a value inside the body alone.
  bool varies(const Tensor& x) const;

  /// A Scan node that stacks these. The builder can go on.
  Tensor node(const Tensors& outputs) const;
  ScanResult finish(const Tensors& outputs) const;

 private:
  /// Its arguments are the carries alone, and its results their next values.
  Body body_;
  Tensors initial_;
  Tensors sequences_;
  Tensors slices_;
  Tensor condition_;
};

/// `scan` without handlers, along an axis that may vary in length.
ScanResult scan_along(const Axis& steps, bool reverse, const ScanBody& body, const Tensors& initial,
                      const Tensors& sequences);
/// `while_loop` without handlers.
WhileResult repeat_while(const std::function<Tensor(const Tensors&)>& condition,
                         const std::function<Tensors(const Tensors&)>& body, const Tensors& initial,
                         std::int64_t max_steps);

/// Closes a body: all that it uses and that does not depend on its arguments gets an argument, and
/// is added to `inputs`. That also moves a loop's invariant work out of it.
void capture(Body& body, Tensors& inputs);

/// Result number `index` of a Scan node; see `Body`.
Tensor scan_result(const Tensor& scan, int index);
/// The same scan with another body and inputs.
Tensor with_body(const Tensor& scan, Body body, Tensors inputs);
/// Whether `x` is the carry of a scan before each of its steps.
bool is_history(const Tensor& x);
/// For reports: why a result of a scan takes memory.
const char* reason_to_stack(const Tensor& result);

/// The cotangents of a Scan node's inputs from those of its results, with undefined tensors for
/// zero. Only the `wanted` sequences and captured values get one.
Tensors scan_vjp(const Tensor& scan, const Tensors& cotangents, const std::vector<bool>& wanted);

}  // namespace ppl
