// Tensors whose axes have names. They broadcast by plate, never by position.
//
// The functions here leave a tensor untouched where they can, since a minibatch that is transposed
// or reshaped is no longer sparse. A gap is an element whose data are missing.
#pragma once

#include <functional>
#include <limits>
#include <span>

#include "lang/variables/inputs.hpp"
#include "ppl/tensor.hpp"

namespace ppl::spec {

/// Marks an axis of length 1 that a reduction left behind.
inline constexpr PlateId unit_axis = std::numeric_limits<PlateId>::max();

struct Array {
  /// `axes` without any `unit_axis`.
  PlateIds plates() const;
  bool has(PlateId plate) const;
  int axis_of(PlateId plate) const;

  Tensor tensor;
  /// The plate of each axis of `tensor`.
  PlateIds axes{};
  /// Whether the values depend on a latent or a param.
  bool latent = false;
  /// Whether the axes are in the order of a data matrix. Other operands are then transposed to
  /// match, so that the matrix stays sparse.
  bool in_matrix_order = false;
  /// A mask in the shape of `tensor`, false at each gap. Undefined if there are no gaps.
  Tensor present{};
  /// For text and for an indexing column, the position of each element among `levels`, in the shape
  /// of `tensor`.
  Tensor codes{};
  Levels levels{};
  /// Whether `tensor` holds nothing but the codes.
  bool is_text = false;
};

/// `x` with the same change made to each of its tensors.
Array mapped(Array x, const std::function<Tensor(const Tensor&)>& change);
/// The values of `x`, with `filler` in each gap.
Tensor where_present(const Array& x, double filler);
/// `x` with 1 in each gap of data. That value is harmless in most formulas, whereas NaN times 0
/// would spoil the gradients of the rows that are present.
Array filled(Array x);
/// The mask `x.present` as an array of its own, reduced over the plates `across`: it is false where
/// any element along them is missing.
Array presence(const Array& x, const PlateIds& across = {});
/// Marks as missing the elements of `result` that are missing from any of `parts`.
void inherit_gaps(Array& result, std::span<const Array> parts);
/// Marks as missing all that follows a missing element along a plate.
void carry_gaps_forward(Array& x, PlateId plate);

/// The tensor of `x`, laid out to broadcast against a tensor over `plates`, which must include the
/// plates of `x`. If `x` has all of `plates`, the result has exactly their shape.
Tensor align(const Array& x, const PlateIds& plates);

/// `x` broadcast to `plates`, which have this `shape` and include the plates of `x`.
Array spread(const Array& x, const PlateIds& plates, const Shape& shape, DType precision);

/// An array with no tensor yet, over all the plates of `parts`.
Array joint_layout(std::span<const Array> parts);

/// The precision in which to compute an array like `layout`. What depends on data alone is computed
/// in float64 and rounded afterwards, unless it is as large as a matrix of counts may be.
DType working_precision(const Array& layout, const Inputs& inputs);

/// `result`, a reduction of `x` over `plate` that kept the axis, as an array without gaps.
Array reduced(Array x, PlateId plate, Tensor result);

Array multiply(const Array& a, const Array& b);
/// The sum over `plate` of `a * b`, which must both have that plate. A gap in either leaves a gap
/// in the result.
Array dot(const Array& a, const Array& b, PlateId plate);

}  // namespace ppl::spec
