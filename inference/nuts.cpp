#include "ppl/nuts.hpp"

#include "inference/sampled_fit.hpp"
#include "ppl/error.hpp"

namespace ppl {
namespace {

FitOptions summing_out(FitOptions options) {
  options.elbo.enumerate = true;
  return options;
}

}  // namespace

struct NUTS::Impl {
  Impl(const Model& model, const NutsOptions& settings, const FitOptions& options)
      : guide(model, MeanField{}, Automatic{}, options), chains(guide, options, settings) {}

  SVI guide;
  mcmc::SampledFit chains;
};

NUTS::NUTS(const Model& model, const NutsOptions& settings, const FitOptions& options)
    : impl_(std::make_unique<Impl>(model, settings, summing_out(options))) {}
NUTS::NUTS(NUTS&&) noexcept = default;
NUTS& NUTS::operator=(NUTS&&) noexcept = default;
NUTS::~NUTS() = default;

std::int64_t NUTS::planned_bytes() const {
  return impl_->guide.memory().planned_bytes() + impl_->chains.sampler().planned_bytes();
}

ChainDiagnostics NUTS::run() {
  auto& [guide, chains] = *impl_;
  if (!chains.sampler().draws()) {
    guide.expect_steps(chains.steps_for_start(guide).value_or(0));
    while (!chains.is_start_enough(guide)) guide.step();
    chains.start_from(guide, /*seconds=*/0);
    chains.run([](const mcmc::SamplerProgress&) { return false; });
  }
  return chains.sampler().diagnostics();
}

Posterior NUTS::posterior() {
  if (!impl_->chains.sampler().draws())
    throw Error("NUTS: there are no draws before run() is called");
  return impl_->chains.posterior(impl_->guide);
}

}  // namespace ppl
