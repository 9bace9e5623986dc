// Where a fit's files go. In a folder that has earlier ones, the new ones gather in a subfolder,
// "unfinished", and take their place only once they are complete.
#pragma once

#include <filesystem>
#include <optional>

#include "workflow/output_folder.hpp"

namespace ppl {

Names fit_files();

class FitFolder {
 public:
  /// Throws if there are earlier files and no leave to replace them, or nothing to resume.
  explicit FitFolder(const Destination& destination);
  FitFolder(const FitFolder&) = delete;
  FitFolder& operator=(const FitFolder&) = delete;
  ~FitFolder();

  /// The folder of the latest checkpoint, if the fit is to be resumed.
  const std::optional<std::filesystem::path>& resumed() const { return resumed_; }
  /// The folder in which the files end up.
  const std::filesystem::path& path() const { return folder_; }
  /// The folder to write to.
  const std::filesystem::path& work() const { return work_; }
  bool is_staged() const { return work_ != folder_; }
  /// Whether `path` has the results of a fit that ran to its end.
  bool has_finished_fit() const;

  /// Readies `work`, and drops what an unfinished run left there and this one does not go on from.
  void begin() const;
  void publish() const;

 private:
  OutputFolder output_;
  std::filesystem::path folder_;
  std::filesystem::path work_;
  std::optional<std::filesystem::path> resumed_;
};

}  // namespace ppl
