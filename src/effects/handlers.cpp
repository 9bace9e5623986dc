#include "ppl/handlers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "effects/particle.hpp"
#include "effects/site.hpp"
#include "effects/stack.hpp"
#include "graph/node.hpp"
#include "graph/shapes.hpp"
#include "ppl/error.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

void give(Site& site, const Tensor& value) {
  site.value = given_value(site, value);
  site.transform.reset();
}

}  // namespace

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

Trace Trace::only(const std::function<bool(const Site&)>& test) const {
  Trace part;
  std::ranges::copy_if(sites_, std::back_inserter(part.sites_), test);
  return part;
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
  if (site.kind != Site::Kind::Latent || site.value.defined()) return;
  if (earlier == nullptr || earlier->kind == Site::Kind::Param) return;
  site.value = earlier->value;
  // The support is the model's own, here and now, so it may depend on the latents before it.
  if (earlier->space == Site::Space::Unconstrained &&
      !site.distribution.support().is_unconstrained()) {
    site.transform = site.distribution.support().transform();
  }
}

void Condition::process(Site& site) {
  const auto given = values_.find(site.name);
  if (given == values_.end() || site.kind == Site::Kind::Noise) return;
  if (!site.distribution.defined()) {
    fail(site,
         "it has no distribution here, so it cannot be conditioned on; condition a latent before "
         "it is non-centred, and set other sites with Substitute or Intervene");
  }
  site.kind = Site::Kind::Observed;
  give(site, given->second);
}

void Substitute::process(Site& site) {
  const auto given = values_.find(site.name);
  if (given == values_.end() || (site.kind != Site::Kind::Latent && !site.initial.defined()))
    return;
  give(site, given->second);
  site.update = {};
}

void Intervene::process(Site& site) {
  const auto given = values_.find(site.name);
  if (given == values_.end() ||
      !(site.distribution.defined() || site.kind == Site::Kind::Deterministic))
    return;
  site.kind = Site::Kind::Deterministic;
  site.distribution = {};
  give(site, given->second);
}

SiteTest named(std::vector<std::string> names) {
  return [names = std::move(names)](const Site& site) {
    return std::ranges::count(names, site.name) > 0;
  };
}

// A hidden site still needs the plates that are in scope, and noise. That is asked for by a site of
// its own, which any scans and prefixes further out do see, or their draws would repeat.
void Block::process(Site& site) {
  if (site.kind == Site::Kind::Noise || !hidden_(site)) return;
  const Handlers outside = handlers_outside(*this);
  Handlers plates = outside;
  std::erase_if(plates, [](Handler* outer) { return dynamic_cast<Plate*>(outer) == nullptr; });
  offer(site, plates);
  if (site.distribution.defined() && !site.value.defined() && !site.noise) {
    site.noise =
        send({.kind = Site::Kind::Noise, .name = site.name, .plates = site.plates}, outside).noise;
  }
  site.stop = true;
}

void Mask::process(Site& site) {
  if (!site.is_scored()) return;
  const Tensor keep = cast(own_rows(site, keep_), DType::Bool);
  site.mask = site.mask.defined() ? logical_and(site.mask, keep) : keep;
}

void Reparam::process(Site& site) {
  if (site.kind != Site::Kind::Latent || site.value.defined() || !chosen_(site)) return;
  const std::optional<Standardized> form = site.distribution.density().standardized();
  if (!form) {
    fail(site, fmt::format("{} has no location and scale to take out, so it cannot be non-centred",
                           site.distribution.name()));
  }
  Site standard = site;
  standard.name += ".standard";
  standard.distribution = form->base;
  site.value = send(std::move(standard), handlers_outside(*this)).value;
  site.kind = Site::Kind::Deterministic;
  site.distribution = {};
  site.transform = form->transform;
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
  if (const auto* particle = innermost_handler<Particle>()) noise.places = particle->number();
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

Model substitute(Model model, NamedTensors values) {
  return handle(std::move(model), Substitute(std::move(values)));
}

Model intervene(Model model, NamedTensors values) {
  return handle(std::move(model), Intervene(std::move(values)));
}

Model block(Model model, std::vector<std::string> names) {
  return handle(std::move(model), Block(named(std::move(names))));
}

Model mask(Model model, Tensor keep) { return handle(std::move(model), Mask(std::move(keep))); }

Model prefix(Model model, std::string text) {
  return handle(std::move(model), Prefix(std::move(text)));
}

Model reparam(Model model, std::vector<std::string> names) {
  return handle(std::move(model), Reparam(named(std::move(names))));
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
