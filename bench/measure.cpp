#include "measure.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <iostream>
#include <vector>

#include "ppl/memory.hpp"

namespace bench {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// The kernel keeps a process's start to 10 ms only, which is as long as the whole of what we
/// measure. So we go back from now by the processor time used, which covers exec and the loading of
/// libraries.
const auto process_start =
    Clock::now() - Seconds(static_cast<double>(std::clock()) / CLOCKS_PER_SEC);

double mebibytes(std::int64_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

/// Reads that the system's cache did not serve. They make a slow run the disk's and not ours.
std::int64_t bytes_from_disk() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return std::int64_t{512} * usage.ru_inblock;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

void report(const std::string& label, ppl::Trainer& fit, Timing timing, bool plan_only) {
  if (plan_only) {
    std::cout << fit.listing() << fit.memory() << R"({"run": ")" << label
              << R"( ppl", "planned_bytes": )" << fit.memory().planned_bytes() << "}\n";
    return;
  }
  const std::int64_t resident_before = ppl::resident_bytes();
  fit.step();
  const Seconds to_first_step = Clock::now() - process_start;

  const std::int64_t from_disk_before = bytes_from_disk();
  std::vector<double> seconds(timing.repeats);
  for (double& mean : seconds) {
    const Clock::time_point start = Clock::now();
    fit.run(timing.steps_per_repeat);
    mean = Seconds(Clock::now() - start).count() / timing.steps_per_repeat;
  }
  const ppl::MemoryReport memory = fit.memory();
  std::printf(R"({"run": "%s ppl", "device": "%s", )"
              R"("step_ms": %.6g, "start_to_first_step_s": %.4f, )"
              R"("rss_before_first_step_mib": %.1f, "peak_rss_mib": %.1f, )"
              R"("read_from_disk_mib": %.1f, "planned_bytes": %lld, )"
              R"("context_bytes": %lld, "library_bytes": %lld})"
              "\n",
              label.c_str(), fit.device().c_str(), 1e3 * median(seconds), to_first_step.count(),
              mebibytes(resident_before), mebibytes(ppl::peak_resident_bytes()),
              mebibytes(bytes_from_disk() - from_disk_before),
              static_cast<long long>(memory.planned_bytes()),
              static_cast<long long>(memory.context), static_cast<long long>(memory.library));
}

}  // namespace bench
