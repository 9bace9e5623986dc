#include "ppl/svi.hpp"

#include "inference/fit.hpp"

namespace ppl {

SVI::SVI(Model model, Guide guide, const Optimizer& optimizer, const FitOptions& options)
    : Trainer(std::make_unique<Fit>(std::move(model), std::move(guide), optimizer, options)) {}

double SVI::elbo(int draws) { return fit().elbo(draws); }

Posterior SVI::posterior() { return Posterior(fit()); }

const std::vector<SiteInfo>& SVI::sites() const { return fit().sites(); }

}  // namespace ppl
