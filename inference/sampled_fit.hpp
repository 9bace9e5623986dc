// A sampler with the fits on either side of it. Before it, a short variational fit brings the
// chains near the posterior, gives their first geometry, and fits the params. After it, the draws
// take the place of that fit's guide, and so serve every result that a guide does.
#pragma once

#include <cstdint>
#include <optional>

#include "inference/mcmc/sampler.hpp"
#include "ppl/svi.hpp"

namespace ppl::mcmc {

/// Each `guide` below is an automatic fit of the same model under `MeanField`.
class SampledFit {
 public:
  /// The sampler's budget is what the guide's plan leaves.
  SampledFit(const SVI& guide, const FitOptions& options, const NutsOptions& settings,
             Commitment commitment = Commitment::Required);

  Sampler& sampler() { return sampler_; }
  const Sampler& sampler() const { return sampler_; }
  bool has_params() const { return !sampler_.model().held.empty(); }

  /// The steps after which the guide is start enough, if it has not settled before. Nothing for a
  /// model with params, since the fit must then converge.
  std::optional<std::int64_t> steps_for_start(SVI& guide) const;
  bool is_start_enough(SVI& guide) const;
  /// The guide took so many seconds.
  void start_from(SVI& guide, double seconds);
  void restore(SVI& guide, SamplerState state, const StoredDraws& rows);
  /// As `Sampler::run`.
  bool run(const Sampler::Poll& poll);

  /// The sampler must have draws. The result is valid until the next `run`.
  Posterior posterior(SVI& guide);

 private:
  /// The values of the model's params and states in the guide's fit.
  NamedTensors held_values(SVI& guide) const;

  Sampler sampler_;
  /// The model under the sampler's draws.
  std::optional<SVI> sampled_;
};

}  // namespace ppl::mcmc
