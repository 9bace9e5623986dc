// Reads a large minibatch on several threads, each a stretch of its rows.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "device/device.hpp"
#include "ppl/data.hpp"

namespace ppl {

class SharedRead {
 public:
  SharedRead(const DataInfo& info, std::int64_t batch);

  /// As `Source::read`, on the arena's threads.
  void operator()(const Source& source, std::span<const std::int64_t> rows, const RowBuffers& out,
                  Arena& arena);

 private:
  /// How many threads the batch is worth.
  int worth_ = 1;
  /// Each stretch's offsets count from 0, and have one more than its rows.
  std::vector<std::int64_t> offsets_;
};

}  // namespace ppl
