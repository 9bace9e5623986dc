#include "inference/newton/controls.hpp"

#include <algorithm>
#include <utility>

#include "inference/engine/engine.hpp"

namespace ppl::newton {
namespace {

void for_each_control(auto& inputs, auto& values, const auto& visit) {
  visit("rate", inputs.rate, values.rate);
  visit("radius", inputs.radius, values.radius);
  visit("ties", inputs.ties, values.ties);
  visit("decay", inputs.decay, values.decay);
  visit("row weight", inputs.row_weight, values.row_weight);
  visit("prior weight", inputs.prior_weight, values.prior_weight);
  visit("draw", inputs.draw, values.draw);
  visit("group spread", inputs.group_spread, values.group_spread);
  visit("border spread", inputs.border_spread, values.border_spread);
  visit("border step", inputs.border_step, values.border_step);
  visit("border precision", inputs.border_precision, values.border_precision);
}

}  // namespace

ControlPanel::ControlPanel(FitEngine& fit, std::int64_t border_width) : fit_(&fit) {
  controls.border_step = controls.border_precision = Vector::Zero(border_width);
  const Shape of_border{Axis(border_width)};
  for_each_control(inputs_, controls,
                   [&]<class Value>(const char* name, Tensor& input, const Value&) {
                     input = variable(std::string("the ") + name, Role::Minibatch,
                                      std::is_integral_v<Value> ? DType::Int64 : DType::Float64,
                                      std::is_arithmetic_v<Value> ? Shape() : of_border);
                   });
}

Tensor ControlPanel::keep(std::string name, DType dtype, Shape shape) {
  kept_.push_back(variable(std::move(name), Role::Optimizer, dtype, std::move(shape)));
  fit_->machine().keep(kept_.back());
  return kept_.back();
}

ControlPanel::~ControlPanel() { fit_->machine().release(kept_); }

JobHandle ControlPanel::add(const ProgramGraph& graph) const { return fit_->machine().add(graph); }

void ControlPanel::run(Job& job, std::size_t phases) const {
  const ProgramContext context = fit_->context();
  const auto feed = [&](const Inputs& inputs) {
    context.fill(job, inputs, fit_->steps());
    for_each_control(inputs_, controls,
                     [&]<class Value>(const char*, const Tensor& input, const Value& value) {
                       if constexpr (std::is_arithmetic_v<Value>) {
                         inputs.set(input, value);
                       } else {
                         const std::span<double> room = inputs.of<double>(input);
                         std::copy_n(value.data(), room.size(), room.begin());
                       }
                     });
  };
  context.machine.run(job, feed, phases);
}

Vector ControlPanel::result(const Job& job, std::size_t number) const {
  return vector_of(fit_->machine().read(job, job.graph.results[number]));
}

void ControlPanel::write(const Tensor& variable, const Matrix& values) const {
  std::vector<std::byte> bytes(bytes_of(variable));
  for (Index i = 0; i < values.size(); ++i)
    store_element(bytes.data(), variable.dtype(), i, values(i / values.cols(), i % values.cols()));
  fit_->started().write(variable, constant(variable.dtype(), variable.shape(), std::move(bytes)));
}

double ControlPanel::total(double own) const {
  return fit_->ranks() != nullptr ? ppl::total(*fit_->ranks(), own) : own;
}

double ControlPanel::ranks() const { return fit_->ranks() != nullptr ? fit_->ranks()->size() : 1; }

Vector vector_of(const Tensor& constant) {
  Vector values(constant.size());
  for (Index i = 0; i < values.size(); ++i) values[i] = constant_element(constant, i);
  return values;
}

}  // namespace ppl::newton
