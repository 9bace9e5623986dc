// Computing tensors: once with `eval`, or many times with `compile`.
//
//   Function f = compile([](const Tensors& x) { return Tensors{sum(exp(x[0]))}; }, {zeros({3})});
//   double total = item(f({tensor({1, 2, 3})})[0]);
#pragma once

#include <functional>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "ppl/devices.hpp"
#include "ppl/memory.hpp"
#include "ppl/tensor.hpp"

namespace ppl {

/// Computes tensors and returns them as constants. A value that is only being traced, such as a
/// latent inside a fit, has nothing to read yet: that is an error.
Tensors eval(const Tensors& tensors, const DeviceOptions& options = {});
Tensor eval(const Tensor& x);

/// The elements in row-major order.
std::vector<double> to_vector(const Tensor& x);
/// The value of a tensor with one element.
double item(const Tensor& x);
std::ostream& operator<<(std::ostream& out, const Tensor& x);

/// A function of tensors, compiled over an arena of its own.
class Function {
 public:
  using Body = std::function<Tensors(const Tensors&)>;

  Function(const Body& body, const Tensors& like, const DeviceOptions& options);
  Function(Function&&) noexcept;
  Function& operator=(Function&&) noexcept;
  ~Function();

  Tensors operator()(const Tensors& arguments);
  MemoryReport memory() const;
  /// The loop nests, as text.
  std::string listing() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// Traces `body` on arguments with the shapes and types of `like`. For arguments whose size
/// changes from call to call, build those shapes with `up_to`.
Function compile(const Function::Body& body, const Tensors& like,
                 const DeviceOptions& options = {});

}  // namespace ppl
