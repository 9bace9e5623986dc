// Values that the caller gives a program anew for each run. Their axes may vary in length.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "runtime/machine.hpp"

namespace ppl {

class Arguments {
 public:
  using Values = std::map<std::string, Tensor, std::less<>>;

  /// The same variable whenever a name is declared again. Messages call it `name` as it stands.
  Tensor declare(const std::string& name, DType dtype, const Shape& shape);
  /// Whether it is one of the variables declared here.
  bool has(const Tensor& variable) const;
  /// Finds the arguments that these use as indices, and checks them, now and in `set`. An axis from
  /// `up_to` that no argument has is an error.
  void note_lookups(const Tensors& roots);
  /// Those left out keep their values. If any is wrong, none changes.
  void set(const Values& values);

  bool are_all_set() const;
  void fill(const Job& job, const Inputs& inputs) const;
  /// A result that was read at its capacity, cut to the lengths that `shape` has now.
  Tensor trimmed(Tensor padded, const Shape& shape) const;
  /// Refuses values that depend on other variables, which have nothing to read yet.
  void refuse_traced(const Tensors& values, bool has_parameters = false) const;

 private:
  struct Use {
    /// What is looked up, and the slices that cut the argument down to the indices, outermost last.
    Axis axis;
    Tensors slices{};
  };

  struct Argument {
    Tensor variable;
    Tensor value{};
    std::vector<Use> lookups{};
  };
  using Lengths = NodeMap<std::int64_t>;

  /// `outside` has what the arguments of the scans around `roots` stand for.
  void note_lookups(const Tensors& roots, const NodeMap<Tensor>& outside);
  void note_lookup(Tensor index, const Axis& axis, const NodeMap<Tensor>& outside);
  static void check_indices(const Argument& argument, const Lengths& lengths);

  std::map<std::string, Argument, std::less<>> arguments_;
  Lengths lengths_;
};

/// The first `length` elements along an axis of a constant.
Tensor shortened(const Tensor& x, int axis, std::int64_t length);

}  // namespace ppl
