#include "lang/variables/fingerprint.hpp"

#include <algorithm>

#include "lang/variables/rounding.hpp"
#include "ppl/eval.hpp"
#include "workflow/fingerprint.hpp"

namespace ppl::spec {
namespace {

/// Digits that the fit's precision lacks count only where the variation lies in them.
std::vector<double> significant_values(const Tensor& values, DType precision) {
  std::vector<double> all = to_vector(values);
  if (precision == DType::Float32 && values.rank() > 0 && values.dtype() == DType::Float64 &&
      !erased_by_float32(values))
    std::ranges::transform(all, all.begin(), [](double x) { return static_cast<float>(x); });
  return all;
}

}  // namespace

Identity::Entries::value_type fingerprint(const Variable& variable, const Inputs& inputs,
                                          Ranks* ranks) {
  Hash hash;
  const auto add = [&](const WholeArray& stored) {
    hash.add(std::ssize(stored.plates));
    if (stored.values.defined()) hash.add(significant_values(stored.values, inputs.precision));
    if (stored.matrix) add_matrix(hash, *stored.matrix, ranks);
  };
  hash.add(inputs.describe(variable.plates));
  add(variable.numbers);
  add(variable.codes);
  add_labels(hash, variable.levels.texts);
  std::ranges::for_each(variable.gaps, add);
  return {std::string(Identity::values_of) + variable.full_name(), hash.hexadecimal()};
}

Identity::Entries fingerprints(const Inputs& inputs, Ranks* ranks) {
  Identity::Entries result;
  for (const PlateInfo& plate : inputs.plates) {
    Hash hash;
    add_labels(hash, plate.labels);
    result[std::string(Identity::labels_of) + plate.name] = hash.hexadecimal();
  }
  for (const Variable& variable : inputs.variables)
    result.insert(fingerprint(variable, inputs, ranks));
  return result;
}

}  // namespace ppl::spec
