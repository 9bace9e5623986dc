#include "inference/elbo.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "effects/site.hpp"
#include "ppl/error.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

bool is_latent(const Site* site) { return site != nullptr && site->kind == Site::Kind::Latent; }

/// Stands outside the model's own handlers, where a latent that still lacks a value would be drawn
/// from its prior without a word.
class RequireGuide : public Handler {
 public:
  explicit RequireGuide(const Trace& guide) : guide_(guide) {}

  void postprocess(Site& site) override {
    if (site.kind != Site::Kind::Latent) return;
    const Site* counterpart = guide_.find(site.name);
    if (!is_latent(counterpart))
      fail(site, "the guide does not sample it; add it there, or observe it");
    if (!std::ranges::equal(site.plates, counterpart->plates, {}, &Plate::name, &Plate::name)) {
      fail(site, "the guide lists other plates for it than the model does");
    }
  }

 private:
  const Trace& guide_;
};

void check_guide_site(const Site& site, const Trace& model) {
  const Site* counterpart = model.find(site.name);
  if (counterpart == nullptr || counterpart->kind != site.kind) {
    fail(site, site.kind == Site::Kind::Latent
                   ? "it is in the guide, but is not a latent of the model"
                   : "a guide cannot observe; move it to the model");
  }
  if (site.kind != Site::Kind::Latent) return;
  if (!site.distribution.reparameterized()) {
    fail(site, fmt::format("gradients cannot pass through a draw from {}; give it a continuous "
                           "distribution in the guide, or sum it out of the model",
                           site.distribution.name()));
  }
  if (!site.distribution.support().same_kind(counterpart->distribution.support())) {
    fail(site, fmt::format("the guide's {} gives values that the model's {} cannot",
                           site.distribution.name(), counterpart->distribution.name()));
  }
}

}  // namespace

Elbo trace_elbo(const Model& model, const Guide& guide, const Trace& prior) {
  Elbo elbo{.guide = trace([&] { guide(prior); })};
  elbo.model = trace(handle(handle(model, Replay(elbo.guide)), RequireGuide(elbo.guide)));
  elbo.estimate = elbo.model.log_density();
  for (const Site& site : elbo.guide.sites()) {
    if (site.is_scored()) check_guide_site(site, elbo.model);
    if (site.kind == Site::Kind::Latent) elbo.estimate = elbo.estimate - site.log_density();
  }
  return elbo;
}

}  // namespace ppl
