#include "spec/jobs/fit.hpp"

#include <fmt/core.h>

#include <ostream>
#include <utility>

#include "io/atomic_file.hpp"
#include "spec/jobs/json.hpp"
#include "spec/report/report.hpp"

namespace ppl::spec {
namespace {

void write_results(const std::filesystem::path& folder, const FitProblem& problem, SVI& svi,
                   FitRecord& record, Monitor& monitor) {
  const FitSettings& settings = problem.spec.fit;
  const Outputs outputs = fitted_outputs(svi, problem.spec, problem.inputs);
  const Estimates estimates = estimate(svi, outputs, settings);
  monitor.note("writing moments.h5");
  write_moments(folder / "moments.h5", estimates);
  monitor.note("writing summary.csv");
  record.excerpts = write_summary(folder / "summary.csv", estimates);

  monitor.note("writing posterior.nc");
  record.draws = settings.guide == "map" ? 1 : draws_to_write(outputs, settings);
  io::DrawsWriter draws(folder / "posterior.nc");
  write_draws(draws, svi, {"posterior", outputs, record.draws}, settings);
  draws.commit();
  monitor.note("checking the guide");
  record.assessment = assess(svi, record.ending, outputs, settings);
}

}  // namespace

FitRecord fit(Spec spec, const Destination& destination, Monitor& monitor) {
  const FitFolder folder(destination);
  monitor.note("reading the data");
  if (folder.resumed() && !spec.fit.precision_is_given) {
    spec.fit.precision = Checkpoint(*folder.resumed()).precision();
    spec.fit.precision_is_given = true;
  }
  const Inputs inputs = open_for_fit(spec);
  monitor.note("taking the fingerprints of the data");
  const FitProblem problem{spec, inputs, identify(spec, inputs)};
  monitor.note("compiling the model");
  Optimisation optimisation(problem, folder, monitor);
  folder.begin();
  monitor.begin();

  Ending ending = optimisation.run();
  const bool diverged = ending.status == Status::Diverged;
  SVI& svi = optimisation.svi();
  FitRecord record{.ending = std::move(ending),
                   .device = svi.device(),
                   .steps = svi.steps(),
                   .memory = svi.memory(),
                   .allocated_bytes = svi.allocated_bytes()};
  if (!diverged) write_results(folder.work(), problem, svi, record, monitor);
  record.course = optimisation.course();
  if (!diverged) {
    monitor.note("writing report.html");
    write_report(folder.work() / "report.html", record, problem, svi);
  }
  // Last, so that it vouches for the other files and its peak includes writing them.
  record.peak_rss_bytes = peak_resident_bytes();
  const std::filesystem::path run = folder.work() / "run.json";
  io::write_file(run, [&](std::ostream& out) { out << to_json(record, spec); });

  if (diverged) {
    const std::string kept =
        fmt::format(". The earlier results stay, and this run's record is {}", run.string());
    throw DivergenceError(record.ending.failure + (folder.is_staged() ? kept : ""));
  }
  folder.publish();
  return record;
}

}  // namespace ppl::spec
