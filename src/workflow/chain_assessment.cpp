// The reliability of a sampler's draws: which checks failed, for which latents, and what would
// help.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "inference/sampled_fit.hpp"
#include "results/results.hpp"
#include "workflow/assessment.hpp"

namespace ppl {
namespace {

using Figures = std::vector<Assessment::Figure>;

Figures named(const std::vector<ChainDiagnostics::Finding>& findings, const Outputs& outputs) {
  Figures figures;
  for (const auto& [site, element, value] : findings)
    figures.push_back({unconstrained_name(site, element, outputs), value});
  return figures;
}

/// The first few that are `at_fault`, as in "tau (1.31) and mu (1.05)".
std::string culprits(const Figures& figures, int decimals, const auto& at_fault) {
  Names names;
  for (const auto& [name, value] : figures | std::views::take(3)) {
    if (at_fault(value)) names.push_back(fmt::format("{} ({:.{}f})", name, value, decimals));
  }
  return listed(names);
}

std::string unsure_sds(Figures errors) {
  std::erase_if(errors,
                [](const auto& each) { return each.value <= ChainDiagnostics::most_sd_error; });
  return fmt::format("the sd of {} has a Monte Carlo error of {:.0f}%{}", errors.front().name,
                     100 * errors.front().value,
                     errors.size() > 1 ? ", and others are unsure too" : "");
}

std::string divergence_fault(const ChainDiagnostics& found, const Outputs& outputs) {
  std::string share =
      fmt::format("{:.2g}% of the transitions diverged", 100 * found.divergent_share());
  const Assessment::Figure extreme = named(found.divergent, outputs).front();
  constexpr double telling_shift = 0.5;
  if (std::abs(extreme.value) < telling_shift) return share;
  return fmt::format("{}, mostly where {} is {}", share, extreme.name,
                     extreme.value > 0 ? "high" : "low");
}

Names faults_of(const ChainDiagnostics& found, const Assessment& figures, const Outputs& outputs) {
  if (found.ridge)
    return {improper_in(unconstrained_name(found.ridge->site, found.ridge->element, outputs))};
  Names faults;
  if (found.disagree()) {
    faults.push_back("the chains disagree, with a high R-hat for " +
                     culprits(figures.r_hat, 2, [](double r_hat) {
                       return !(r_hat <= ChainDiagnostics::most_r_hat);
                     }));
  }
  if (found.are_too_short()) {
    faults.push_back(
        "there are too few effective draws of " +
        culprits(figures.ess, 0, [](double ess) { return !(ess >= ChainDiagnostics::least_ess); }));
  }
  if (found.miss_tails() && faults.empty()) faults.push_back(unsure_sds(figures.sd_error));
  if (found.diverge()) faults.push_back(divergence_fault(found, outputs));
  if (found.miss_energies()) {
    faults.push_back(
        fmt::format("the chains move too slowly into the tails (E-BFMI is {:.2f})", found.bfmi));
  }
  return faults;
}

/// The sampler has already tried smaller steps and a longer warm-up, so neither is advised.
std::string remedy_for(const ChainDiagnostics& found, const Assessment& figures, std::int64_t draws,
                       const FitSettings& settings) {
  constexpr double hopeless_r_hat = 1.1;
  constexpr int short_warmup = 150;
  if (found.ridge) return std::string(remedy_for_improper);
  if (settings.warmup.value_or(short_warmup) < short_warmup)
    return R"(The warm-up was short; leave out "warmup", and the fit chooses it.)";
  if (found.diverge() || found.miss_energies()) {
    return "The posterior has a funnel, a cliff or a heavy tail that the chains cannot follow. A "
           "tighter prior on the scales, or a smooth density, is what helps.";
  }
  if (figures.r_hat.front().value > hopeless_r_hat && draws >= 100) {
    return fmt::format(
        "The posterior may have several modes, or the data may hardly tell {} from other latents. "
        "A "
        "tighter prior or a constraint on it is what helps.",
        figures.r_hat.front().name);
  }
  const bool is_tail_alone = !found.disagree() && !found.are_too_short();
  const double growth =
      is_tail_alone
          ? std::pow(3 * figures.sd_error.front().value / ChainDiagnostics::most_sd_error, 2)
          : 2 * ChainDiagnostics::least_ess / std::max(figures.ess.front().value, 1.0);
  const double enough = std::max(growth, 2.0) * static_cast<double>(draws);
  return fmt::format(
      "{}Longer chains may pass: add --resume, and ask for {:.0f} draws.",
      is_tail_alone ? "The cause is a heavy tail, and the quantiles can be trusted. " : "",
      1000 * std::ceil(enough / 1000));
}

}  // namespace

Verdict verdict_on(const ChainDiagnostics& found) {
  const bool passes = found.reliability() == Reliability::Good;
  return {passes ? Verdict::State::Converged : Verdict::State::GaveUp, Verdict::Method::Nuts,
          fmt::format("the largest R-hat is {:.3f}, the least ESS is {:.0f}, and {} of {} "
                      "transitions diverged",
                      found.r_hat.front().value, found.ess.front().value, found.divergences,
                      found.transitions)};
}

Assessment assess_chains(mcmc::SampledFit& fit, const Verdict& guide, const Outputs& outputs,
                         const FitSettings& settings) {
  mcmc::Sampler& sampler = fit.sampler();
  const ChainDiagnostics& found = sampler.diagnostics();
  Assessment assessment{.r_hat = named(found.r_hat, outputs),
                        .ess = named(found.ess, outputs),
                        .sd_error = named(found.sd_error, outputs),
                        .heavy_tailed = named(found.heavy_tailed, outputs)};
  Names faults = faults_of(found, assessment, outputs);
  if (!faults.empty() && sampler.stage() == mcmc::Stage::Finished) {
    assessment.advice.push_back(
        remedy_for(found, assessment, sampler.draws().value().per_chain, settings));
  }
  if (fit.has_params() && !guide.converged())
    faults.push_back("the fit of the params has not converged: " + guide.reason);

  assessment.trust =
      faults.empty()
          ? Trust{Reliability::Good,
                  fmt::format(
                      "these are draws of the posterior itself{}, and they pass every check",
                      fit.has_params() ? " at the fitted params" : "")}
          : Trust{Reliability::Poor, fmt::to_string(fmt::join(faults, "; "))};
  if (!found.disagree() && !found.are_too_short() && !found.heavy_tailed.empty()) {
    assessment.advice.push_back(fmt::format(
        "The posterior keeps a heavy tail of its prior, so it may have no mean or sd: {}. Use the "
        "quantiles there.",
        unsure_sds(assessment.heavy_tailed)));
  }
  if (sampler.state().has_copies || !sampler.state().pivots.empty()) {
    assessment.advice.emplace_back(
        "The posterior has modes that are copies of each other, as when components swap or change "
        "sign. The results are of one of them.");
  }
  return assessment;
}

}  // namespace ppl
