// Why a step was not finite.
#pragma once

#include <string>
#include <string_view>

namespace ppl {

class Fit;

inline constexpr std::string_view unknown_fault = "the loss or its gradient was not finite";

/// Runs the last step's gradient again, and names the first site and row that is at fault, as in
/// `the log density of "y" is not finite at row 3 of plate "house"`.
std::string find_fault(Fit& fit);

}  // namespace ppl
