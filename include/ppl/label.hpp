// Names the tensors that are made in a block, and their gradients, in memory reports.
//
//   Label label("encoder");
//   Tensor h = tanh(matmul(x, w));
#pragma once

#include <memory>
#include <source_location>
#include <string>
#include <string_view>

namespace ppl {

/// What the tensors that are made now are put down to.
struct Attribution {
  /// For those that the library makes on the user's behalf.
  std::source_location line{};
  std::shared_ptr<const std::string> label{};
  /// Whether they are part of a backward pass.
  bool backward = false;
};

/// Holds on this thread until the end of the enclosing block. Labels nest: "encoder/gru". Sites and
/// layers label what they make.
class Label {
 public:
  explicit Label(std::string_view name,
                 std::source_location line = std::source_location::current());
  explicit Label(Attribution attribution);
  Label(const Label&) = delete;
  Label& operator=(const Label&) = delete;
  ~Label();

 private:
  Attribution outer_;
};

}  // namespace ppl
