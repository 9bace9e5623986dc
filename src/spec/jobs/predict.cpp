#include "spec/jobs/predict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ostream>

#include "io/atomic_file.hpp"
#include "ppl/log.hpp"
#include "spec/continuation.hpp"
#include "spec/jobs/compile.hpp"
#include "spec/jobs/frozen.hpp"
#include "spec/jobs/json.hpp"

namespace ppl::spec {
namespace {

void check_same_model(const Spec& spec, const Spec& fitted) {
  const auto refuse = [](std::string_view what) {
    throw Error(fmt::format("a prediction takes {} from the fit, and cannot change it", what));
  };
  const auto model_of = [](const Spec& either) {
    Names lines;
    for (const Statement& statement : either.statements) lines.push_back(to_string(statement));
    return lines;
  };
  if (model_of(spec) != model_of(fitted)) refuse("the model");
  if (spec.fit.guide != fitted.fit.guide || spec.fit.blocks != fitted.fit.blocks)
    refuse("the guide");
  if (spec.fit.precision != fitted.fit.precision) refuse("the precision");
}

/// The length and rate that suited the fit say nothing of the new rows.
FitSettings settings_for_new_rows(const Spec& spec, const Spec& fitted) {
  FitSettings settings = spec.fit;
  if (settings.steps == fitted.fit.steps) settings.steps.reset();
  if (settings.epochs == fitted.fit.epochs) settings.epochs.reset();
  if (settings.learning_rate == fitted.fit.learning_rate) settings.learning_rate.reset();
  return settings;
}

/// Returns whether it got to the end.
bool fit_new_rows(SVI& svi, const FitSettings& settings, Monitor& monitor) {
  Schedule schedule(settings);
  schedule.set_length(settings, svi.steps_per_epoch());
  svi.expect_steps(schedule.steps.value_or(0));
  while (schedule.has_steps_left(svi) && !monitor.interrupted()) {
    const double loss = svi.step();
    monitor.after_step({svi.steps(), schedule.steps.value_or(0), -loss});
  }
  if (const Verdict verdict = svi.verdict(); verdict.state == Verdict::State::GaveUp) {
    warn("the fit of the new rows has not converged: " + verdict.reason);
  }
  return !monitor.interrupted();
}

/// The sites whose names begin with `prefix`, under the rest of their names.
Outputs outputs_under(std::string_view prefix, const SVI& svi, const Spec& spec,
                      const Inputs& inputs) {
  Outputs outputs;
  for (const SiteInfo& site : svi.sites()) {
    const bool has_no_prefix = site.name.find('/') == std::string::npos;
    if (prefix.empty() ? !has_no_prefix : !site.name.starts_with(prefix)) continue;
    SiteInfo plain = site;
    plain.name.erase(0, prefix.size());
    outputs.push_back(output_of(plain, spec, inputs));
    outputs.back().site = site;
  }
  return outputs;
}

bool is_scored_data(const Output& output) {
  return output.site.kind == Site::Kind::Observed || output.site.kind == Site::Kind::Factor;
}

void write_predictions(const OutputFolder& folder, SVI& svi, const Spec& spec, const Inputs& inputs,
                       bool is_new, bool log_likelihood, PredictRecord& record) {
  const auto under = [&](std::string_view prefix) {
    return outputs_under(prefix, svi, spec, inputs);
  };
  Outputs predicted = under(predicted_prefix);
  for (Output& output : predicted) output.site.kind = Site::Kind::Observed;  // So it is drawn anew.
  Outputs latents = under(is_new ? new_prefix : "");
  Outputs observed = latents;
  std::erase_if(observed, std::not_fn(is_scored_data));
  std::erase_if(latents, is_scored_data);

  Outputs summarised = predicted;
  if (is_new) summarised.insert(summarised.end(), latents.begin(), latents.end());
  // ArviZ takes the chains and draws from the posterior, so it is given the shared latents too.
  for (const Output& output : is_new ? under("") : Outputs()) {
    const auto is_old = [&](const std::string& plate) {
      return inputs.plate(plate).rows == PlateInfo::Rows::Same;
    };
    if (std::ranges::all_of(output.site.plates, is_old)) latents.push_back(output);
  }
  Outputs all = predicted;
  all.insert(all.end(), latents.begin(), latents.end());
  record.draws = draws_to_write(all, spec.fit);

  io::DrawsWriter draws(folder / "posterior.nc");
  write_draws(draws, svi, {"posterior", latents, record.draws}, spec.fit);
  write_draws(draws, svi, {"posterior_predictive", predicted, record.draws}, spec.fit);
  write_draws(draws, svi, {"observed_data", under(observed_prefix), 0}, spec.fit);
  if (log_likelihood) {
    write_draws(draws, svi,
                {"log_likelihood", observed, record.draws, DrawsGroup::Of::LogLikelihoods},
                spec.fit);
  }
  const Estimates estimates = estimate(svi, summarised, spec.fit);
  folder.clear();
  draws.commit();
  write_moments(folder / "moments.h5", estimates);
  record.first_lines = write_summary(folder / "summary.csv", estimates).first_lines;
}

}  // namespace

PredictRecord predict(const std::filesystem::path& fitted, const PredictRequest& request,
                      const Destination& destination, Monitor& monitor) {
  const Checkpoint checkpoint(fitted);
  if (std::error_code absent;
      std::filesystem::exists(destination.folder / checkpoint_name, absent)) {
    throw Error(fmt::format("{} holds a fit, whose results this would replace; change --out",
                            destination.folder.string()));
  }
  const OutputFolder folder(destination, {"run.json", "summary.csv", "moments.h5", "posterior.nc"});
  const Spec fitted_spec = checkpoint.spec();
  const Spec spec = checkpoint.spec(request.overrides);
  check_same_model(spec, fitted_spec);

  PredictRecord record;
  const bool is_new = has_new_inputs(spec, fitted_spec);
  const Inputs old = checkpoint.inputs();
  const Inputs inputs = is_new ? open_new_inputs(spec, fitted_spec, old, request.new_levels) : old;
  for (const PlateInfo& plate : inputs.plates) {
    if (plate.rows != PlateInfo::Rows::Same) record.new_plates.push_back(plate.name);
  }

  std::optional<SVI> svi;
  if (is_new) {
    const FittedModel model{old, guide_for(spec.fit), spec.fit.guide == "map",
                            spec.fit.guide != "map" && spec.fit.guide != "mean-field",
                            checkpoint.parameters()};
    const Continuation next = continuation(spec.statements, inputs, model, request.new_levels);
    if (request.log_likelihood && !next.needs_fit) {
      throw Error(
          "--log-likelihood needs outcomes, and the new data have none; check the names of their "
          "columns");
    }
    const FitSettings settings = settings_for_new_rows(spec, fitted_spec);
    FitOptions options = options_for(spec.fit);
    options.elbo.path_derivative = true;  // Given all else, a row's guide is often close to exact.
    svi.emplace(next.model, next.guide, Schedule(settings).fitting(), options);
    if (std::ranges::any_of(svi->state_arrays(), &StateArray::is_parameter) && next.needs_fit) {
      monitor.begin();
      record.interrupted = !fit_new_rows(*svi, settings, monitor);
      if (record.interrupted) return record;
    }
  } else {
    svi = frozen_fit(spec, inputs, checkpoint.parameters(), true);
  }
  record.steps = svi->steps();

  monitor.note("writing the predictions");
  write_predictions(folder, *svi, spec, inputs, is_new, request.log_likelihood, record);
  record.warnings = monitor.warnings();
  io::write_file(folder / "run.json",
                 [&](std::ostream& out) { out << to_json(record, fitted, spec); });
  return record;
}

}  // namespace ppl::spec
