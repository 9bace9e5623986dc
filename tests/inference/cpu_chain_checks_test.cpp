// R-hat and the effective sample sizes, against those of ArviZ 0.23.4 on the same numbers.
#include <random>

#include "inference/posterior/convergence.hpp"
#include "tests/support/inference.hpp"

namespace ppl::test {
namespace {

/// Autoregressions on uniform noise. Chain j is stretched by 1 + j `stretch`, and moved by j
/// `shift`.
struct Autoregressions {
  Numbers interleaved() const {
    std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed)
    Numbers draws(chains * length);
    for (std::int64_t chain = 0; chain < chains; ++chain) {
      double x = 0;
      for (std::int64_t i = 0; i < length; ++i) {
        x = memory * x + double(random()) / double(std::minstd_rand::modulus) - 0.5;
        draws[i * chains + chain] = x * (1 + stretch * double(chain)) + shift * double(chain);
      }
    }
    return draws;
  }

  std::int64_t chains, length;
  double memory, shift, stretch;
};

TEST_CASE("R-hat and the effective sample sizes are ArviZ's") {
  const std::vector<std::pair<Autoregressions, Convergence>> cases{
      {{4, 500, 0, 0, 0}, {2096.25005, 1979.27509, 0.999201151}},
      {{4, 500, 0.9, 0, 0}, {116.76767, 235.458552, 1.03063129}},
      {{3, 200, 0.5, 0.2, 0}, {21.6535286, 135.5779, 1.11699642}},
      {{4, 300, 0.3, 0, 1}, {698.779656, 58.4977009, 1.18959676}},
      {{2, 400, -0.6, 0, 0}, {2322.47199, 746.673654, 0.998636227}},
  };
  for (const auto& [series, expected] : cases) {
    INFO("memory ", series.memory);
    const Convergence found = ConvergenceCheck(series.chains, series.length)(series.interleaved());
    check_close({found.ess_bulk, found.ess_tail, found.r_hat},
                {expected.ess_bulk, expected.ess_tail, expected.r_hat}, 1e-6);
  }
}

TEST_CASE("the error of an sd follows from the kurtosis and the autocorrelation") {
  constexpr double count = 40'000;
  // Uniform noise has a kurtosis of 1.8.
  const SdPrecision independent = ConvergenceCheck(4, 10'000).precision_of_sd(
      Autoregressions{4, 10'000, 0, 0, 0}.interleaved());
  CHECK(std::abs(independent.error / (std::sqrt(0.8 / count) / 2) - 1) < 0.05);
  // The squares of an autoregression have the square of its memory.
  const SdPrecision sticky = ConvergenceCheck(4, 10'000).precision_of_sd(
      Autoregressions{4, 10'000, 0.8, 0, 0}.interleaved());
  CHECK(std::abs(sticky.ess / (count * (1 - 0.64) / (1 + 0.64)) - 1) < 0.15);
}

}  // namespace
}  // namespace ppl::test
