// Threads that pick up work within a microsecond while a fit runs, and sleep when it does not.
#pragma once

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

#include "device/sharing_trials.hpp"

namespace ppl {

class ThreadPool {
 public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  /// Starts helpers until there are this many threads, the caller's included.
  void reserve(int threads);
  int threads() const { return static_cast<int>(helpers_.size()) + 1; }

  /// Calls `task(i)` for each i below `count`, and waits for them. Any thread may take any of them,
  /// so a helper that gets no core holds nothing up, and the caller takes them all where that is
  /// faster.
  template <class Task>
  void run(int count, const Task& task) {
    run(count, &task, [](const void* erased, int i) { (*static_cast<const Task*>(erased))(i); });
  }

 private:
  using Call = void (*)(const void*, int);

  void run(int count, const void* task, Call call);
  void share(int count, const void* task, Call call);
  bool take_one();
  void help();

  std::vector<std::thread> helpers_;
  SharingTrials trials_;
  const void* task_ = nullptr;
  Call call_ = nullptr;
  /// The job's number, its count of tasks and the next one to take, in 32, 16 and 16 bits.
  alignas(64) std::atomic<std::uint64_t> ticket_ = 0;
  alignas(64) std::atomic<int> unfinished_ = 0;
  alignas(64) std::atomic<int> sleepers_ = 0;
  std::atomic<int> alarm_ = 0;
  std::atomic<bool> stopping_ = false;
};

}  // namespace ppl
