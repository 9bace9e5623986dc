#include "spec/fingerprint.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ppl/eval.hpp"
#include "spec/data/selection.hpp"
#include "spec/hash.hpp"

namespace ppl::spec {
namespace {

void add_labels(Hash& hash, const io::Labels& labels) {
  constexpr std::int64_t part = 4096;
  hash.add(labels.size());
  if (labels.is_numbered()) return;
  for (std::int64_t begin = 0; begin < labels.size(); begin += part) {
    for (const std::string& label : labels.slice(begin, std::min(begin + part, labels.size()))) {
      hash.add(label);
    }
  }
}

void add_stored(Hash& hash, const Stored& stored) {
  hash.add(std::ssize(stored.plates));
  if (stored.values.defined()) hash.add(to_vector(stored.values));
  if (!stored.matrix) return;
  for_each_row(*stored.matrix, [&](std::int64_t, auto columns, auto values) {
    hash.add(std::ssize(values));
    hash.add_bytes(std::as_bytes(columns));
    hash.add_bytes(std::as_bytes(values));
  });
}

}  // namespace

std::map<std::string, std::uint64_t> fingerprints(const Inputs& inputs) {
  std::map<std::string, std::uint64_t> result;
  for (const PlateInfo& plate : inputs.plates) {
    Hash hash;
    add_labels(hash, plate.labels);
    result[fmt::format("the labels of plate \"{}\"", plate.name)] = hash.value();
  }
  for (const Variable& variable : inputs.variables) {
    Hash hash;
    hash.add(inputs.describe(variable.plates));
    add_stored(hash, variable.numbers);
    add_stored(hash, variable.codes);
    add_labels(hash, variable.levels.texts);
    for (const Stored& gaps : variable.gaps) add_stored(hash, gaps);
    result[fmt::format("the values of \"{}\"", variable.full_name())] = hash.value();
  }
  return result;
}

}  // namespace ppl::spec
