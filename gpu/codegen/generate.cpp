// Cuts a Program into kernels. A tile loop is one kernel, with a block for each worker. All that
// lies between two of them is small, and is one kernel of one block, as is a scan of small steps.
// A scan of large steps launches its body's kernels once for each.
#include <algorithm>
#include <limits>
#include <optional>

#include "gpu/codegen/kernel.hpp"

namespace ppl::gpu {
namespace {

/// Written by CMake from the .inl files.
constexpr const char* prelude =
#include "gpu/codegen/prelude_text.inl"
    ;

constexpr std::int64_t library_alignment = 256;

/// Each takes time to record and memory in the driver.
constexpr std::int64_t most_launches = 1 << 16;

bool is_grid(const Stage& stage) {
  const auto* tiles = std::get_if<TileLoop>(&stage.nest);
  return tiles != nullptr && tiles->workers > 1;
}

/// At least as many as a stage needs to run its tile loops as grids; 0 if it has none that can.
std::int64_t launches_for(const Stage& stage) {
  const auto* scan = std::get_if<ScanLoop>(&stage.nest);
  if (scan == nullptr || scan->condition) return is_grid(stage) ? 2 : 0;
  std::int64_t step = 0;
  for (const Stage& inner : scan->body) step += launches_for(inner);
  if (step == 0 || most_steps(*scan) == 0 || most_steps(*scan) > most_launches / (step + 2))
    return 0;
  return most_steps(*scan) * (step + 2) + 2;
}

class Generator {
 public:
  Generator(const Program& program, const Placement& placement)
      : program_(program), placement_(placement) {}

  Kernels run(std::size_t first, std::size_t end) {
    kernels_.source = std::string(prelude) + "using Int64 = long long;\n";
    for (std::size_t i = first; i < end; ++i) {
      for (const Stage& stage : program_.phases[i].stages) add(stage, program_.phases[i].gate);
    }
    flush();
    kernels_.source += "\n}  // namespace ppl\n";
    return std::move(kernels_);
  }

 private:
  void add(const Stage& stage, BufferId gate) {
    const auto* product = std::get_if<Product>(&stage.nest);
    const std::optional<LibraryProduct> call =
        product != nullptr && gate == no_buffer ? for_library(*product) : std::nullopt;
    if (call) {
      flush();
      kernels_.launches.emplace_back(*call);
    } else if (is_grid(stage)) {
      flush();
      const auto& tiles = std::get<TileLoop>(stage.nest);
      kernel(tiles.workers, [&](KernelWriter& writer) { writer.write_grid(tiles, gate); });
    } else if (launches_for(stage) > 0) {
      launch_steps(std::get<ScanLoop>(stage.nest), gate);
    } else {
      small_.push_back({&stage, gate});
    }
  }

  void launch_steps(const ScanLoop& scan, BufferId gate) {
    flush();
    kernel(1, [&](KernelWriter& writer) { writer.write_start(scan); });
    const std::size_t first = kernels_.launches.size();
    around_.push_back(&scan);
    for (const Stage& stage : scan.body) add(stage, gate);
    flush();
    around_.pop_back();
    kernel(1, [&](KernelWriter& writer) { writer.write_advance(scan); });
    const std::size_t repeated = (kernels_.launches.size() - first) * (most_steps(scan) - 1);
    for (std::size_t i = first; i < first + repeated; ++i) {
      kernels_.launches.push_back(kernels_.launches[i]);
    }
  }

  void flush() {
    if (!small_.empty()) kernel(1, [&](KernelWriter& writer) { writer.write(small_); });
    small_.clear();
  }

  void kernel(int blocks, const std::function<void(KernelWriter&)>& write) {
    KernelWriter writer(program_, placement_, around_);
    write(writer);
    const Writer& body = writer.out;
    const std::string name = fmt::format("kernel{}", kernels_.launches.size());
    kernels_.source += fmt::format(
        "\nextern \"C\" __global__ void __launch_bounds__({}) {}(char* arena) {{\n"
        "  const int thread = threadIdx.x;\n{}}}\n",
        block_threads, name, body.text());
    kernels_.launches.emplace_back(KernelLaunch{name, blocks, body.shared_bytes()});
  }

  ArenaMatrix matrix(const View& view, int row_loop, int column_loop) const {
    return {placement_.offsets[view.buffer] + view.offset * bytes_of(view.dtype),
            view.strides[row_loop], view.strides[column_loop]};
  }

  /// None if a matrix is laid out in a way that BLAS cannot describe.
  std::optional<LibraryProduct> for_library(const Product& product) const {
    if (!product.library) return std::nullopt;
    const auto size = [&](int loop) { return static_cast<int>(product.loops[loop].capacity); };
    const std::int64_t room = placement_.scratch + program_.workspace_bytes * program_.workers;
    const LibraryProduct call{product.c.dtype,
                              size(0),
                              size(1),
                              size(2),
                              matrix(product.a, 0, 2),
                              matrix(product.b, 2, 1),
                              matrix(product.c, 0, 1),
                              round_up(room, library_alignment),
                              program_.library_bytes - library_alignment};
    const auto is_plain = [](const ArenaMatrix& m) {
      const auto [low, high] = std::minmax(m.row_stride, m.column_stride);
      return low == 1 && high <= std::numeric_limits<int>::max();
    };
    return is_plain(call.a) && is_plain(call.b) && call.c.column_stride == 1 ? std::optional(call)
                                                                             : std::nullopt;
  }

  const Program& program_;
  const Placement& placement_;
  Kernels kernels_;
  std::vector<GatedStage> small_;
  std::vector<const ScanLoop*> around_;
};

}  // namespace

Target target_for(const Card& card) {
  // Two blocks fit on a multiprocessor of a recent card, so that one computes while the other
  // waits.
  constexpr std::int64_t shared_bytes = 96 << 10;
  return {.workers = 2 * card.multiprocessors,
          .work_per_worker = 128 * block_threads,
          .tile_bytes = 16 << 10,
          .partial_bytes = 5 << 20,
          .on_chip_bytes = std::min(card.shared_bytes, shared_bytes) - collective_bytes,
          .library_size = 256,
          .library_bytes = (4 << 20) + library_alignment};
}

// Without contraction a value rounds alike wherever it is recomputed; the formulas fuse explicitly.
std::vector<std::string> compiler_options() {
  return {"--std=c++17", "-default-device", "--fmad=false", "-w"};
}

Kernels generate(const Program& program, const Placement& placement, std::size_t end,
                 std::size_t first) {
  return Generator(program, placement).run(first, end);
}

}  // namespace ppl::gpu
