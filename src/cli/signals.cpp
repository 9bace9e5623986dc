#include "cli/signals.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>

namespace ppl::cli {
namespace {

/// Wrappers such as `timeout` send a signal to the process and again to its group, as one request.
constexpr std::int64_t echo_milliseconds = 200;
constexpr std::int64_t never = -1;

std::atomic<bool> deferred = false;
std::atomic<std::int64_t> first_signal_at = never;

extern "C" void on_stop_signal(int /*signal*/) {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const std::int64_t now = time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  std::int64_t first = never;
  const bool is_first = first_signal_at.compare_exchange_strong(first, now);
  if (deferred && (is_first || now - first < echo_milliseconds)) return;
  _exit(interrupted_status);
}

}  // namespace

void catch_stop_signals() {
  struct sigaction action = {};
  action.sa_handler = on_stop_signal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // A write past `ulimit -f` then fails with a message, as one to a full disk does.
  signal(SIGXFSZ, SIG_IGN);
}

void defer_first_stop() { deferred = true; }

bool stop_requested() { return first_signal_at != never; }

}  // namespace ppl::cli
