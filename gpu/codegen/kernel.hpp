// The text of one kernel: its loops, its stages, and the barriers between them.
#pragma once

#include <vector>

#include "gpu/codegen/hazards.hpp"
#include "gpu/codegen/writer.hpp"

namespace ppl::gpu {

struct GatedStage {
  const Stage* stage;
  BufferId gate;
};

/// The steps that a scan can have.
inline std::int64_t most_steps(const ScanLoop& scan) {
  return ceil_div(scan.extent.capacity, scan.stride);
}

class KernelWriter {
 public:
  /// `around` are the scans whose steps are launched one by one, and in whose body this kernel is.
  /// Their counters are in the arena.
  KernelWriter(const Program& program, const Placement& placement,
               const std::vector<const ScanLoop*>& around);

  /// For a kernel of one block.
  void write(const std::vector<GatedStage>& stages);
  /// For a kernel with a block for each worker.
  void write_grid(const TileLoop& loop, BufferId gate);
  /// For kernels of one block that put a launched scan at its first step, and at its next.
  void write_start(const ScanLoop& scan);
  void write_advance(const ScanLoop& scan);

  Writer out;

 private:
  void barrier();
  void gated(BufferId gate, const Writer::Body& body);
  void loop(const std::string& head, const Writer::Body& body);
  void stages(const Stages& all);
  void stage(const Stage& one);
  void share_of(const TileLoop& tiles);
  void steps_of(const ScanLoop& scan);
  std::string step_count(const ScanLoop& scan);
  void declare_segment(const ScanLoop& scan);

  Hazards hazards_;
};

}  // namespace ppl::gpu
