#include "device/thread_pool.hpp"

#include <hwy/cache_control.h>

#include <chrono>
#include <system_error>

namespace ppl {
namespace {

/// Long enough to bridge the loading of a minibatch, after which waking would cost more than it
/// saves.
constexpr std::chrono::milliseconds patience{2};

bool has_work(std::uint64_t ticket) { return (ticket & 0xFFFF) < (ticket >> 16 & 0xFFFF); }

/// Spins briefly, then offers the core to others. Returns whether `done` came true.
template <class Done>
bool spin(const Done& done) {
  for (int i = 0; i < 256; ++i) {
    if (done()) return true;
    hwy::Pause();
  }
  std::this_thread::yield();
  return false;
}

}  // namespace

ThreadPool::~ThreadPool() {
  stopping_ = true;
  ++alarm_;
  alarm_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void ThreadPool::reserve(int threads) {
  try {
    while (std::ssize(helpers_) + 1 < threads) helpers_.emplace_back([this] { help(); });
  } catch (const std::system_error&) {
    return;  // Fewer threads take the same tasks, and give the same bits.
  }
}

void ThreadPool::run(int count, const void* task, Call call) {
  const auto start = std::chrono::steady_clock::now();
  if (trials_.shares()) {
    share(count, task, call);
  } else {
    for (int i = 0; i < count; ++i) call(task, i);
  }
  trials_.note(start, std::chrono::steady_clock::now());
}

void ThreadPool::share(int count, const void* task, Call call) {
  task_ = task;
  call_ = call;
  unfinished_.store(count - 1, std::memory_order_relaxed);
  const std::uint64_t job = (ticket_.load(std::memory_order_relaxed) >> 32) + 1;
  ticket_ = job << 32 | static_cast<std::uint64_t>(count) << 16 | 1;
  if (sleepers_ > 0) {
    ++alarm_;
    alarm_.notify_all();
  }
  call(task, 0);
  while (take_one()) continue;
  while (!spin([&] { return unfinished_.load(std::memory_order_acquire) == 0; })) continue;
}

bool ThreadPool::take_one() {
  std::uint64_t ticket = ticket_.load(std::memory_order_relaxed);
  while (has_work(ticket)) {
    if (!ticket_.compare_exchange_weak(ticket, ticket + 1, std::memory_order_acquire)) continue;
    call_(task_, static_cast<int>(ticket & 0xFFFF));
    unfinished_.fetch_sub(1, std::memory_order_release);
    return true;
  }
  return false;
}

void ThreadPool::help() {
  auto last_work = std::chrono::steady_clock::now();
  while (!stopping_) {
    if (spin([&] { return take_one(); })) {
      last_work = std::chrono::steady_clock::now();
    } else if (std::chrono::steady_clock::now() - last_work > patience) {
      const int alarm = alarm_;
      ++sleepers_;
      if (!has_work(ticket_) && !stopping_) alarm_.wait(alarm);
      --sleepers_;
      last_work = std::chrono::steady_clock::now();
    }
  }
}

}  // namespace ppl
