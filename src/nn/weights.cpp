#include "nn/weights.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "effects/stack.hpp"
#include "graph/shapes.hpp"
#include "ppl/handlers.hpp"
#include "ppl/nn.hpp"
#include "ppl/ops.hpp"

namespace ppl::nn {

Noise starting_noise(const std::string& name, const Shape& shape) {
  const Seed* seed = innermost_handler<Seed>();
  return Noise::over(shape, seed != nullptr ? seed->seed() : 0).fork("weights").fork(name);
}

Tensor uniform_weight(const std::string& name, const Shape& shape, std::int64_t fan_in) {
  const Tensor centred = 2 * random_uniform(starting_noise(name, shape)) - 1;
  return param(name, centred / std::sqrt(static_cast<double>(fan_in)));
}

Tensor normal_weight(const std::string& name, const Shape& shape) {
  return param(name, random_normal(starting_noise(name, shape)));
}

void Layer::fail(const std::string& message) const {
  ppl::fail(fmt::format("{} \"{}\"", kind, name), message, {});
}

void Layer::check_sizes(std::initializer_list<std::int64_t> sizes) const {
  if (std::min(sizes) < 1) fail(fmt::format("it has a size of {}, below 1", std::min(sizes)));
}

void Layer::check_input(const Tensor& x, std::int64_t channels, int rank) const {
  check_sizes({channels});
  if (x.rank() >= rank && x.shape().back() == Axis(channels)) return;
  fail(fmt::format("it takes at least {} {}, the last of size {}, but is given shape {}", rank,
                   rank == 1 ? "axis" : "axes", channels, to_string(x.shape())));
}

Prior::Prior(Choice choice) : choice_(std::move(choice)) {}

Prior::Prior(const Distribution& for_all)
    : Prior([for_all](const std::string&, const Shape&) { return for_all; }) {}

// A layer may be called many times, but its latent is sampled once: for all the steps of any loop,
// and for all the rows of any plate that is in scope.
void Prior::process(Site& site) {
  if (site.kind != Site::Kind::Param || site.value.defined()) return;
  Site latent{.name = site.name, .plates = site.plates, .line = site.line};
  latent.distribution = choice_(site.name, site.shape());
  if (!latent.distribution.defined()) return;
  for (int axis = 0; site.plates.empty() && axis < site.initial.rank(); ++axis) {
    latent.plates.emplace_back(fmt::format("{}.{}", site.name, axis), site.initial.size(axis));
  }
  Handlers outer = handlers_outside(*this);
  std::erase_if(outer, [](Handler* handler) {
    return dynamic_cast<Plate*>(handler) != nullptr || dynamic_cast<LoopBody*>(handler) != nullptr;
  });
  if (!drawn_.contains(site.name)) drawn_[site.name] = send(std::move(latent), outer).value;
  site.value = drawn_.at(site.name);
  site.stop = true;
}

}  // namespace ppl::nn
