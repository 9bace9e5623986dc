#include "results/sample_stats.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "inference/posterior/source.hpp"

namespace ppl {

std::vector<double> SampleStat::values(const Posterior& posterior, std::int64_t count) const {
  const StoredDraws& draws = *posterior.source().stored_draws();
  std::vector<double> all(count);
  for (std::int64_t i = 0; i < count; ++i) {
    all[i] = draws.statistics(i % draws.count()).*field;
    if (stored_as == DType::Bool) all[i] = std::min(all[i], 1.0);
  }
  return all;
}

std::span<const SampleStat> sample_stats() {
  static constexpr std::array<SampleStat, statistics_width> table{{
      {"lp", &DrawStatistics::log_density},
      {"energy", &DrawStatistics::energy},
      {"acceptance_rate", &DrawStatistics::acceptance},
      {"step_size", &DrawStatistics::step_size},
      {"n_steps", &DrawStatistics::leapfrogs, DType::Int64},
      {"tree_depth", &DrawStatistics::depth, DType::Int64},
      {"diverging", &DrawStatistics::divergences, DType::Bool},
  }};
  return table;
}

void write_sample_stats(io::DrawsWriter& file, const Posterior& posterior, int draws) {
  const std::optional<Posterior::Chains> chains = posterior.chains();
  if (!chains) return;
  std::vector<io::DrawsWriter::Variable> variables;
  for (const SampleStat& stat : sample_stats())
    variables.push_back({std::string(stat.name), {}, stat.stored_as});
  file.begin_group("sample_stats", {chains->count, draws}, variables);
  const int count = chains->count * draws;
  for (const SampleStat& stat : sample_stats()) {
    const std::vector<double> values = stat.values(posterior, count);
    for (int i = 0; i < count; ++i) file.write(std::string(stat.name), i, {}, {}, {&values[i], 1});
  }
}

}  // namespace ppl
