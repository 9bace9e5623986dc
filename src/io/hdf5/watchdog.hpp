// Damaged bytes can crash the HDF5 library, or make it spin for ever. A program that owns its
// signals can still end with a message that names the file.
#pragma once

namespace ppl::io::hdf5 {

/// From now on, a crash or a stall within the library prints an error and ends the process with
/// this status. It takes the signals of faults, and SIGVTALRM.
void end_process_on_faults(int status);

/// Marks the calls into the library that this thread makes while it lives.
class Watched {
 public:
  /// `location` begins the message, and must outlive it.
  explicit Watched(const char* location);
  Watched(const Watched&) = delete;
  Watched& operator=(const Watched&) = delete;
  ~Watched();

 private:
  const char* outer_;
};

/// Allows calls on a file of this size more time before they count as stalled.
void expect_file_of(double bytes);

}  // namespace ppl::io::hdf5
