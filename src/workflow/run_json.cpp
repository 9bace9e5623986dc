#include "workflow/run_json.hpp"

#include <fmt/core.h>

#include <cmath>

#include "ppl/version.hpp"
#include "workflow/front_end.hpp"
#include "workflow/json.hpp"

namespace ppl {
namespace {

std::string_view name_of(FitStatus status) {
  switch (status) {
    case FitStatus::Converged: return "converged";
    case FitStatus::StepLimit: return "step-limit";
    case FitStatus::Interrupted: return "interrupted";
    case FitStatus::Diverged: return "diverged";
  }
  return {};
}

std::string_view name_of(Verdict::Method method) {
  switch (method) {
    case Verdict::Method::FixedDraws: return "fixed-draws";
    case Verdict::Method::Stochastic: return "stochastic";
    case Verdict::Method::Given: return "adam";
    case Verdict::Method::Newton: return "newton";
    case Verdict::Method::Nuts: return "nuts";
  }
  return {};
}

/// Null if there are none.
Json by_name(const std::vector<Assessment::Figure>& figures) {
  Json json;
  for (const auto& [name, value] : figures) json[name] = value;
  return json;
}

Json sampler_of(const ChainsRecord& chains) {
  Json json;
  json["chains"] = chains.chains;
  json["warmup"] = chains.warmup;
  json["draws"] = chains.draws;
  json["thinning"] = chains.thinning;
  json["step_size"] = chains.step_size;
  json["gradients"] = std::llround(chains.gradients);
  json["seconds"] = chains.seconds;
  return json;
}

Json diagnostics_of(const FitRecord& record) {
  const Assessment& assessment = record.assessment;
  Json json;
  json["converged"] = record.outcome.status == FitStatus::Converged;
  json["verdict"] = fmt::format("{}. {}", headline(record), explanation(record.outcome));
  json["reliability"] = to_string(assessment.trust.reliability);
  json["advice"] = remarks(record);
  json["prior_decides"] = record.prior ? Json(record.prior->decided()) : Json();
  json["pareto_k"] = or_null(assessment.pareto_k);
  json["sd_understated_by"] = by_name(assessment.understated);
  if (!record.chains) return json;
  const ChainDiagnostics& found = record.chains->diagnostics;
  json["r_hat"] = by_name(assessment.r_hat);
  json["ess"] = by_name(assessment.ess);
  json["sd_error"] = by_name(assessment.sd_error);
  json["heavy_tailed"] = by_name(assessment.heavy_tailed);
  json["ess_bulk"] = found.ess_bulk;
  json["ess_tail"] = found.ess_tail;
  json["bfmi"] = found.bfmi;
  json["transitions"] = found.transitions;
  json["divergences"] = found.divergences;
  return json;
}

Json history_of(const ElboHistory& history) {
  Json json;
  json["step"] = std::vector<std::int64_t>(history.steps.begin(), history.steps.end());
  json["elbo"] = history.elbos;
  return json;
}

Json settings_of(const FitSettings& settings, const RunLength& length) {
  Json json;
  for (const Setting& setting : all_settings()) {
    const auto to_json = [&]<class T>(const T& value) {
      if constexpr (std::is_same_v<T, std::monostate>) {
        return setting.takes_auto ? Json("auto") : Json();
      } else {
        return Json(value);
      }
    };
    json[std::string(setting.key)] = std::visit(to_json, setting.recorded(settings));
  }
  // A resumed fit keeps these from its checkpoint.
  json["steps"] = or_null(length.steps);
  json["epochs"] = or_null(length.epochs);
  json["learning_rate"] = or_null(length.learning_rate);
  return json;
}

}  // namespace

std::string to_json(const FitRecord& record, const FitProblem& problem) {
  const auto& [model, settings] = problem;
  Json json;
  json["status"] = name_of(record.outcome.status);
  if (record.outcome.status == FitStatus::Diverged) json["error"] = record.outcome.failure;
  json["steps"] = record.outcome.steps;
  json["elbo"] = record.outcome.elbo;
  json["method"] = name_of(record.outcome.verdict.method);
  json["diagnostics"] = diagnostics_of(record);
  json["sampler"] = record.chains ? sampler_of(*record.chains) : Json();
  json["step_ms"] = record.state.step_ms();
  json["draws"] = record.draws;
  json["planned_bytes"] = record.memory.planned_bytes();
  json["allocated_bytes"] = record.allocated_bytes;
  json["data_bytes"] = record.memory.data;
  json["context_bytes"] = record.memory.context;
  json["library_bytes"] = record.memory.library;
  json["peak_rss_bytes"] = record.peak_rss_bytes;
  json["device"] = record.device;
  json["seed"] = settings.seed;
  json["kept_seed"] = settings.seed + record.state.restart;
  json["restart_elbos"] = record.state.elbos;
  json["version"] = version;
  json["warnings"] = record.state.warnings;
  json["settings"] = settings_of(settings, record.state.length);
  const FrontEnd::Text text = model.front_end ? model.front_end->text() : FrontEnd::Text();
  json["spec_file"] = model.front_end ? Json(text.file) : Json();
  json["overrides"] = text.overrides;
  json["spec"] = model.front_end ? Json(text.contents) : Json();
  json["history"] = history_of(record.state.history);
  return dump(json);
}

std::optional<Outcome> outcome_in(const std::string& text) {
  Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object() || !json["steps"].is_number()) return std::nullopt;
  const double elbo = json["elbo"].is_number() ? json["elbo"].get<double>() : std::nan("");
  for (const FitStatus status :
       {FitStatus::Converged, FitStatus::StepLimit, FitStatus::Interrupted}) {
    if (json["status"] == name_of(status)) return Outcome{status, json["steps"], elbo};
  }
  return std::nullopt;
}

}  // namespace ppl
