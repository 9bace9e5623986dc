#include "workflow/fit_folder.hpp"

#include <fmt/core.h>

#include <fstream>
#include <iterator>
#include <ranges>

#include "ppl/error.hpp"
#include "workflow/checkpoint.hpp"
#include "workflow/run_json.hpp"

namespace ppl {
namespace {

namespace fs = std::filesystem;

bool is_there(const fs::path& file) {
  std::error_code unreadable;
  return fs::exists(file, unreadable);
}

std::optional<fs::path> first_fit_file(const fs::path& folder) {
  for (const std::string& file : fit_files()) {
    if (is_there(folder / file)) return folder / file;
  }
  return std::nullopt;
}

void check(const std::error_code& problem, const fs::path& path) {
  if (problem) throw Error(fmt::format("cannot write {}: {}", path.string(), problem.message()));
}

}  // namespace

// run.json vouches for the others, so it is the first to go and the last to come.
Names fit_files() {
  return {"run.json", "summary.csv", "moments.h5", "posterior.nc", "report.html", checkpoint_name};
}

FitFolder::FitFolder(const Destination& destination)
    : output_({.folder = destination.folder, .force = true}, fit_files()),
      folder_(destination.folder),
      work_(folder_ / "unfinished") {
  for (const fs::path& folder : {work_, folder_}) {
    if (!resumed_ && is_there(folder / checkpoint_name)) resumed_ = folder;
  }
  if (destination.resume && !resumed_) {
    throw Error(fmt::format("{} has no {} to go on from; leave out --resume to start the fit",
                            folder_.string(), checkpoint_name));
  }
  std::optional<fs::path> earlier = first_fit_file(folder_);
  if (!earlier) earlier = first_fit_file(work_);
  if (earlier && !destination.force && !destination.resume) {
    throw Error(fmt::format("{} already exists; add --force to replace it{}, or change --out",
                            earlier->string(), resumed_ ? " or --resume to go on from it" : ""));
  }
  if (!destination.resume) resumed_.reset();
  if (!earlier) work_ = folder_;
}

FitFolder::~FitFolder() {
  std::error_code not_empty;
  if (is_staged() && fs::is_directory(work_, not_empty)) fs::remove(work_, not_empty);
}

bool FitFolder::has_finished_fit() const {
  std::ifstream file(folder_ / "run.json");
  const std::optional<Outcome> earlier = outcome_in({std::istreambuf_iterator<char>(file), {}});
  return earlier && earlier->status != FitStatus::Interrupted;
}

void FitFolder::begin() const {
  if (!is_staged()) return;
  std::error_code problem;
  fs::create_directory(work_, problem);
  check(problem, work_);
  remove_partial_files(work_, fit_files());
  for (const std::string& file : fit_files()) {
    if (file == checkpoint_name && resumed_) continue;
    fs::remove(work_ / file, problem);
    check(problem, work_ / file);
  }
}

void FitFolder::publish() const {
  if (!is_staged()) return;
  output_.clear();
  const Names files = fit_files();
  for (const std::string& file : std::views::reverse(files)) {
    std::error_code problem;
    fs::rename(work_ / file, folder_ / file, problem);
    check(problem, folder_ / file);
  }
}

}  // namespace ppl
