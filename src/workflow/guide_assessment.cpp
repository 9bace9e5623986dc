// The reliability of a guide: whether its fit has converged, and what importance sampling and
// linear response say of its distance from the posterior.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "graph/shapes.hpp"
#include "ppl/error.hpp"
#include "results/results.hpp"
#include "workflow/assessment.hpp"
#include "workflow/settings.hpp"

namespace ppl {
namespace {

/// A standard deviation that is 15% too small.
constexpr double harmful_factor = 1 / 0.85;
/// The checks have errors of their own, so a guide is good only well within the bounds.
constexpr double most_good_severity = 2.0 / 3;
constexpr double most_good_factor = 1.1;
constexpr std::size_t most_named = 3;

std::string times(double factor) {
  return fmt::format("{:.{}f} times", factor, factor < 10 ? 1 : 0);
}

std::string described(const Diagnostics::Correction& found, const Outputs& outputs) {
  const std::string name = unconstrained_name(found.site, found.element, outputs);
  if (Diagnostics::Correction{.shift = found.shift}.severity() == found.severity())
    return fmt::format("the mean of {} is {:.2f} sd off", name, std::abs(found.shift));
  return fmt::format("the sd of {} is {:.0f}% too {}", name, 100 * std::abs(1 / found.factor - 1),
                     found.factor > 1 ? "small" : "large");
}

/// What the checks hold against the guide, or nothing.
std::string faults_of(const Diagnostics& found, const Outputs& outputs) {
  Names faults;
  for (const auto& [site, element, factor] : found.understated | std::views::take(most_named)) {
    if (factor >= harmful_factor)
      faults.push_back(times(factor) + " for " + unconstrained_name(site, element, outputs));
  }
  if (!faults.empty()) {
    return fmt::format(
        "the intervals are too narrow, since this guide leaves out correlations: by about {}. The "
        "means may be off too",
        listed(faults));
  }
  for (const Diagnostics::Correction& each : found.corrections | std::views::take(most_named)) {
    if (each.severity() > 1) faults.push_back(described(each, outputs));
  }
  if (!faults.empty()) return "by importance sampling, " + listed(faults);
  if (!found.corrections.empty() || !found.pareto_k) return "";
  return fmt::format(
      "the guide is too far from the posterior for importance sampling to correct it (Pareto k-hat "
      "is {:.2f}), so means and intervals may be far off",
      *found.pareto_k);
}

Trust trust_in(const Diagnostics& found, const Outputs& outputs) {
  if (std::string faults = faults_of(found, outputs); !faults.empty())
    return {Reliability::Poor, std::move(faults)};
  if (found.corrections.empty()) return {};
  const Diagnostics::Correction& worst = found.corrections.front();
  if (worst.severity() > most_good_severity) {
    return {Reliability::Approximate,
            "the guide is near the posterior, but its means and sds may be a little off: by "
            "importance sampling, " +
                described(worst, outputs)};
  }
  if (!found.understated.empty() && found.understated.front().factor > most_good_factor) {
    const auto& [site, element, factor] = found.understated.front();
    return {Reliability::Approximate,
            fmt::format("the guide is near the posterior, but its means may be a little off, and "
                        "the interval of {} is about {} too narrow",
                        unconstrained_name(site, element, outputs), times(factor))};
  }
  return {Reliability::Good,
          "importance sampling of the posterior confirms the guide's means and sds"};
}

std::string advice_to_sample(const FitSettings& settings) {
  Names keys = keys_that_ask_for(FitMethod::Svi, settings);
  for (std::string& key : keys) key = fmt::format(R"("{}")", key);
  return fmt::format(R"(For the posterior itself, fit again with method = "nuts"{}.)",
                     keys.empty() ? "" : ", and without " + listed(keys));
}

Trust trust_without_real_latents(const std::vector<SiteInfo>& sites) {
  if (std::ranges::count(sites, Site::Kind::Param, &SiteInfo::kind) == 0)
    return {Reliability::Good, "every latent is summed out, so this is the posterior itself"};
  return {Reliability::Approximate,
          "the params are point estimates, which say nothing of uncertainty"};
}

}  // namespace

Assessment assess_guide(SVI& svi, const Outcome& outcome, const Outputs& outputs,
                        const FitSettings& settings) {
  const GuideKind guide = guide_of(settings).kind();
  const auto is_real_latent = [](const SiteInfo& site) {
    return site.kind == Site::Kind::Latent && site.classes == 0;
  };
  if (outcome.verdict.state == Verdict::State::GaveUp)
    return {{Reliability::Poor, "the fit has not converged: " + outcome.verdict.reason}};
  if (std::ranges::none_of(svi.sites(), is_real_latent))
    return {trust_without_real_latents(svi.sites())};
  if (guide == GuideKind::Map) {
    return {{Reliability::Approximate,
             "this is a mode, which says nothing of uncertainty, and may be far from the means"}};
  }

  Assessment assessment;
  Diagnostics found;
  // Short of the optimum, they would describe the steps and not the guide.
  if (outcome.status == FitStatus::Converged) {
    try {
      found = svi.diagnose();
    } catch (const BudgetError&) {
      assessment.advice.emplace_back("The memory budget has no room for the diagnostics.");
    }
  }
  if (found.improper) {
    return {{Reliability::Poor, improper_in(*found.improper)}, {std::string(remedy_for_improper)}};
  }
  assessment.trust = trust_in(found, outputs);
  if (outcome.verdict.has_corrected_intervals) {
    assessment.trust.reason =
        "this is a variational answer that has not been checked against the posterior. The "
        "intervals of the shared latents allow for all others, but means may be off and other "
        "intervals too "
        "narrow";
  }
  assessment.pareto_k = found.pareto_k;
  for (const auto& [site, element, factor] : found.understated)
    assessment.understated.push_back({unconstrained_name(site, element, outputs), factor});
  // What an interrupted fit needs is to go on.
  if (assessment.trust.reliability == Reliability::Good || outcome.status == FitStatus::Interrupted)
    return assessment;

  const bool is_small = found.pareto_k || !found.understated.empty() || !found.corrections.empty();
  if (is_small) {
    // A fit that chose its own method says itself why it did not sample.
    if (method_of(settings) == FitMethod::Svi)
      assessment.advice.push_back(advice_to_sample(settings));
  } else if (guide == GuideKind::MeanField && method_of(settings) == FitMethod::Svi &&
             settings.blocks.empty()) {
    assessment.advice.emplace_back(
        R"(This guide leaves out correlations; guide = "structured" in [fit] keeps most of them.)");
  }
  const auto mixes = [](const SiteInfo& site) { return site.traits.mixture || site.classes > 0; };
  if (settings.restarts == 1 && std::ranges::any_of(svi.sites(), mixes)) {
    assessment.advice.emplace_back(
        "A mixture can have several optima; restarts = 5 in [fit] keeps the best of five fits.");
  }
  return assessment;
}

}  // namespace ppl
