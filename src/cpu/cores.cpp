#include "cpu/cores.hpp"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <thread>

#include "device/control_groups.hpp"

namespace ppl::cpu {

std::optional<int> cores_in_quota(const std::filesystem::path& root) {
  std::optional<int> least;
  for (const std::filesystem::path& group : control_groups("cpu", root)) {
    double quota = 0;
    double period = 0;
    // Version 2 has both in one file, with "max" for no quota. Version 1 has -1.
    if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
      std::ifstream(group / "cpu.cfs_quota_us") >> quota;
      std::ifstream(group / "cpu.cfs_period_us") >> period;
    }
    if (quota <= 0 || period <= 0) continue;
    const int cores = static_cast<int>(std::min(std::ceil(quota / period), 1e6));
    least = std::min(cores, least.value_or(cores));
  }
  return least;
}

int available_cores() {
  // Every `eval` asks, and a quota seldom changes.
  static const std::optional<int> quota = cores_in_quota();
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  return std::min(cores, quota.value_or(cores));
}

}  // namespace ppl::cpu
