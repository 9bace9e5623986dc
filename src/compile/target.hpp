// What the passes need to know about a device.
#pragma once

#include <cstdint>

namespace ppl {

struct Target {
  /// How many tiles can run at once.
  int workers = 1;
  /// Ops over fewer elements are not worth a tile loop.
  std::int64_t tile_threshold = 4096;
  /// The work, in additions, that pays for one more worker.
  std::int64_t work_per_worker = 100'000;
  /// The size to aim for in a tile's largest value.
  std::int64_t tile_bytes = std::int64_t{128} << 10;
  /// It may be twice that, if all of the tile's values then fit in this much.
  std::int64_t cache_bytes = 0;
  /// A larger value is computed again by each tile loop that needs it,
  std::int64_t keep_bytes = std::int64_t{1} << 20;
  /// unless the program would then do more than this many times the least work.
  double most_rework = 4;
  /// A scan's carries are kept for every step up to this size. Beyond it there are checkpoints, in
  /// so many levels that memory is this root of the length.
  std::int64_t history_bytes = std::int64_t{64} << 10;
  int checkpoint_levels = 2;
  /// What a budget leaves over, to be spent on keeping more of both.
  std::int64_t spare_bytes = 0;
  /// What all workers together may take for their partial results, and for their tiles.
  std::int64_t partial_bytes = std::int64_t{4} << 20;
  std::int64_t frame_bytes = std::int64_t{16} << 20;
  /// Each worker's room for registers and packed operands.
  std::int64_t workspace_bytes = 0;
  /// Memory beside each worker, outside the arena, that holds as many of a tile's values as fit.
  std::int64_t on_chip_bytes = 0;
  /// A product at least this long in all three loops is left whole for a library, if there is one,
  /// and that gets `library_bytes` of the arena to work in.
  std::int64_t library_size = 0;
  std::int64_t library_bytes = 0;
  /// For tests: gives every buffer a place of its own in the arena, with this many unused bytes
  /// after it.
  std::int64_t guard_bytes = 0;
};

}  // namespace ppl
