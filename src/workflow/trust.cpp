#include "workflow/trust.hpp"

#include <fmt/core.h>

#include <cctype>

#include "ppl/log.hpp"

namespace ppl {
namespace {

constexpr const char* poor_prefix = "reliability is poor: ";

}  // namespace

std::string Trust::line() const {
  return fmt::format("Reliability: {}. {}", to_string(reliability), as_sentence(reason));
}

void Trust::warn_if_poor() const {
  if (reliability == Reliability::Poor) warn(poor_prefix + reason);
}

bool Trust::outdates(std::string_view warning) const {
  return warning.starts_with(poor_prefix) && warning != poor_prefix + reason;
}

std::string_view to_string(Reliability reliability) {
  switch (reliability) {
    case Reliability::Good: return "good";
    case Reliability::Approximate: return "approximate";
    case Reliability::Poor: break;
  }
  return "poor";
}

std::string as_sentence(std::string clause) {
  if (clause.empty()) return clause;
  clause.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(clause.front())));
  return clause + '.';
}

}  // namespace ppl
