// A variable of a finished fit, or any expression of them, as a table.
//
//   print_summary(std::cout, "results", {.expression = "lfc > 0.5"});
#pragma once

#include <filesystem>
#include <iosfwd>
#include <string>
#include <vector>

#include "lang/toml/document.hpp"
#include "workflow/trust.hpp"

namespace ppl::spec {

struct SummaryRequest {
  /// Empty asks for all that summary.csv has.
  std::string expression{};
  /// Or else aligned columns.
  bool csv = false;
  std::vector<Override> overrides{};
  /// CSV keeps the control characters of its labels, unless a terminal would obey them.
  bool is_for_terminal = false;
};

/// Returns how far the fit is to be trusted.
Trust print_summary(std::ostream& out, const std::filesystem::path& folder,
                    const SummaryRequest& request);

}  // namespace ppl::spec
