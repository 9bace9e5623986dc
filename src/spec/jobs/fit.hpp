// From a spec to a folder of results.
//
//   auto record = fit(load_spec("cells.toml"), {.folder = "results"}, monitor);
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ppl/memory.hpp"
#include "spec/jobs/assessment.hpp"
#include "spec/jobs/compile.hpp"
#include "spec/jobs/course.hpp"
#include "spec/jobs/fit_folder.hpp"
#include "spec/jobs/monitor.hpp"
#include "spec/jobs/optimisation.hpp"
#include "spec/jobs/output_folder.hpp"
#include "spec/jobs/results.hpp"
#include "spec/spec.hpp"

namespace ppl::spec {

/// What run.json says of the run itself.
struct FitRecord {
  Ending ending;
  Course course{};
  /// The one that ran it, never "auto".
  std::string device;
  std::int64_t steps = 0;
  /// In posterior.nc.
  int draws = 0;
  MemoryReport memory;
  std::int64_t allocated_bytes = 0;
  std::int64_t peak_rss_bytes = 0;
  Excerpts excerpts{};
  Assessment assessment{};
  /// Only if it was asked for.
  std::optional<Profile> profile{};
};

/// A spec with its data open and its model compiled.
struct OpenFit {
  OpenFit(Spec given, const std::optional<Checkpoint>& resumed, Monitor& monitor);
  OpenFit(const OpenFit&) = delete;
  OpenFit& operator=(const OpenFit&) = delete;
  ~OpenFit() = default;

  /// All but what comes of writing the results.
  FitRecord record(const Ending& ending);
  /// Writes all but the checkpoint. A fit that diverged gets run.json alone, and throws
  /// `DivergenceError`.
  FitRecord write(const FitFolder& folder, const Ending& ending, Monitor& monitor);

  Spec spec;
  const Inputs inputs;
  const FitProblem problem;
  Optimisation optimisation;
};

/// Of several ranks, the first alone writes, and has a record.
std::optional<FitRecord> fit(Spec spec, const Destination& destination, Monitor& monitor);

}  // namespace ppl::spec
