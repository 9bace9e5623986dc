#include "cpu/room.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "device/control_groups.hpp"
#include "ppl/error.hpp"

namespace ppl::cpu {

std::optional<std::int64_t> memory_in_quota(const std::filesystem::path& root) {
  std::optional<std::int64_t> least;
  for (const std::filesystem::path& group : control_groups("memory", root)) {
    // Version 2 says "max" for no limit, and version 1 a huge number.
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      if (std::int64_t bytes = 0; std::ifstream(group / file) >> bytes)
        least = std::min(bytes, least.value_or(bytes));
    }
  }
  return least;
}

void check_room_for(std::int64_t bytes) {
  // Every `eval` asks, and most are tiny.
  if (bytes < 1 << 20) return;
  const std::int64_t machine = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const std::int64_t most = std::min(machine, memory_in_quota().value_or(machine));
  if (bytes <= most) return;
  throw FitError(fmt::format("cannot allocate the arena: this {} has {} MiB of memory in all",
                             most < machine ? "container" : "machine", most >> 20));
}

}  // namespace ppl::cpu
