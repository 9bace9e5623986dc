// The gradient of a scan is a second scan in the other direction. It reads the forward carries,
// computes each step again from them, and carries the cotangents of the carries and the running
// totals of the captured values. Whether those carries are all kept is the planner's choice.
#include "graph/scan.hpp"
#include "graph/vjp.hpp"
#include "graph/walk.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

/// A total over more steps than this would drift in float32.
constexpr std::int64_t longest_in_float32 = 4096;

class BackwardScan {
 public:
  explicit BackwardScan(const Tensor& scan)
      : scan_(scan), body_(scan->body()), loop_(body_.steps, !body_.reverse) {
    for (int i = 0; i < std::ssize(scan->inputs); ++i) {
      const Tensor& input =
          i < body_.carries ? scan_result(scan, body_.first_history() + i) : scan->inputs[i];
      const Tensor actual = i < body_.first_captured() ? loop_.slice_of(input) : input;
      actual_[id(body_.arguments[i])] = actual;
      if (i == body_.condition) loop_.set_condition(actual);
    }
  }

  Tensors run(const Tensors& cotangents, const std::vector<bool>& wanted) {
    std::vector<int> numbers;
    Tensors arguments;
    Tensors carried;
    for (int i = 0; i < std::ssize(scan_->inputs); ++i) {
      if (!is_real(scan_->inputs[i].dtype()) || !(i < body_.carries || wanted[i])) continue;
      numbers.push_back(i);
      arguments.push_back(body_.arguments[i]);
      carried.push_back(carry_for(i, cotangents));
    }
    for (int i = body_.carries; i < std::ssize(cotangents); ++i) {
      if (!cotangents[i].defined()) continue;
      const int carry = i - body_.first_history();
      seed(carry < 0 ? body_.results[i] : body_.arguments[carry], loop_.slice_of(cotangents[i]));
    }

    const Tensors gradients = substitute(vjp(outputs_, seeds_, arguments), actual_);
    Tensors emitted;
    for (std::size_t k = 0; k < numbers.size(); ++k) {
      if (!carried[k].defined()) {
        emitted.push_back(gradients[k]);
      } else {
        loop_.set_next(carried[k],
                       numbers[k] < body_.carries ? gradients[k] : carried[k] + gradients[k]);
      }
    }

    const ScanResult result = loop_.finish(emitted);
    auto carry = result.carry.begin();
    auto output = result.outputs.begin();
    Tensors totals(scan_->inputs.size());
    for (std::size_t k = 0; k < numbers.size(); ++k) {
      totals[numbers[k]] = cast(carried[k].defined() ? *carry++ : *output++, arguments[k].dtype());
    }
    return totals;
  }

 private:
  /// Undefined for a sequence, whose cotangent is an output.
  Tensor carry_for(int number, const Tensors& cotangents) {
    const Tensor& input = scan_->inputs[number];
    if (number >= body_.first_captured()) {
      const bool is_long = body_.steps.size > longest_in_float32;
      return loop_.carry(zeros(input.shape(), is_long ? DType::Float64 : input.dtype()));
    }
    if (number >= body_.carries) return {};
    const Tensor& last = cotangents[number];
    seed(body_.results[number],
         loop_.carry(last.defined() ? last : zeros(input.shape(), input.dtype())));
    return seeds_.back();
  }

  void seed(const Tensor& output, const Tensor& cotangent) {
    outputs_.push_back(output);
    seeds_.push_back(cotangent);
  }

  Tensor scan_;
  const Body& body_;
  ScanBuilder loop_;
  /// What each of the forward body's arguments is here.
  NodeMap<Tensor> actual_;
  Tensors outputs_;
  Tensors seeds_;
};

}  // namespace

Tensors scan_vjp(const Tensor& scan, const Tensors& cotangents, const std::vector<bool>& wanted) {
  return BackwardScan(scan).run(cotangents, wanted);
}

}  // namespace ppl
