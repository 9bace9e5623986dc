// What ranks tell each other, all built on their one sum.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ppl/ranks.hpp"

namespace ppl {

/// Null for one process, however it is given.
inline Ranks* if_several(const std::shared_ptr<Ranks>& ranks) {
  return ranks && ranks->size() > 1 ? ranks.get() : nullptr;
}

inline double total(Ranks& ranks, double own) {
  ranks.sum(std::span(&own, 1));
  return own;
}

inline bool on_any(Ranks& ranks, bool own) { return total(ranks, own ? 1 : 0) > 0; }

/// Each rank's number, in their order.
inline std::vector<double> from_each(Ranks& ranks, double own) {
  std::vector<double> all(ranks.size());
  all[ranks.rank()] = own;
  ranks.sum(std::span(all));
  return all;
}

/// Rank 0's text.
inline std::string from_first(Ranks& ranks, const std::string& own) {
  std::vector<float> letters(
      static_cast<std::size_t>(from_each(ranks, double(own.size())).front()));
  if (ranks.rank() == 0) letters.assign(own.begin(), own.end());
  ranks.sum(std::span(letters));
  return {letters.begin(), letters.end()};
}

}  // namespace ppl
