// What the sampler did on its way to each draw, under the names of ArviZ's "sample_stats".
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "data/draw_store.hpp"
#include "io/write/draws_writer.hpp"
#include "ppl/posterior.hpp"

namespace ppl {

struct SampleStat {
  std::string_view name;
  double DrawStatistics::* field;
  DType stored_as = DType::Float64;

  /// For the first `count` draws of a posterior that has chains, numbered as it numbers them.
  std::vector<double> values(const Posterior& posterior, std::int64_t count) const;
};

std::span<const SampleStat> sample_stats();

/// For so many draws of each chain. It writes nothing for a guide.
void write_sample_stats(io::DrawsWriter& file, const Posterior& posterior, int draws);

}  // namespace ppl
