#include "device/sharing_trials.hpp"

#include <algorithm>
#include <utility>

namespace ppl {
namespace {

/// A multiple of the number of jobs in most steps.
constexpr int jobs_in_window = 60;
/// The shortest of these counts, since the first pays for moving the data between caches.
constexpr int windows_compared = 3;
constexpr int longest_pause = 512;
/// A longer job gains from helpers wherever they are.
constexpr std::chrono::microseconds longest_short_job{200};

}  // namespace

void SharingTrials::note(Clock::time_point start, Clock::time_point end) {
  if (end - start > longest_short_job && !shares_ && ++long_jobs_ > 1) settle(true, false);
  if (++jobs_ < jobs_in_window) return;
  jobs_ = long_jobs_ = 0;
  end_window(end - std::exchange(window_start_, end));
}

void SharingTrials::end_window(Clock::duration length) {
  if (windows_left_ <= windows_compared) shortest_ = std::min(shortest_, length);
  if (--windows_left_ > 0) return;
  if (to_beat_ != Clock::duration::zero()) {
    const bool has_won = shortest_ < to_beat_;
    return settle(has_won ? shares_ : !shares_, has_won);
  }
  to_beat_ = std::exchange(shortest_, Clock::duration::max());
  windows_left_ = windows_compared;
  shares_ = !shares_;
}

void SharingTrials::settle(bool shares, bool is_change) {
  shares_ = shares;
  to_beat_ = {};
  shortest_ = Clock::duration::max();
  windows_left_ = pause_ = is_change ? 4 * shortest_pause : std::min(4 * pause_, longest_pause);
}

}  // namespace ppl
