#include "spec/jobs/compile.hpp"

#include <algorithm>

#include "spec/jobs/outputs.hpp"
#include "spec/jobs/start_values.hpp"
#include "spec/translate.hpp"

namespace ppl::spec {

Guide guide_for(const FitSettings& settings) {
  if (settings.guide == "map") return MAP{};
  if (settings.guide == "low-rank") return LowRank{};
  if (settings.guide == "full-rank") return FullRank{};
  if (settings.guide == "laplace") return LaplaceApproximation{};
  return Blocks{settings.blocks};
}

FitOptions options_for(const FitSettings& settings) {
  return {.seed = settings.seed,
          .threads = settings.threads,
          .precision = settings.precision,
          .device = settings.device,
          .memory = settings.memory,
          .elbo = {.particles = settings.particles, .enumerate = true}};
}

SVI compile_fit(const Spec& spec, const Inputs& inputs, int attempt) {
  check_storable_names(spec, inputs);
  FitOptions options = options_for(spec.fit);
  options.seed += attempt;
  options.start.values = start_values(spec, inputs);
  SVI svi{translate(spec.statements, inputs), guide_for(spec.fit), Adam{}, options};
  const auto is_fitted = [](const SiteInfo& site) {
    return site.kind == Site::Kind::Latent || site.kind == Site::Kind::Param;
  };
  if (std::ranges::none_of(svi.sites(), is_fitted)) {
    throw Error(spec.source->name + ": the model has no latent or param, so nothing to fit");
  }
  return svi;
}

}  // namespace ppl::spec
