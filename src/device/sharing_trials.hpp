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
  void end_window(Clock::duration length);
  void settle(bool shares, bool is_change);

  static constexpr int shortest_pause = 8;

  bool shares_ = true;
  /// In a trial: the time to beat. Otherwise zero.
  Clock::duration to_beat_{};
  /// Of the windows of jobs that the next judgement compares.
  Clock::duration shortest_ = Clock::duration::max();
  Clock::time_point window_start_;
  /// In this window. One long job may be an interruption, but a second ends the work alone.
  int jobs_ = 0;
  int long_jobs_ = 0;
  /// The windows until the next judgement, and those from one trial to the next.
  int windows_left_ = shortest_pause / 2;
  int pause_ = shortest_pause;
};

}  // namespace ppl
