#include "distributions/markov_chain.hpp"

#include <memory>
#include <utility>

#include "graph/shapes.hpp"
#include "ppl/ops.hpp"
#include "ppl/scan.hpp"

namespace ppl {
namespace {

/// Takes the chain's standardised innovations to its values.
class FromInnovations : public Transform::Bijection {
 public:
  explicit FromInnovations(LinearChain chain) : chain_(std::move(chain)) {}

  std::string name() const override { return "FromInnovations"; }
  Support image(const Support& domain) const override { return domain; }

  Tensor forward(const Tensor& x) const override {
    const auto& [slope, intercept, scale, axis] = chain_;
    const Tensor inflow = move_axis(intercept + scale * x, axis, 0);
    const auto step = [](const Tensors& last, const Tensors& now) {
      const Tensor value = now[0] * last[0] + now[1];
      return ScanResult{.carry = {value}, .outputs = {value}};
    };
    const Tensor none = zeros(without_axis(inflow.shape(), 0), inflow.dtype());
    return move_axis(scan(step, {none}, {move_axis(slope, axis, 0), inflow}).outputs[0], 0, axis);
  }
  Tensor inverse(const Tensor& y) const override {
    const auto& [slope, intercept, scale, axis] = chain_;
    const Tensor earlier = slice(pad(y, axis, 1, 0), axis, 0, y.size(axis));
    return (y - slope * earlier - intercept) / scale;
  }
  Tensor log_jacobian(const Tensor& /*x*/) const override { return log(chain_.scale); }

 private:
  LinearChain chain_;
};

}  // namespace

// The product is a linear chain too. The filter finds what the messages from each step on say of
// that step, as a precision and a pull, which is the precision times the mean.
Transform onto_product(const LinearChain& chain, const GaussianMessage& message) {
  const auto& [slope, intercept, scale, axis] = chain;
  const Tensor variance = square(scale);
  Tensors steps{slope, intercept, variance, message.precision, message.precision * message.mean};
  for (Tensor& each : steps) each = move_axis(each, axis, 0);
  const auto filter = [](const Tensors& later, const Tensors& now) {
    const Tensor precision = now[3] + later[0];
    const Tensor pull = now[4] + later[1];
    const Tensor passed_on = now[0] / (1 + now[2] * precision);
    return ScanResult{
        .carry = {passed_on * now[0] * precision, passed_on * (pull - precision * now[1])},
        .outputs = {precision, pull}};
  };
  const Tensor none = zeros(without_axis(steps[0].shape(), 0), steps[3].dtype());
  const Tensors said = scan(filter, {none, none}, steps, {.reverse = true}).outputs;

  const Tensor shrinkage = 1 / (1 + variance * move_axis(said[0], 0, axis));
  const Tensor pulled = intercept + variance * move_axis(said[1], 0, axis);
  return Transform(std::make_shared<FromInnovations>(
      LinearChain{shrinkage * slope, shrinkage * pulled, sqrt(shrinkage) * scale, axis}));
}

}  // namespace ppl
