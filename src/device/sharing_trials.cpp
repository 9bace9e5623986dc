#include "device/sharing_trials.hpp"

#include <algorithm>
#include <utility>

namespace ppl {
namespace {

/// A multiple of the number of jobs in most steps.
constexpr int window_jobs = 60;
/// Each way is judged by the shortest of so many windows, since the first pays for moving the data
/// between caches.
constexpr int windows_compared = 3;
/// The windows between trials: after a change, and once the same way has won several.
constexpr int shortest_pause = 32;
constexpr int longest_pause = 512;
/// A longer job gains from helpers wherever they are.
constexpr std::chrono::microseconds longest_short_job{200};

}  // namespace

void SharingTrials::note(Clock::time_point start, Clock::time_point end) {
  if (settled_ == Clock::time_point()) settled_ = start;
  if (end - start > longest_short_job) long_time_ += end - start;
  if (!shares_ && has_long_jobs(end)) settle(true, shortest_pause, end);
  if (++jobs_in_window_ == window_jobs) end_window(end);
}

void SharingTrials::end_window(Clock::time_point end) {
  const Clock::duration length = end - std::exchange(window_start_, end);
  jobs_in_window_ = 0;
  if (windows_left_ <= windows_compared) shortest_ = std::min(shortest_, length);
  if (--windows_left_ > 0) return;
  const int longer_pause = std::min(4 * pause_, longest_pause);
  if (has_long_jobs(end)) {
    settle(true, shortest_pause, end);
  } else if (to_beat_ == Clock::duration::zero()) {
    to_beat_ = std::exchange(shortest_, Clock::duration::max());
    windows_left_ = windows_compared;
    shares_ = !shares_;
  } else if (shortest_ < to_beat_) {
    settle(shares_, shortest_pause, end);
  } else {
    settle(!shares_, longer_pause, end);
  }
}

void SharingTrials::settle(bool shares, int pause, Clock::time_point now) {
  shares_ = shares;
  to_beat_ = long_time_ = {};
  shortest_ = Clock::duration::max();
  settled_ = now;
  windows_left_ = pause_ = pause;
}

}  // namespace ppl
