// How far to trust a fit, in figures and in words.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/names.hpp"
#include "ppl/chains.hpp"
#include "ppl/workflow.hpp"
#include "results/outputs.hpp"
#include "workflow/trust.hpp"

namespace ppl {

namespace mcmc {
class SampledFit;
}

struct Assessment {
  /// A figure for the worst element of one latent.
  struct Figure {
    /// As `unconstrained_name` gives it.
    std::string name;
    double value = 0;
  };

  Trust trust{};
  /// What to do about it, where something would help: a few sentences each.
  Names advice{};

  // Of a guide. A check that was not made is empty.
  std::optional<double> pareto_k{};
  /// By linear response, the worst first.
  std::vector<Figure> understated{};

  // Of chains, the worst first.
  std::vector<Figure> r_hat{};
  std::vector<Figure> ess{};
  std::vector<Figure> sd_error{};
  std::vector<Figure> heavy_tailed{};
};

inline std::string improper_in(const std::string& latent) {
  return "the posterior is improper, or has no mean: its density stays level to any distance in " +
         latent;
}
inline constexpr std::string_view remedy_for_improper =
    "Give that a proper prior, or take out what the data cannot tell from it.";

Assessment assess_guide(SVI& svi, const Outcome& outcome, const Outputs& outputs,
                        const FitSettings& settings);
/// `guide` is the verdict on the fit that started the chains, and fitted their params.
Assessment assess_chains(mcmc::SampledFit& fit, const Verdict& guide, const Outputs& outputs,
                         const FitSettings& settings);
/// Of chains that have ended.
Verdict verdict_on(const ChainDiagnostics& found);

}  // namespace ppl
