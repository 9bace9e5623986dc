#include "spec/fingerprint.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "ppl/eval.hpp"
#include "spec/hash.hpp"

namespace ppl::spec {
namespace {

constexpr std::int64_t elements_per_block = 1 << 17;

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

void add_matrix(Hash& hash, const Data& matrix) {
  const bool sparse = matrix.info().layout == Layout::Sparse;
  const std::int64_t block = std::clamp<std::int64_t>(
      elements_per_block / std::max<std::int64_t>(matrix.columns(), 1), 1, matrix.rows());
  std::vector<float> values(sparse ? matrix.source().capacity(block) : block * matrix.columns());
  std::vector<std::int32_t> columns(sparse ? values.size() : 0);
  std::vector<std::int64_t> offsets(sparse ? block + 1 : 0);
  std::vector<std::int64_t> rows;
  for (std::int64_t begin = 0; begin < matrix.rows(); begin += block) {
    rows.resize(std::min(block, matrix.rows() - begin));
    std::iota(rows.begin(), rows.end(), begin);
    matrix.source().read(rows, {values, columns, offsets});
    if (!sparse) {
      hash.add_bytes(std::as_bytes(std::span(values).first(rows.size() * matrix.columns())));
      continue;
    }
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const std::int64_t count = offsets[row + 1] - offsets[row];
      hash.add(count);
      hash.add_bytes(std::as_bytes(std::span(columns).subspan(offsets[row], count)));
      hash.add_bytes(std::as_bytes(std::span(values).subspan(offsets[row], count)));
    }
  }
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
    if (variable.matrix) add_matrix(hash, *variable.matrix);
    if (variable.values.defined()) hash.add(to_vector(variable.values));
    result[fmt::format("the values of \"{}\"", variable.name)] = hash.value();
  }
  return result;
}

}  // namespace ppl::spec
