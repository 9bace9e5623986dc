// checkpoint.h5: all that resuming and predicting need. docs/command-line.md gives its format.
//
//   const Checkpoint checkpoint("results");
//   const Spec spec = checkpoint.spec();
//   SVI svi = compile_fit(spec, open_inputs(spec));
//   checkpoint.restore(svi);
#pragma once

#include <filesystem>
#include <vector>

#include "io/hdf5.hpp"
#include "ppl/svi.hpp"
#include "spec/inputs.hpp"
#include "spec/jobs/course.hpp"
#include "spec/jobs/identity.hpp"
#include "spec/jobs/stored_state.hpp"
#include "spec/spec.hpp"

namespace ppl::spec {

inline constexpr const char* checkpoint_name = "checkpoint.h5";

/// What is being fitted, which is the same in every checkpoint of a run.
struct FitProblem {
  const Spec& spec;
  const Inputs& inputs;
  Identity identity;
};

class Checkpoint {
 public:
  /// Throws unless the folder has a checkpoint in a format that this version reads.
  explicit Checkpoint(const std::filesystem::path& folder);

  /// The spec as it was fitted, and then changed by `extra`. It needs neither its file nor the
  /// fit's working directory. Its seed is that of the attempt held here; `init`, `restarts`, the
  /// device and the threads have their defaults.
  Spec spec(const std::vector<Override>& extra = {}) const;
  /// As they were fitted. A large matrix is read from its file once its rows are needed.
  Inputs inputs() const;
  Identity identity() const;
  DType precision() const;
  Course course() const;

  /// Gives a fit of the same model the state of the current attempt, or of the best one.
  void restore(SVI& svi) const;
  void restore(SVI& svi, int attempt) const;
  /// The guide's parameters and states and the model's params, whole: all, or those `wanted`.
  NamedTensors parameters(const NameFilter& wanted = {}) const;

  const io::hdf5::Group& root() const { return root_; }

 private:
  io::hdf5::Group root_;
};

/// Stores `svi` as the course's current attempt. If another is its best, that one's state is
/// carried over from the checkpoint in `earlier_folder`.
void write_checkpoint(const std::filesystem::path& folder, const FitProblem& problem,
                      const Course& course, SVI& svi, const std::filesystem::path& earlier_folder);

}  // namespace ppl::spec
