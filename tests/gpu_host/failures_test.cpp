// Each call to the driver, NVRTC and cuBLAS fails in turn. Nothing may leak, crash or break a rule.
#include <vector>

#include "gpu/compiler.hpp"
#include "gpu/cuda.hpp"
#include "tests/gpu_host/support.hpp"

namespace ppl::host_test {
namespace {

/// Whether the caller may never hear of this call's failure.
bool may_be_swallowed(const std::string& call) {
  // The last two are also made on the way to releasing something.
  for (const char* part : {"Destroy", "Free", "Unload", "Release", "PopCurrent", "SetLimit",
                           "PushCurrent", "StreamSynchronize"}) {
    if (call.find(part) != std::string::npos) return true;
  }
  return false;
}

/// `action` must make the same calls each time.
void fail_each_call(const std::function<void()>& action) {
  standin::reset();
  action();
  const std::vector<std::string> calls = standin::calls();
  REQUIRE(!calls.empty());
  for (std::int64_t turn = 0; turn < std::ssize(calls); ++turn) {
    const std::string& call = calls[turn];
    INFO("call ", turn, ", ", call);
    standin::reset();
    standin::fail_call(turn, unknown_error);
    const std::string failure = failure_of(action);
    CHECK(standin::failure_happened());
    if (!failure.empty() || !may_be_swallowed(call)) CHECK_SAYS(failure, call.c_str());
    Standin::check_clean();
  }
}

/// The first run fills the cache, so that the later ones are alike.
void fail_each_call_after_compiling(const std::function<void()>& action) {
  const Scratch folder;
  const Variable cache("PPL_CACHE_DIR", folder / "");
  action();
  fail_each_call(action);
}

TEST_CASE_FIXTURE(Standin, "in a fit") {
  fail_each_call_after_compiling([] {
    SVI svi = small_fit("cuda");
    svi.run(3);
    svi.gradients();
  });
}

TEST_CASE_FIXTURE(Standin, "in a timed fit whose minibatches have a stream of their own") {
  const Variable tuning("PPL_CUDA_TUNING", "least_landing_bytes=1");
  fail_each_call_after_compiling([] { small_fit("cuda", 4, true).run(2); });
}

TEST_CASE_FIXTURE(Standin, "in a product by cuBLAS") {
  fail_each_call_after_compiling([] { multiply_large("cuda", 256); });
}

TEST_CASE_FIXTURE(Standin, "in compiling") {
  for (const int capability : {90, 990}) {
    fail_each_call([&] {
      const Scratch folder;
      const Variable cache("PPL_CACHE_DIR", folder / "");
      gpu::Compiler(13000, capability).compile(R"(extern "C" __global__ void idle(char*) {})", {});
    });
  }
}

TEST_CASE_FIXTURE(Standin, "in the survey, which reports and never throws") {
  fail_each_call([] {
    gpu::Survey found;
    CHECK_NOTHROW(found = gpu::survey());
    const std::string problem = found.cards.empty() ? found.problem : found.cards[0].problem;
    if (!problem.empty()) throw FitError(problem);
  });
}

TEST_CASE_FIXTURE(Standin, "a fit goes on after a capture that failed") {
  SVI svi = small_fit("cuda");
  svi.step();
  // A handler makes a new program, whose first phase no check of the card has captured.
  const Scope scaled(Scale(2));
  svi.step();
  standin::fail_next("cuLaunchKernel", unknown_error);
  CHECK_SAYS(failure_of([&] { svi.gradients(); }), "cuLaunchKernel failed");
  const double loss = svi.gradients().loss;
  CHECK(svi.step() == doctest::Approx(loss));
}

}  // namespace
}  // namespace ppl::host_test
