#include "ppl/handlers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "effects/site.hpp"
#include "effects/stack.hpp"
#include "graph/node.hpp"
#include "graph/shapes.hpp"
#include "ppl/error.hpp"
#include "ppl/ops.hpp"

namespace ppl {

const Site* Trace::find(std::string_view name) const {
  const auto found = std::ranges::find(sites_, name, &Site::name);
  return found == sites_.end() ? nullptr : &*found;
}

const Site& Trace::at(std::string_view name) const {
  if (const Site* site = find(name)) return *site;
  std::string names;
  for (const Site& site : sites_) names += fmt::format(" \"{}\"", site.name);
  throw Error(fmt::format("there is no site \"{}\"; the sites are:{}", name, names));
}

Tensor Trace::log_density() const {
  Tensor total = zeros({}, DType::Float64);
  for (const Site& site : sites_) {
    if (site.is_scored()) total = total + site.log_density();
  }
  return total;
}

void Trace::postprocess(Site& site) {
  if (site.kind == Site::Kind::State || site.kind == Site::Kind::Noise) return;
  const Site* earlier = find(site.name);
  if (earlier == nullptr) {
    sites_.push_back(site);
  } else if (earlier->kind != Site::Kind::Param || site.kind != Site::Kind::Param) {
    fail(site, "an earlier site has this name; give each its own, or use a plate for repeats");
  }
}

void Replay::process(Site& site) {
  const Site* earlier = trace_->find(site.name);
  if (site.kind == Site::Kind::Latent && earlier != nullptr && earlier->kind != Site::Kind::Param) {
    site.value = earlier->value;
  }
}

void Condition::process(Site& site) {
  const auto given = values_.find(site.name);
  if (given == values_.end() || !site.distribution.defined()) return;
  site.kind = Site::Kind::Observed;
  site.value = given_value(site, given->second);
}

Scale::Scale(double factor) : factor_(factor) {
  if (!std::isfinite(factor) || factor <= 0) {
    throw Error(fmt::format("Scale: the factor must be positive and finite, but is {}", factor));
  }
}

void Scale::process(Site& site) { site.scale = site.scale * setting(0); }

// A place counts rows of the whole plates, so a row's draw is the same in any minibatch.
void Seed::process(Site& site) {
  const bool is_fresh = site.kind == Site::Kind::Noise;
  if (site.noise || !(is_fresh || site.distribution.defined())) return;
  Noise noise = Noise::over({}, seed_, dtype_).fork(site.name);
  if (is_fresh) noise = noise.fork(std::to_string(calls_[site.name]++));
  noise.stream = stream_;
  const int rank = static_cast<int>(site.plates.size());
  for (int axis = 0; axis < rank; ++axis) {
    const Plate& plate = site.plates[axis];
    noise.places = noise.places * plate.size() + along_axis(plate.rows(), axis, rank);
  }
  site.noise = std::move(noise);
}

bool Evaluation::is_active() { return innermost_handler<Evaluation>() != nullptr; }

Model condition(Model model, NamedTensors values) {
  return handle(std::move(model), Condition(std::move(values)));
}

Model scale(Model model, double factor) { return handle(std::move(model), Scale(factor)); }

Model seed(Model model, std::uint64_t seed) { return handle(std::move(model), Seed(seed)); }

Trace trace(const Model& model) {
  Trace sites;
  const Scope scope(sites);
  model();
  return sites;
}

}  // namespace ppl
