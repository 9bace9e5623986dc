// Lists the non-zeros in a window of a CSR matrix.
#include "cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernel_collect.cpp"
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): it compiles this file again.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ppl::cpu::HWY_NAMESPACE {
namespace {

#include "cpu/lanes.inl"

/// Tiles come in order, so a row's window usually starts where its last one ended.
HWY_INLINE std::int64_t window_start(const NonzeroWalk& walk) {
  const std::int64_t begin = walk.offsets[walk.row];
  const std::int64_t end = walk.offsets[walk.row + 1];
  if (walk.cursors == nullptr) return begin;
  const std::int64_t guess = walk.cursors[walk.row];
  if (begin <= guess && guess <= end &&
      (guess == begin || walk.columns[guess - 1] < walk.first_column) &&
      (guess == end || walk.columns[guess] >= walk.first_column)) {
    return guess;
  }
  return std::lower_bound(walk.columns + begin, walk.columns + end, walk.first_column) -
         walk.columns;
}

/// The rows are more streams than the processor follows by itself.
HWY_INLINE void prefetch_ahead(const NonzeroWalk& walk) {
  constexpr std::int64_t rows_ahead = 12;
  const std::int64_t row = std::min(walk.row + rows_ahead, walk.size.rows - 1);
  const std::int64_t next = std::clamp(walk.cursors[row], walk.offsets[row], walk.offsets[row + 1]);
  for (const std::int64_t entry : {next, next + vector_lanes - 1}) {
    __builtin_prefetch(walk.columns + entry);
    __builtin_prefetch(walk.values + entry);
  }
}

void collect(NonzeroWalk& state, std::int64_t capacity, Nonzeros& out) {
  constexpr std::int64_t width = lanes<std::int32_t>;
  const Tag<std::int32_t> tag;
  NonzeroWalk walk = state;
  const Nonzeros to = out;
  const auto first = hn::Set(tag, static_cast<std::int32_t>(walk.first_column));
  const auto limit = hn::Set(tag, static_cast<std::int32_t>(walk.size.columns));
  std::int64_t count = 0;
  // Whole vectors are copied, and the next ones overwrite what lay outside the window.
  while (walk.row < walk.size.rows && count + width <= capacity) {
    if (walk.position < 0) walk.position = window_start(walk);
    const std::int64_t left = std::min(walk.offsets[walk.row + 1] - walk.position, width);
    const auto columns = hn::Sub(hn::LoadU(tag, walk.columns + walk.position), first);
    const auto taken = static_cast<std::int64_t>(
        hn::CountTrue(tag, hn::And(hn::FirstN(tag, left), hn::Lt(columns, limit))));
    hn::StoreU(hn::Set(tag, static_cast<std::int32_t>(walk.row)), tag, to.rows + count);
    hn::StoreU(columns, tag, to.columns + count);
    store(load(walk.values + walk.position), to.values + count);
    count += taken;
    walk.position += taken;
    if (taken == width) continue;
    if (walk.cursors != nullptr) {
      walk.cursors[walk.row] = walk.position;
      prefetch_ahead(walk);
    }
    walk.position = -1;
    ++walk.row;
    // A long row keeps its last block to itself, where a sum needs no scatter.
    if (count > 0 && state.row == walk.row - 1 &&
        (count >= 16 * vector_lanes || state.position >= 0))
      break;
  }
  state = walk;
  out.count = count;
}

Collect pick_collect() { return collect; }

}  // namespace
}  // namespace ppl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ppl::cpu {

HWY_EXPORT(pick_collect);

Collect collect_kernel() { return HWY_DYNAMIC_DISPATCH(pick_collect)(); }

}  // namespace ppl::cpu
#endif
