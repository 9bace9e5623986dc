// A Program as CUDA C++ and a list of launches. Nothing here needs a GPU or the toolkit.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "device/device.hpp"

namespace ppl::gpu {

inline constexpr int block_threads = 256;

/// What the passes and the kernels need to know about a card.
struct Card {
  int multiprocessors = 0;
  /// The most dynamic shared memory that a block may opt in to.
  std::int64_t shared_bytes = 0;
};

Target target_for(const Card& card);

/// `extern "C" __global__ void name(char* arena)`, over blocks of `block_threads` threads.
struct KernelLaunch {
  std::string name;
  int blocks = 1;
  /// Dynamic shared memory. It may be over the 48 KiB that a kernel gets without asking.
  std::int64_t shared_bytes = 0;
};

/// A matrix in the arena. Element (i, j) is `i * row_stride + j * column_stride` elements past
/// `offset`, which is in bytes. One stride is 1, and the other at least the length along that one.
struct ArenaMatrix {
  std::int64_t offset = 0;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;
};

/// c = a b for cuBLAS, with a of `rows` by `inner`. The columns of c are contiguous in each row.
struct LibraryProduct {
  DType dtype = DType::Float32;
  int rows = 0;
  int columns = 0;
  int inner = 0;
  ArenaMatrix a, b, c;
  /// Room in the arena for cuBLAS, at a multiple of 256 bytes.
  std::int64_t workspace_offset = 0;
  std::int64_t workspace_bytes = 0;
};

using Launch = std::variant<KernelLaunch, LibraryProduct>;

struct Kernels {
  /// One module, free of includes. NVRTC compiles it with `compiler_options`.
  std::string source;
  /// In order, on one stream. There may be none.
  std::vector<Launch> launches;
};

/// All but the architecture.
std::vector<std::string> compiler_options();

/// For the phases before `end`, from `first` on.
Kernels generate(const Program& program, const Placement& placement, std::size_t end,
                 std::size_t first = 0);

}  // namespace ppl::gpu
