#include "io/hdf5/watchdog.hpp"

#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <utility>

namespace ppl::io::hdf5 {
namespace {

constexpr int least_patience = 3;

thread_local const char* own_location = nullptr;
/// Of the call that is under way on any thread, and the seconds of the CPU that it has taken.
std::atomic<const char*> busy_location = nullptr;
std::atomic<int> busy_seconds = 0;
std::atomic<int> patience = least_patience;
std::atomic<int> exit_status = 0;

[[noreturn]] void end_process(const char* location, const char* fault) {
  for (const char* part : {"error: ", location, ": the HDF5 library ", fault,
                           " on this file, which must be damaged; copy or download it again\n"}) {
    if (write(STDERR_FILENO, part, std::strlen(part)) < 0) break;
  }
  _exit(exit_status);
}

extern "C" void on_fault(int signal) {
  if (own_location != nullptr) end_process(own_location, "crashed");
  std::raise(signal);  // The handler has been reset, so this is the usual crash.
}

extern "C" void on_second(int /*signal*/) {
  const char* location = busy_location;
  if (location != nullptr && ++busy_seconds > patience) end_process(location, "has stalled");
}

}  // namespace

void end_process_on_faults(int status) {
  exit_status = status;
  // A crash may be that of an endless recursion, which leaves no stack for the handler.
  static std::array<char, 1 << 16> spare_stack;
  const stack_t stack{.ss_sp = spare_stack.data(), .ss_flags = 0, .ss_size = spare_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_handler = on_fault;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_ONSTACK);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGABRT}) sigaction(fault, &action, nullptr);

  // The timer counts work and not waiting, so a slow disk is no stall.
  action.sa_handler = on_second;
  action.sa_flags = SA_RESTART;
  sigaction(SIGVTALRM, &action, nullptr);
  const itimerval each_second{.it_interval = {1, 0}, .it_value = {1, 0}};
  setitimer(ITIMER_VIRTUAL, &each_second, nullptr);
}

Watched::Watched(const char* location) : outer_(std::exchange(own_location, location)) {
  busy_seconds = 0;
  busy_location = location;
}

Watched::~Watched() { busy_location = own_location = outer_; }

void expect_file_of(double bytes) {
  // One call may unpack the whole file, if that is a single chunk.
  constexpr double bytes_per_second = 2e6;
  const int seconds = least_patience + static_cast<int>(bytes / bytes_per_second);
  if (seconds > patience) patience = seconds;
}

}  // namespace ppl::io::hdf5
