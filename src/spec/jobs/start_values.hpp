// The `init` of [fit], as the values that the library starts latents at.
#pragma once

#include "ppl/handlers.hpp"
#include "spec/inputs.hpp"
#include "spec/spec.hpp"

namespace ppl::spec {

NamedTensors start_values(const Spec& spec, const Inputs& inputs);

}  // namespace ppl::spec
