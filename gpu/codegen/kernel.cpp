#include "gpu/codegen/kernel.hpp"

#include <algorithm>

#include "gpu/codegen/stages.hpp"

namespace ppl::gpu {

KernelWriter::KernelWriter(const Program& program, const Placement& placement,
                           const std::vector<const ScanLoop*>& around)
    : out(program, placement), hazards_(program, placement) {
  for (const ScanLoop* scan : around) {
    const std::string step = out.integer(scan->counter);
    out.line("const Int64 {} = {}[0];", step, out.address(scan->counter, DType::Int64));
    out.line("if ({} >= {}) return;", step, step_count(*scan));
    declare_segment(*scan);
  }
}

void KernelWriter::write(const std::vector<GatedStage>& stages) {
  for (auto first = stages.begin(); first != stages.end();) {
    const auto last = std::find_if(first, stages.end(),
                                   [&](const GatedStage& s) { return s.gate != first->gate; });
    gated(first->gate,
          [&] { std::for_each(first, last, [&](const GatedStage& s) { stage(*s.stage); }); });
    first = last;
  }
}

void KernelWriter::write_grid(const TileLoop& loop, BufferId gate) {
  out.line("const int worker = blockIdx.x;");
  gated(gate, [&] { share_of(loop); });
}

void KernelWriter::write_start(const ScanLoop& scan) {
  out.line("if (thread == 0) {}[0] = {};", out.address(scan.counter, DType::Int64),
           scan.reverse ? most_steps(scan) - 1 : 0);
}

void KernelWriter::write_advance(const ScanLoop& scan) {
  out.line("if (thread == 0) {}[0] += {};", out.address(scan.counter, DType::Int64),
           scan.reverse ? -1 : 1);
}

void KernelWriter::barrier() {
  if (hazards_.needs_barrier()) out.line("__syncthreads();");
}

void KernelWriter::gated(BufferId gate, const Writer::Body& body) {
  barrier();
  out.block(gate == no_buffer ? "" : fmt::format("if ({}[0] != 0)", out.address(gate, DType::Bool)),
            body);
}

// Barriers stand before it and at the end of its body, so each round starts with nothing pending.
void KernelWriter::loop(const std::string& head, const Writer::Body& body) {
  barrier();
  out.block(head, [&] {
    body();
    barrier();
  });
}

void KernelWriter::stages(const Stages& all) {
  for (const Stage& one : all) stage(one);
}

void KernelWriter::stage(const Stage& one) {
  if (const auto* tiles = std::get_if<TileLoop>(&one.nest)) {
    loop(fmt::format("for (int worker = 0; worker < {}; ++worker)", tiles->workers),
         [&] { share_of(*tiles); });
  } else if (const auto* scan = std::get_if<ScanLoop>(&one.nest)) {
    steps_of(*scan);
  } else {
    if (hazards_.needs_barrier_before(one)) out.line("__syncthreads();");
    const auto* map = std::get_if<Map>(&one.nest);
    map != nullptr ? write_map(*map, out) : write_product(std::get<Product>(one.nest), out);
  }
}

void KernelWriter::share_of(const TileLoop& tiles) {
  out.line("const Int64 {} = worker;", out.integer(tiles.worker));
  out.line("const Int64 size = {}, tiles = (size + {}) / {};", out.length(tiles.extent),
           tiles.tile - 1, tiles.tile);
  stages(tiles.prologue);
  loop(fmt::format(
           "for (Int64 tile = tiles * worker / {0}; tile < tiles * (worker + 1) / {0}; ++tile)",
           tiles.workers),
       [&] {
         const std::string begin = out.integer(tiles.begin);
         out.line("const Int64 {} = tile * {};", begin, tiles.tile);
         out.line("const Int64 {} = smaller<Int64>({}, size - {});", out.integer(tiles.length),
                  tiles.tile, begin);
         stages(tiles.body);
       });
}

std::string KernelWriter::step_count(const ScanLoop& scan) {
  return fmt::format("({} + {}) / {}", out.length(scan.extent), scan.stride - 1, scan.stride);
}

void KernelWriter::declare_segment(const ScanLoop& scan) {
  if (scan.stride == 1) return;
  const std::string begin = out.integer(scan.begin);
  out.line("const Int64 {} = {} * {};", begin, out.integer(scan.counter), scan.stride);
  out.line("const Int64 {} = smaller<Int64>({}, {} - {});", out.integer(scan.length), scan.stride,
           out.length(scan.extent), begin);
}

void KernelWriter::steps_of(const ScanLoop& scan) {
  const std::string step = out.integer(scan.counter);
  const std::string count = step_count(scan);
  loop(scan.reverse ? fmt::format("for (Int64 {0} = {1} - 1; {0} >= 0; --{0})", step, count)
                    : fmt::format("for (Int64 {0} = 0; {0} < {1}; ++{0})", step, count),
       [&] {
         declare_segment(scan);
         if (scan.condition) {
           // Every thread must have read it before any goes on to change it.
           out.line("const bool runs = *{} != 0;", out.pointer_to(*scan.condition));
           out.line("__syncthreads();");
           out.line("if (!runs) {};", scan.stops_early() ? "break" : "continue");
         }
         stages(scan.body);
       });
}

}  // namespace ppl::gpu
