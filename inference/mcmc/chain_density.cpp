#include "inference/mcmc/chain_density.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/engine/controller.hpp"
#include "ppl/eval.hpp"

namespace ppl::mcmc {

ChainDensity::ChainDensity(const SampledModel& model, const DeviceOptions& device,
                           const std::atomic<bool>& pause, const ChainDensity* compiled)
    : model_(&model), pause_(&pause), machine_(std::make_unique<Machine>(device)) {
  const auto add = [&](JobHandle ChainDensity::* job, const ProgramGraph& graph) {
    this->*job = compiled != nullptr ? machine_->add_copy(*(compiled->*job)) : machine_->add(graph);
  };
  for (const auto& [name, held] : model.held) machine_->keep(held);
  add(&ChainDensity::gradient_, model.gradient);
  if (model.noncentred.empty()) return;
  machine_->keep(model.message.mean);
  machine_->keep(model.message.precision);
  if (!model.joint.empty()) {
    machine_->keep(model.message.joint_mean);
    machine_->keep(model.message.joint_precision);
  }
  add(&ChainDensity::to_model_, model.to_model);
  add(&ChainDensity::to_sampler_, model.to_sampler);
  add(&ChainDensity::likelihood_gradient_, model.likelihood_gradient);
}

void ChainDensity::load() {
  for (const JobHandle& job : {gradient_, to_model_, to_sampler_}) {
    if (job) machine_->load(*job);
  }
}

void ChainDensity::hold(const NamedTensors& values) {
  for (const auto& [name, held] : model_->held)
    machine_->write(held, tensor(to_vector(values.at(name)), held.shape()));
}

void ChainDensity::set(const Messages& messages) {
  if (model_->noncentred.empty()) return;
  machine_->write(model_->message.mean, tensor(span_of(messages.mean), {size()}));
  machine_->write(model_->message.precision, tensor(span_of(messages.precision), {size()}));
  if (model_->joint.empty()) return;
  const std::span rows(messages.joint_precision.data(), size() * most_joint);
  machine_->write(model_->message.joint_mean, tensor(span_of(messages.joint_mean), {size()}));
  machine_->write(model_->message.joint_precision, tensor(rows, {size(), most_joint}));
}

void ChainDensity::run(Job& job, const Vector& point, const Vector& nudge) {
  machine_->run(job, [&](const Inputs& inputs) {
    const std::span<double> room = inputs.of<double>(model_->point);
    std::copy_n(point.data(), room.size(), room.begin());
    if (nudge.size() == 0) return;
    const std::span<double> moves = inputs.of<double>(model_->nudge);
    std::copy_n(nudge.data(), moves.size(), moves.begin());
  });
}

void ChainDensity::read(const Job& job, std::size_t result, std::span<double> into) {
  machine_->read(job, job.graph.results[result], 0, std::as_writable_bytes(into));
}

double ChainDensity::operator()(const Vector& position, Vector& gradient) {
  if (pause_->load(std::memory_order_relaxed)) throw Paused();
  ++evaluations_;
  run(*gradient_, position);
  if (offsets_.empty()) {
    for (const Tensor& result : gradient_->graph.results)
      offsets_.push_back(gradient_->placement.offsets[gradient_->compiled.main.find(result)]);
  }
  double value = 0;
  Arena& arena = machine_->arena();
  arena.read(offsets_[0], std::as_writable_bytes(std::span(&value, 1)));
  arena.read(offsets_[1], std::as_writable_bytes(span_of(gradient)));
  return value;
}

Point ChainDensity::at(Vector position) {
  Point point{std::move(position), Vector(size())};
  point.log_density = (*this)(point.position, point.gradient);
  if (!std::isfinite(point.log_density) || !point.gradient.allFinite())
    point.log_density = -HUGE_VAL;
  return point;
}

void ChainDensity::to_model(const Vector& position, std::span<double> draw) {
  if (!to_model_) {
    std::ranges::copy(position, draw.begin());
    return;
  }
  run(*to_model_, position);
  read(*to_model_, 0, draw);
}

Vector ChainDensity::to_model(const Vector& position) {
  Vector draw(size());
  to_model(position, span_of(draw));
  return draw;
}

Vector ChainDensity::to_sampler(const Vector& draw) {
  Vector position = draw;
  if (!to_sampler_) return position;
  run(*to_sampler_, draw);
  read(*to_sampler_, 0, span_of(position));
  return position;
}

Vector ChainDensity::likelihood_gradient(const Vector& position, const Vector& nudge) {
  if (pause_->load(std::memory_order_relaxed)) throw Paused();
  ++evaluations_;
  Vector gradient(size());
  run(*likelihood_gradient_, position, nudge);
  read(*likelihood_gradient_, 0, span_of(gradient));
  return gradient;
}

Spread::Spread(ChainDensity& density, Matrix draws) {
  for (auto draw : draws.colwise()) draw = density.to_sampler(draw);
  centre = draws.rowwise().mean();
  scales = standard_deviations(draws);
}

}  // namespace ppl::mcmc
