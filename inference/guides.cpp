#include "ppl/guides.hpp"

#include <fmt/core.h>

#include <cmath>

#include "effects/site.hpp"
#include "ppl/error.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

/// Samples each latent of the prior from `family(site, loc)`, with `loc` at the site's start.
template <class Family>
void for_each_latent(const Trace& prior, const Family& family) {
  for (const Site& site : prior.sites()) {
    if (site.kind != Site::Kind::Latent) continue;
    if (site.distribution.support().is_discrete()) {
      fail(site,
           fmt::format("{} is discrete, and an automatic guide needs real latents; observe it, "
                       "or sum it out of the model",
                       site.distribution.name()));
    }
    sample(site.name, family(site, param(site.name + ".loc", site.value, site.plates)),
           site.plates);
  }
}

}  // namespace

void MAP::operator()(const Trace& prior) const {
  for_each_latent(prior, [](const Site&, const Tensor& loc) { return Delta(loc); });
}

void MeanField::operator()(const Trace& prior) const {
  if (!std::isfinite(initial_scale) || initial_scale <= 0) {
    throw Error(fmt::format("MeanField: initial_scale must be positive, but is {}", initial_scale));
  }
  for_each_latent(prior, [&](const Site& site, const Tensor& loc) {
    return Normal(loc, exp(param(site.name + ".log_scale", std::log(initial_scale), site.plates)));
  });
}

}  // namespace ppl
