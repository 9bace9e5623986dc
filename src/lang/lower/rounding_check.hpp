// Whether a model can be fitted in float32 without losing what its data say.
#pragma once

#include <optional>
#include <string>

#include "lang/arrays/context.hpp"

namespace ppl::spec {

struct RoundingFault {
  Place place;
  std::string cause;
};

/// The first values that float32 would blur where they meet a latent or a distribution. Data that
/// the model centres first have no fault.
std::optional<RoundingFault> rounding_fault(Context context);

}  // namespace ppl::spec
