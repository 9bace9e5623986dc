// The text of a plate's "step".
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "lang/toml/spec.hpp"

namespace ppl::spec {
namespace {

struct Span {
  std::string_view name;
  Step step;
};

/// The longest of each unit come first.
constexpr auto spans = std::to_array<Span>({{"year", {Step::Unit::Months, 12}},
                                            {"quarter", {Step::Unit::Months, 3}},
                                            {"month", {Step::Unit::Months, 1}},
                                            {"week", {Step::Unit::Seconds, 604'800}},
                                            {"day", {Step::Unit::Seconds, 86'400}},
                                            {"hour", {Step::Unit::Seconds, 3600}},
                                            {"minute", {Step::Unit::Seconds, 60}},
                                            {"second", {Step::Unit::Seconds, 1}}});

}  // namespace

std::optional<Step> parse_step(std::string_view text) {
  if (text == "row") return Step{};
  double count = 1;
  text.remove_prefix(std::from_chars(text.begin(), text.end(), count).ptr - text.begin());
  if (text.starts_with(' ')) text.remove_prefix(1);
  if (text.ends_with('s')) text.remove_suffix(1);
  const auto* const span = std::ranges::find(spans, text, &Span::name);
  if (span == spans.end() || !(count > 0 && std::isfinite(count))) return std::nullopt;
  const Step step{span->step.unit, count * span->step.size};
  const bool splits_months = step.unit == Step::Unit::Months && step.size != std::round(step.size);
  return splits_months ? std::nullopt : std::optional(step);
}

std::string to_toml(const Step& step) {
  if (step.unit == Step::Unit::Row) return R"("row")";
  if (step.unit == Step::Unit::Number) return fmt::format("{:.12g}", step.size);
  const Span& span = *std::find_if(spans.begin(), spans.end() - 1, [&](const Span& each) {
    return each.step.unit == step.unit && std::fmod(step.size, each.step.size) == 0;
  });
  const double count = step.size / span.step.size;
  return fmt::format(R"("{:.12g} {}{}")", count, span.name, count == 1 ? "" : "s");
}

}  // namespace ppl::spec
