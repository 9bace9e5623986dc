#include "inference/shuffle.hpp"

#include <algorithm>

#include "inference/permutation.hpp"

namespace ppl {

Shuffle::Shuffle(const SubsampledPlate& plate, std::uint64_t key) : key_(key) {
  rows_.reserve(plate.batch);
}

void Shuffle::select(SubsampledPlate& plate, std::int64_t step) {
  if (step != step_) draw(plate, step);
  plate.selected.assign(rows_.begin(), rows_.end());
  draw(plate, step + 1);
  for (const DataFeed& feed : plate.feeds) feed.data().source().expect(rows_);
}

void Shuffle::draw(const SubsampledPlate& plate, std::int64_t step) {
  const Permutation order(plate.size, key_, step / plate.batches());
  const std::int64_t first = step % plate.batches() * plate.batch;
  const std::int64_t end = std::min(first + plate.batch, plate.size);
  rows_.resize(end - first);
  order.fill(first, rows_);
  step_ = step;
}

}  // namespace ppl
