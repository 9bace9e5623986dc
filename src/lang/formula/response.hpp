// The left side of a formula: what is observed, and how it was recorded.
#pragma once

#include <optional>
#include <string>

#include "lang/formula/response_family.hpp"

namespace ppl::spec::formula {

struct Response {
  /// The code that stands left of "~", and its values. Those of classes have `levels`.
  FrameVariable variable;
  /// Code, or empty where the formula does not give it.
  std::string trials{};
  std::string standard_error{};
  /// Whether a residual sd is estimated, as it is unless `se` says all.
  bool has_sigma = true;
};

/// Throws, naming the row, at a value that the family cannot give. A binomial of 0 and 1 without
/// trials becomes a Bernoulli.
Response read_response(const Formula& formula, ChosenFamily& chosen, Frame& frame, Draft& draft);

bool is_truncated(const Formula& formula);
/// `distribution` inside the truncation, censoring and weights that the formula gives.
std::string as_recorded(std::string distribution, const Formula& formula, const Response& response,
                        Frame& frame);

}  // namespace ppl::spec::formula
