#include "workflow/method.hpp"

#include <fmt/core.h>

#include <cmath>

#include "inference/sampled_fit.hpp"
#include "runtime/collectives.hpp"
#include "workflow/settings.hpp"

namespace ppl {
namespace {

mcmc::SamplingCost least_cost_of(const std::vector<SiteInfo>& sites) {
  std::int64_t unknowns = 0;
  double elements = 0;
  for (const SiteInfo& site : sites) {
    const std::int64_t size = element_count(site.shape);
    if (site.kind == Site::Kind::Latent && site.classes == 0) unknowns += size;
    if (site.kind == Site::Kind::Latent || site.kind == Site::Kind::Observed)
      elements += static_cast<double>(size);
  }
  return mcmc::least_cost(unknowns, elements);
}

MethodChoice too_costly(const mcmc::SamplingCost& cost) {
  const bool is_within_reach = cost.least_run() < 20 * mcmc::most_work;
  return {.why_not_sampled = fmt::format(
              "The model is too large to be sampled by default{}.",
              is_within_reach ? R"(; method = "nuts" in [fit] samples it all the same)" : "")};
}

}  // namespace

MethodChoice choose_method(FitMethod method, const FitSettings& settings, const SVI& guide) {
  if (method == FitMethod::Svi) return {};
  const auto sampled = [&](mcmc::Commitment commitment) {
    NutsOptions options{.warmup = settings.warmup, .draws = settings.draws};
    options.chains = settings.chains.value_or(options.chains);
    const auto fit =
        std::make_shared<mcmc::SampledFit>(guide, options_for(settings), options, commitment);
    return MethodChoice{fit, fit->sampler().planned_bytes()};
  };
  if (method == FitMethod::Nuts) return sampled(mcmc::Commitment::Required);

  const mcmc::SamplingCost least = least_cost_of(guide.sites());
  if (least.unknowns == 0) return {};
  if (!least.is_affordable()) return too_costly(least);
  try {
    const MethodChoice choice = sampled(mcmc::Commitment::Optional);
    const mcmc::SamplingCost& cost = choice.sampled->sampler().cost();
    return cost.is_affordable() ? choice : too_costly(cost);
  } catch (const Error& error) {
    return {.why_not_sampled = fmt::format("The model was not sampled: {}.", error.what())};
  }
}

bool may_be_affordable_to_sample(const FitSettings& settings, double unknowns, double data) {
  return if_several(settings.ranks) == nullptr &&
         mcmc::least_cost(std::llround(unknowns), data).is_affordable();
}

bool is_affordable_to_sample(const Model& model, const FitSettings& settings) {
  try {
    const mcmc::SampledModel traced(model, options_for(settings));
    return mcmc::SamplingCost{traced.coordinates.size, mcmc::work_of(traced.gradient)}
        .is_affordable();
  } catch (const Error&) {
    return false;  // A fault of the model is reported when the fit traces it.
  }
}

}  // namespace ppl
