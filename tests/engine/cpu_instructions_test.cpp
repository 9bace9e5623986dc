// The instructions that generated loops run for each vector, counted by single-stepping them.
#ifdef __x86_64__

#include <doctest/doctest.h>
#include <ucontext.h>
#include <x86intrin.h>

#include <csignal>

#include "cpu/generate.hpp"
#include "ppl/eval.hpp"
#include "tests/engine/harness.hpp"
#include "tests/engine/mappings.hpp"

namespace ppl::test {
namespace {

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): a signal handler reads them.
std::vector<std::pair<greg_t, greg_t>> generated_pages;
volatile std::sig_atomic_t steps_in_them = 0;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

void count_step(int /*signal*/, siginfo_t* /*info*/, void* context) {
  const greg_t at = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP];
  for (const auto& [begin, end] : generated_pages) {
    if (begin <= at && at < end) steps_in_them = steps_in_them + 1;
  }
}

[[gnu::noinline]] void toggle_single_steps() {
  constexpr std::uint64_t trap_flag = 0x100;
  __writeeflags(__readeflags() ^ trap_flag);
}

/// `x` is a few long rows of ones.
double instructions_per_vector(const std::function<Tensor(const Tensor& x)>& kernel) {
  const Tensors x{ones({4, 384})};
  Function f = compile([&](const Tensors& in) { return Tensors{kernel(in[0])}; }, x,
                       {.threads = 1, .device = "cpu"});
  const Tensors given{eval(x[0])};
  f(given);
  generated_pages.clear();
  for (const Mapping& mapping : executable_mappings()) {
    if (mapping.is_generated) generated_pages.emplace_back(mapping.begin, mapping.end);
  }
  struct sigaction counting{};
  struct sigaction before{};
  counting.sa_sigaction = count_step;
  counting.sa_flags = SA_SIGINFO;
  sigaction(SIGTRAP, &counting, &before);
  steps_in_them = 0;
  toggle_single_steps();
  f(given);
  toggle_single_steps();
  sigaction(SIGTRAP, &before, nullptr);
  return steps_in_them /
         (static_cast<double>(4 * x[0].size()) / double(cpu::chosen_vector_bytes()));
}

void check_instructions(const std::function<Tensor(const Tensor& x)>& kernel, double most_in_avx512,
                        double most_in_avx2) {
  for_each_instruction_set([&] {
    if (!cpu::can_generate_code()) return;
    const double count = instructions_per_vector(kernel);
    // With fewer, the interpreter did the work.
    CHECK(count > 1);
    CHECK(count <
          (cpu::chosen_vector_bytes() == cpu::native::zmm_bytes ? most_in_avx512 : most_in_avx2));
  });
}

TEST_CASE("generated loops keep to their counts of instructions") {
  check_instructions([](const Tensor& x) { return sum(exp(x), -1); }, 20, 35);
  check_instructions([](const Tensor& x) { return sum(x * x, 0); }, 5.5, 12.5);
  check_instructions([](const Tensor& x) { return max(x, -1); }, 7.5, 5.5);
  const Tensor table = eval(cast(arange(20), DType::Float32));
  check_instructions([&](const Tensor& x) { return sum(take(table, cast(x, DType::Int64))); }, 12,
                     55);
}

}  // namespace
}  // namespace ppl::test

#endif
