// The reliability of a fit, as every front end shows it.
#pragma once

#include <string>
#include <string_view>

#include "ppl/verdict.hpp"

namespace ppl {

/// How far to trust a fit, and the one line that says why.
struct Trust {
  /// "Reliability: good. These are draws of ..."
  std::string line() const;
  /// Warns if the reliability is poor.
  void warn_if_poor() const;
  /// Whether that is a warning of poor reliability that no longer holds.
  bool outdates(std::string_view warning) const;

  Reliability reliability = Reliability::Approximate;
  std::string reason =
      "this is a variational answer that has not been checked against the posterior, so its means "
      "may be off and its intervals too narrow";
};

/// "good", "approximate" or "poor".
std::string_view to_string(Reliability reliability);
/// With a capital and a full stop.
std::string as_sentence(std::string clause);

}  // namespace ppl
