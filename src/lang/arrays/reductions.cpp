#include "lang/arrays/reductions.hpp"

#include "ppl/ops.hpp"

namespace ppl::spec {
namespace {

const Monoid summing{sum, ppl::operator+, 0};

/// What each element contributes to a fold.
using Term = std::function<Tensor(const Array&)>;
/// Reduces the terms of all rows, and keeps the axis.
using Fold = std::function<Tensor(const Monoid&, const Term&)>;

Tensor reduce_terms(const Monoid& monoid, const Term& term, Array x, PlateId plate) {
  x.tensor = term(x);
  return monoid.reduce(where_present(x, monoid.neutral), x.axis_of(plate), keepdims);
}

/// Applies a reduction to the values that are present. `like` has the axes of those values, and has
/// missing elements if they may.
Array reduce_present(const Reduction& how, const Fold& fold, const Array& like, PlateId plate,
                     std::int64_t size) {
  const auto folder = [&](const Monoid& monoid, const ReducedValues::Map& map) {
    return fold(monoid, [&](const Array& x) { return map(x.tensor); });
  };
  if (!like.present.defined()) return reduced(like, plate, how.apply({folder, size}));
  const Tensor count =
      fold(summing, [](const Array& x) { return cast(x.present, x.tensor.dtype()); });
  Array result = reduced(like, plate, how.apply({folder, count}));
  result.present = count >= how.fewest;
  return result;
}

}  // namespace

Tensor ReducedValues::sum(const Map& map) const { return fold(summing, map); }

Array reduce(const Reduction& how, const Array& x, PlateId plate) {
  Array counted = x;
  if (x.latent) counted.present = {};
  const Fold fold = [&](const Monoid& monoid, const Term& term) {
    return reduce_terms(monoid, term, counted, plate);
  };
  Array result = reduce_present(how, fold, counted, plate, x.tensor.size(x.axis_of(plate)));
  if (x.latent) result.present = presence(x, {plate}).present;
  return result;
}

Array reduce_all_rows(const Reduction& how, const RowFunction& operand, PlateId plate,
                      const Inputs& inputs) {
  const Fold fold = [&](const Monoid& monoid, const Term& term) {
    Tensor total;
    for_each_slice(inputs, {plate}, [&](RowSlice& rows) {
      // Slices are folded in float64, where a sum of millions of rows keeps its digits.
      Array x = operand(rows);
      x.tensor = cast(x.tensor, DType::Float64);
      const Tensor part = reduce_terms(monoid, term, x, plate);
      total = computed(total.defined() ? monoid.merge(total, part) : part);
    });
    return total;
  };
  RowSlice first_row(inputs, plate, {0, 1});
  const std::int64_t size = inputs.plates[plate].size();
  return mapped(reduce_present(how, fold, operand(first_row), plate, size), computed);
}

}  // namespace ppl::spec
