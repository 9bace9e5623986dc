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
  /// Finds the arguments that these use as indices, so that `set` can check them.
  void note_lookups(const Tensors& roots);
  /// Those left out keep their values. If any is wrong, none changes.
  void set(const Values& values);

  void fill(const Job& job, const Inputs& inputs) const;
  /// A result that was read at its capacity, cut to the lengths that `shape` has now.
  Tensor trimmed(Tensor padded, const Shape& shape) const;
  /// Refuses values that depend on other variables, which have nothing to read yet.
  void refuse_traced(const Tensors& values, bool has_parameters = false) const;

 private:
  struct Argument {
    Tensor variable;
    Tensor value{};
    /// The axes that it indexes.
    std::vector<Axis> indexed{};
  };
  using Lengths = NodeMap<std::int64_t>;

  static void check_indices(const Argument& argument, const Lengths& lengths);

  std::map<std::string, Argument, std::less<>> arguments_;
  Lengths lengths_;
};

/// The first `length` elements along an axis of a constant.
Tensor shortened(const Tensor& x, int axis, std::int64_t length);

}  // namespace ppl
