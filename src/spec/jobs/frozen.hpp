// A finished fit as an SVI that has nothing left to learn.
#pragma once

#include "spec/jobs/checkpoint.hpp"
#include "spec/translate.hpp"

namespace ppl::spec {

/// `spec` may have statements that the fitted one lacks, but no other latents.
SVI frozen_fit(const Spec& spec, const Inputs& inputs, const NamedTensors& parameters,
               bool predicts = false);

}  // namespace ppl::spec
