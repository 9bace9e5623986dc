// How a test steers and inspects the stand-in for the CUDA driver, NVRTC and cuBLAS. The stand-in
// is no GPU: it runs kernels on the host, and refuses what NVIDIA's documentation forbids.
//
//   standin::reset({.free_bytes = 1 << 20});
//   standin::fail_call(3, 999);
//   CHECK_THROWS(fit_on("cuda"));
//   CHECK(standin::live().summary() == "");
//
// The three libraries that the back end loads keep their state in the one that defines these.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace ppl::standin {

/// In which a block's threads run from one barrier to the next, and a launch's blocks. Shuffled
/// blocks also run two at a time.
enum class Order : std::uint8_t { Forwards, Backwards, Shuffled };

/// PPL_STANDIN_ORDER: "forwards" (the default), "backwards" or "shuffled".
Order order_from_environment();

struct Settings {
  /// Both as 1000 * major + 10 * minor. A driver refuses the cubins of a later major version.
  int driver_version = 13000;
  int nvrtc_version = 13000;
  int devices = 1;
  /// As in 90 for sm_90.
  int capability = 90;
  int multiprocessors = 132;
  /// The value of CUcomputemode. 2 prohibits contexts.
  int compute_mode = 0;
  /// The most dynamic shared memory that a kernel may opt in to.
  int shared_bytes = 227 << 10;
  std::int64_t total_bytes = std::int64_t{80} << 30;
  /// Of each device, before this process uses it.
  std::int64_t free_bytes = std::int64_t{78} << 30;
  /// What a context and a cuBLAS handle take from the free memory. The figures are made up.
  std::int64_t context_bytes = 300 << 20;
  std::int64_t handle_bytes = 40 << 20;
  Order order = order_from_environment();
  /// If not, every launch succeeds and does nothing.
  bool runs_kernels = true;
};

/// Back to the start of a process, before cuInit: no objects, no calls, no planned failure.
void reset(const Settings& settings = {});

/// May be changed between calls.
Settings& settings();

/// The calls since `reset`, by exported name ("cuMemAlloc_v2"). Those that only turn an error code
/// into text are left out, and are never made to fail.
std::vector<std::string> calls();
std::int64_t count_calls(const std::string& name);

/// The call that is `later` calls from now (0 is the next), to any of the three libraries, returns
/// `error`. One that releases, waits, pops a context or ends a capture still has its effect, since
/// its caller could do nothing more. Any other has none.
void fail_call(std::int64_t later, int error);

/// Likewise, the next call with this name.
void fail_next(const std::string& name, int error);

/// Whether the failure last planned has happened.
bool failure_happened();

/// What has been made and not released. Objects that died with their context still count.
struct Live {
  /// The size of each.
  std::vector<std::int64_t> allocations;
  std::vector<std::int64_t> pinned_buffers;
  int streams = 0;
  int events = 0;
  int modules = 0;
  int graphs = 0;
  int executable_graphs = 0;
  int context_retains = 0;
  /// The depth of the calling thread's stack of contexts.
  int current_contexts = 0;
  int programs = 0;
  int handles = 0;

  /// As in "1 streams, 2 events". Empty if nothing is live.
  std::string summary() const;
};
Live live();

/// The rules broken since this was last called; `reset` does not clear them. Any that nobody takes
/// make the process exit with a failure, so a swallowed error code cannot hide one.
std::vector<std::string> take_violations();

struct ContextState {
  bool active = false;
  unsigned flags = 0;
  /// Those that were set, by the value of CUlimit.
  std::map<int, std::int64_t> limits;
};
/// A device's primary context.
ContextState context_state(int ordinal = 0);

struct Node {
  /// The kernel's, or that of the call which was captured ("cublasSgemm_v2").
  std::string name;
  /// Zero for anything but a kernel.
  int blocks = 0;
  int threads = 0;
  std::int64_t shared_bytes = 0;
};
/// The nodes of the graph that was launched last, in order.
std::vector<Node> last_graph();

/// Whether the stand-in cuBLAS is loaded in this process now.
bool cublas_loaded();

}  // namespace ppl::standin
