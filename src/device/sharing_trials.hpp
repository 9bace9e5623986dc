// Whether short jobs gain from helpers depends on how far apart the cores are, which a virtual
// machine may change at any time. So now and then the other way is tried, and the faster is kept. A
// job's results do not depend on which threads run it.
#pragma once

#include <chrono>

namespace ppl {

class SharingTrials {
 public:
  using Clock = std::chrono::steady_clock;

  /// Whether the next job should be shared with helpers.
  bool shares() const { return shares_; }
  /// Call it after each job. What is compared is the time from the end of one job to the end of a
  /// later one, since sharing also slows the work between them, which fetches what another core
  /// wrote.
  void note(Clock::time_point start, Clock::time_point end);

 private:
  void end_window(Clock::time_point end);
  void settle(bool shares, int pause, Clock::time_point now);
  /// Whether long jobs took a tenth of the time since the last judgement. An interruption can make
  /// any job long, but seldom for so much of the time.
  bool has_long_jobs(Clock::time_point now) const { return 10 * long_time_ > now - settled_; }

  bool shares_ = true;
  /// In a trial: the time to beat. Otherwise zero.
  Clock::duration to_beat_{};
  /// The shortest of the windows of jobs that the next judgement compares.
  Clock::duration shortest_ = Clock::duration::max();
  Clock::duration long_time_{};
  Clock::time_point window_start_, settled_;
  int jobs_in_window_ = 0;
  /// The windows until the next judgement, and those from one trial to the next.
  int windows_left_ = 4;
  int pause_ = 8;
};

}  // namespace ppl
