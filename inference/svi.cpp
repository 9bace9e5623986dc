#include "ppl/svi.hpp"

#include <algorithm>

#include "inference/estimators.hpp"
#include "inference/fit.hpp"

namespace ppl {

SVI::SVI(Model model, Guide guide, const Optimizer& optimizer, const FitOptions& options)
    : Trainer(std::make_unique<Fit>(std::move(model), std::move(guide), optimizer, options)) {}

double SVI::elbo(int draws) { return fit().elbo(draws); }

Posterior SVI::posterior() { return Posterior(fit()); }

Predictive SVI::predictive(const PredictOptions& options) {
  return {std::shared_ptr<Sampler>(std::shared_ptr<Sampler>(), &fit()), options};
}

SVI SVI::for_new_rows(const Model& model, const std::vector<std::string>& plates,
                      const Optimizer& optimizer) {
  return for_new_rows(model, fit().guide(), plates, optimizer);
}

SVI SVI::for_new_rows(const Model& model, const Guide& guide,
                      const std::vector<std::string>& plates, const Optimizer& optimizer) {
  for (const std::string& name : plates) fit().minibatches().declared(name);
  fit().fitted();
  NamedTensors frozen;
  for (const Parameter& stored : fit().parameters().all()) {
    const bool is_per_row =
        std::ranges::find_first_of(stored.plates, plates) != stored.plates.end();
    if (!is_per_row && !is_baseline(stored.name)) frozen[stored.name] = parameter(stored.name);
  }
  const auto freeze = [frozen](const Model& part) {
    return handle(substitute(part, frozen), Evaluation());
  };
  const auto partly_frozen = [freeze, guide](const Trace& prior) {
    freeze([&] { guide(prior); })();
  };
  FitOptions options = fit().options();
  options.start.values.clear();
  return {freeze(model), partly_frozen, optimizer, options};
}

const std::vector<SiteInfo>& SVI::sites() const { return fit().sites(); }

}  // namespace ppl
