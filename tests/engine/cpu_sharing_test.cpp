// The choice between sharing short jobs and doing them alone, on a simulated clock.
#include <doctest/doctest.h>

#include "device/sharing_trials.hpp"

namespace ppl::test {
namespace {

using namespace std::chrono_literals;

struct Simulation {
  /// The share of so many jobs that went to helpers. `gap` follows each job that did.
  double shared_of(int jobs, std::chrono::nanoseconds alone, std::chrono::nanoseconds shared,
                   std::chrono::nanoseconds gap = 0us) {
    int count = 0;
    for (int job = 0; job < jobs; ++job) {
      const bool shares = trials.shares();
      const SharingTrials::Clock::time_point start = now;
      now += shares ? shared : alone;
      trials.note(start, now);
      now += shares ? gap : 0us;
      count += shares ? 1 : 0;
    }
    return static_cast<double>(count) / jobs;
  }

  SharingTrials trials;
  SharingTrials::Clock::time_point now{1s};
};

TEST_CASE("short jobs go the faster way, and follow a change of the machine") {
  Simulation run;
  CHECK(run.shared_of(200'000, 10us, 6us) > 0.98);
  CHECK(run.shared_of(200'000, 10us, 20us) < 0.2);
  CHECK(run.shared_of(200'000, 10us, 20us) < 0.02);
  CHECK(run.shared_of(200'000, 10us, 6us) > 0.8);
}

TEST_CASE("sharing is charged for what it adds between jobs") {
  CHECK(Simulation().shared_of(200'000, 10us, 6us, 8us) < 0.02);
}

TEST_CASE("long jobs are shared at once, even after short ones were not") {
  Simulation run;
  REQUIRE(run.shared_of(20'000, 10us, 20us) < 0.1);
  CHECK(run.shared_of(100, 10ms, 5ms) >= 0.97);
  CHECK(run.shared_of(10'000, 10ms, 5ms) == 1);
}

TEST_CASE("a long job is shared, however many short ones lie between it and the next") {
  Simulation run;
  double long_ones_shared = 0;
  for (int step = 0; step < 500; ++step) {
    run.shared_of(200, 10us, 20us);
    long_ones_shared += run.shared_of(1, 50ms, 25ms);
  }
  CHECK(long_ones_shared >= 499);
}

}  // namespace
}  // namespace ppl::test
