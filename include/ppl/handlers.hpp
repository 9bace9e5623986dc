// Handlers change what a model means. They hold for a scope, or wrap a model.
//
//   Trace sites = trace(seed(condition(model, {{"mu", 0.5}}), 1));
//   { Scope scope{Scale(0.1)}; svi.step(); }
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ppl/model.hpp"

namespace ppl {

using NamedTensors = std::map<std::string, Tensor, std::less<>>;

/// Records sites in the order that they ran.
class Trace : public Handler {
 public:
  const std::vector<Site>& sites() const { return sites_; }
  /// Null if there is none.
  const Site* find(std::string_view name) const;
  const Site& at(std::string_view name) const;
  /// The sum over its latents, observations and factors.
  Tensor log_density() const;

  /// Those of its sites that pass a test.
  Trace only(const std::function<bool(const Site&)>& test) const;

  void postprocess(Site& site) override;

 private:
  std::vector<Site> sites_;
};

/// Gives latents that have none the values that they had in another trace, which must outlive it.
class Replay : public Handler {
 public:
  explicit Replay(const Trace& trace) : trace_(&trace) {}

  void process(Site& site) override;

 private:
  const Trace* trace_;
};

/// Turns latents into observations. A value spans its plates whole, or is one number for them all.
class Condition : public Handler {
 public:
  explicit Condition(NamedTensors values) : values_(std::move(values)) {}

  void process(Site& site) override;

 private:
  NamedTensors values_;
};

/// Gives latents, params and states values, as `Condition` does, and leaves them what they are.
class Substitute : public Handler {
 public:
  explicit Substitute(NamedTensors values) : values_(std::move(values)) {}

  void process(Site& site) override;

 private:
  NamedTensors values_;
};

/// Pearl's do-operator: the sites take these values, and add nothing to the log density.
class Intervene : public Handler {
 public:
  explicit Intervene(NamedTensors values) : values_(std::move(values)) {}

  void process(Site& site) override;

 private:
  NamedTensors values_;
};

using SiteTest = std::function<bool(const Site&)>;
/// True for the sites with one of these names.
SiteTest named(std::vector<std::string> names);

/// Hides sites from the handlers further out: a latent is drawn from its prior and not scored, and
/// a param keeps its starting value.
class Block : public Handler {
 public:
  explicit Block(SiteTest hidden = [](const Site&) { return true; }) : hidden_(std::move(hidden)) {}

  void process(Site& site) override;

 private:
  SiteTest hidden_;
};

/// Leaves out of the log density the elements where `keep` is false. They may be NaN, and so may
/// their covariates. `keep` broadcasts to each site's shape, or to its whole plates.
class Mask : public Handler {
 public:
  explicit Mask(Tensor keep) : keep_(std::move(keep)) {}

  void process(Site& site) override;

 private:
  Tensor keep_;
};

/// Puts "PREFIX/" before the sites' names, so that one function can serve twice in a model.
class Prefix : public Handler {
 public:
  explicit Prefix(std::string prefix) : prefix_(std::move(prefix)) {}

  void process(Site& site) override { site.name = prefix_ + "/" + site.name; }

 private:
  std::string prefix_;
};

/// Non-centres latents with a location and a scale: each becomes a deterministic function of a new
/// latent, "NAME.standard". That straightens the funnel of a hierarchical model.
class Reparam : public Handler {
 public:
  explicit Reparam(SiteTest chosen) : chosen_(std::move(chosen)) {}

  void process(Site& site) override;

 private:
  SiteTest chosen_;
};

/// Multiplies log densities by a positive factor.
class Scale : public Handler {
 public:
  explicit Scale(double factor);

  void process(Site& site) override;
  std::optional<std::uint64_t> fingerprint() const override { return 0; }
  std::span<const double> settings() const override { return {&factor_, 1}; }

 private:
  double factor_;
};

/// Gives each site its noise, from the seed, the site's name and the rows of its plates.
class Seed : public Handler {
 public:
  explicit Seed(std::uint64_t seed, Tensor stream = 0, DType dtype = DType::Float32)
      : seed_(seed), stream_(std::move(stream)), dtype_(dtype) {}

  std::uint64_t seed() const { return seed_; }
  void process(Site& site) override;

 private:
  std::uint64_t seed_;
  Tensor stream_;
  DType dtype_;
  /// How often each name has asked for fresh noise.
  std::map<std::string, int> calls_;
};

/// Puts layers in evaluation mode: dropout does nothing, and batch norm uses its running
/// statistics.
class Evaluation : public Handler {
 public:
  /// Whether one is active on this thread.
  static bool is_active();

  std::optional<std::uint64_t> fingerprint() const override { return 0; }
};

/// `model`, run inside its own copy of `handler`.
template <std::derived_from<Handler> Kind>
Model handle(Model model, Kind handler) {
  return [model = std::move(model), handler = std::move(handler)] {
    const Scope scope{Kind(handler)};
    model();
  };
}

Model condition(Model model, NamedTensors values);
Model substitute(Model model, NamedTensors values);
Model intervene(Model model, NamedTensors values);
Model block(Model model, std::vector<std::string> names);
Model mask(Model model, Tensor keep);
Model prefix(Model model, std::string text);
Model reparam(Model model, std::vector<std::string> names);
Model scale(Model model, double factor);
Model seed(Model model, std::uint64_t seed);
/// Runs the model once.
Trace trace(const Model& model);

}  // namespace ppl
