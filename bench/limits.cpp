// What one core of this machine can do at most, found with none of ppl's code.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

#include "workloads.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "limits.cpp"
#define HWY_DISABLED_TARGETS \
  (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | HWY_SSSE3 | (HWY_AVX3 - 1))
#include <hwy/foreach_target.h>  // NOLINT(misc-header-include-cycle): it compiles this file again.
// After it.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace bench::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<float>;
constexpr std::size_t lanes = hn::MaxLanes(Tag());

// Each returns how much it did, and leaves a result in `numbers` so that none can be skipped.

double multiply_adds(std::vector<float>& numbers) {
  constexpr int chains = 12;
  constexpr int rounds = 100'000;
  const Tag tag;
  hn::Vec<Tag> sums[chains];
  for (int i = 0; i < chains; ++i) sums[i] = hn::Set(tag, numbers[i]);
  const auto half = hn::Set(tag, 0.5F);
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (auto& sum : sums) sum = hn::MulAdd(sum, half, half);
  }
  for (int i = 0; i < chains; ++i) numbers[i] = hn::GetLane(sums[i]);
  return 2.0 * chains * rounds * lanes;
}

double exponentials(std::vector<float>& numbers) {
  constexpr int rounds = 200;
  const Tag tag;
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < numbers.size(); i += lanes)
      hn::StoreU(hn::Exp(tag, hn::Neg(hn::LoadU(tag, &numbers[i]))), tag, &numbers[i]);
  }
  return static_cast<double>(numbers.size()) * rounds;
}

double bytes_moved(std::vector<float>& numbers) {
  const std::size_t rounds = std::max<std::size_t>((1 << 24) / numbers.size(), 1);
  const Tag tag;
  for (std::size_t round = 0; round < rounds; ++round) {
#pragma GCC unroll 4
    for (float* at = numbers.data(); at != numbers.data() + numbers.size(); at += lanes)
      hn::StoreU(hn::Neg(hn::LoadU(tag, at)), tag, at);
  }
  return 8 * static_cast<double>(numbers.size() * rounds);
}

}  // namespace
}  // namespace bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bench {
namespace {

HWY_EXPORT(multiply_adds);
HWY_EXPORT(exponentials);
HWY_EXPORT(bytes_moved);

double best_rate(double (*work)(std::vector<float>&), std::size_t bytes) {
  std::vector<float> numbers(bytes / sizeof(float), 1);
  double best = 0;
  for (int attempt = 0; attempt < 20; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    const double done = work(numbers);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best = std::max(best, done / taken.count());
  }
  return best;
}

}  // namespace

void limits(const Arguments& arguments) {
  if (!arguments.words.empty()) throw WrongArguments();
  std::printf(R"({"run": "limits", "flops_per_s": %.4g, "exps_per_s": %.4g, )"
              R"("cache_bytes_per_s": %.4g, "memory_bytes_per_s": %.4g})"
              "\n",
              best_rate(HWY_DYNAMIC_DISPATCH(multiply_adds), 64),
              best_rate(HWY_DYNAMIC_DISPATCH(exponentials), 16 << 10),
              best_rate(HWY_DYNAMIC_DISPATCH(bytes_moved), 128 << 10),
              best_rate(HWY_DYNAMIC_DISPATCH(bytes_moved), 256 << 20));
}

}  // namespace bench
#endif
