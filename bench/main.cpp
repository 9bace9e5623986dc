// ppl-bench runs one workload, and prints what it cost as one line of JSON.
#include <algorithm>
#include <array>
#include <charconv>
#include <iostream>
#include <optional>
#include <string_view>

#include "ppl/error.hpp"
#include "workloads.hpp"

namespace {

struct Family {
  std::string_view name;
  std::string_view usage;
  void (*run)(const bench::Arguments&);
};

constexpr std::array families = {
    Family{"poisson_softmax", "{small,atlas} {map,mean-field}", bench::poisson_softmax},
    Family{"neuron", "STEPS", bench::neuron},
    Family{"rollout", "HORIZON", bench::rollout},
    Family{"matching", "NODES", bench::matching},
    Family{"koopman", "ROWS", bench::koopman},
};

int usage() {
  for (const Family& family : families) {
    std::cerr << "usage: ppl-bench [OPTION...] " << family.name << ' ' << family.usage << '\n';
  }
  std::cerr << "options: --device NAME, --memory MIB (a budget), --plan (print it, take no step)\n";
  return 2;
}

std::optional<std::string> take_option(std::vector<std::string>& words, std::string_view name) {
  const auto flag = std::ranges::find(words, name);
  if (flag == words.end()) return std::nullopt;
  if (flag + 1 == words.end()) throw bench::WrongArguments();
  std::string value = flag[1];
  words.erase(flag, flag + 2);
  return value;
}

std::int64_t mebibytes(const std::string& text) {
  double count = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || !(count >= 0 && count < 0x1p40)) {
    throw bench::WrongArguments();
  }
  return static_cast<std::int64_t>(count * (1 << 20));
}

}  // namespace

int main(int argc, char** argv) try {
  bench::Arguments arguments{.words = {argv + 1, argv + argc}};
  auto& words = arguments.words;
  arguments.device = take_option(words, "--device").value_or("auto");
  arguments.memory = mebibytes(take_option(words, "--memory").value_or("0"));
  arguments.plan_only = std::erase(words, "--plan") > 0;
  for (const Family& family : families) {
    if (words.empty() || family.name != words.front()) continue;
    words.erase(words.begin());
    family.run(arguments);
    return 0;
  }
  return usage();
} catch (const bench::WrongArguments&) {
  return usage();
} catch (const ppl::Error& error) {
  std::cerr << "ppl-bench: " << error.what() << '\n';
  return 3;
}
