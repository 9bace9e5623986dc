// Whether a fit samples. It is decided by counting operations, so a seed repeats on any machine.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "ppl/settings.hpp"
#include "ppl/svi.hpp"

namespace ppl {

namespace mcmc {
class SampledFit;
}

struct MethodChoice {
  /// Compiled, and not yet allocated. Null if the fit is variational.
  std::shared_ptr<mcmc::SampledFit> sampled{};
  /// The most that the sampler will hold.
  std::int64_t sampler_bytes = 0;
  /// For `FitMethod::Auto`: why there is no sampler, if the user may care.
  std::string why_not_sampled{};
};

/// `guide` is the compiled fit of the model.
MethodChoice choose_method(FitMethod method, const FitSettings& settings, const SVI& guide);

// Whether `FitMethod::Auto` would sample, for a front end that must know before it compiles.

/// From the counts alone of a model's real unknowns and of its data.
bool may_be_affordable_to_sample(const FitSettings& settings, double unknowns, double data);
/// It traces the model over whole plates, so it reads all the data.
bool is_affordable_to_sample(const Model& model, const FitSettings& settings);

}  // namespace ppl
