// The processes that share one fit, each with its own rows.
//
//   auto ranks = mpi_ranks();  // just this process, unless mpirun started it
//   Data counts = open_matrix("cells.h5ad", {}, ranks);
//   SVI svi(model, MeanField{}, Automatic{}, {.ranks = ranks});
//   svi.run();
//   svi.gather_rows();
//   if (ranks->rank() == 0) report(svi.posterior());
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "ppl/data.hpp"

namespace ppl {

/// All ranks must make the same calls in the same order. Implement it for another transport.
class Ranks {
 public:
  virtual ~Ranks() = default;

  /// From 0.
  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// The same among those on this machine.
  virtual int local_rank() const { return 0; }
  virtual int local_size() const { return 1; }

  /// Replaces each number by its sum over all ranks, with the same bits on each.
  virtual void sum(std::span<float> numbers) = 0;
  virtual void sum(std::span<double> numbers) = 0;
  /// Ends every rank at once, for a failure that the others cannot know of.
  virtual void abort(int status) = 0;

  /// The stretch of so many rows that this rank owns.
  RowRange share_of(std::int64_t rows) const {
    return {rows * rank() / size(), rows * (rank() + 1) / size()};
  }
};

/// All processes that `mpirun` or `srun` started, through Open MPI, which it loads and starts if
/// the program has not. Any other process is alone, and loads nothing.
std::shared_ptr<Ranks> mpi_ranks();

}  // namespace ppl
