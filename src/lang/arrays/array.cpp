#include "lang/arrays/array.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "ppl/ops.hpp"

namespace ppl::spec {
namespace {

PlateIds without(PlateIds plates, PlateId plate) {
  std::erase(plates, plate);
  return plates;
}

/// Whether NumPy's broadcasting already puts each axis of `x` under its plate.
bool lines_up(const Array& x, const PlateIds& plates) {
  return x.axes.size() <= plates.size() &&
         std::equal(x.axes.rbegin(), x.axes.rend(), plates.rbegin(),
                    [](PlateId axis, PlateId plate) { return axis == unit_axis || axis == plate; });
}

/// `matmul` of two arrays that share `plate` alone. `right` has at most one other.
Array product(const Array& left, const Array& right, PlateId plate) {
  PlateIds left_axes = without(left.plates(), plate);
  PlateIds right_axes = without(right.plates(), plate);
  PlateIds axes = left_axes;
  axes.insert(axes.end(), right_axes.begin(), right_axes.end());
  left_axes.push_back(plate);
  right_axes.insert(right_axes.begin(), plate);
  return {.tensor = matmul(align(left, left_axes), align(right, right_axes)),
          .axes = axes,
          .latent = left.latent || right.latent};
}

/// Whether `a` suits the left of a product better than `b`.
bool goes_left(const Array& a, const Array& b, PlateId plate) {
  const PlateIds a_free = without(a.plates(), plate);
  const PlateIds b_free = without(b.plates(), plate);
  if (a_free.size() > 1 || b_free.size() > 1) return a_free.size() > 1;
  // A data matrix, or one that meets a vector, goes to the side where it needs no transpose.
  if (a.in_matrix_order || b_free.empty()) return a.plates().back() == plate;
  if (b.in_matrix_order || a_free.empty()) return b.plates().back() != plate;
  return a_free.front() < b_free.front();
}

}  // namespace

PlateIds Array::plates() const { return without(axes, unit_axis); }

bool Array::has(PlateId plate) const { return std::ranges::count(axes, plate) > 0; }

int Array::axis_of(PlateId plate) const {
  return static_cast<int>(std::ranges::find(axes, plate) - axes.begin());
}

Tensor align(const Array& x, const PlateIds& plates) {
  if (lines_up(x, plates)) return x.tensor;

  std::vector<int> order;
  Shape shape;
  for (const PlateId plate : plates) {
    if (plate != unit_axis && x.has(plate)) {
      order.push_back(x.axis_of(plate));
      shape.push_back(x.tensor.shape()[static_cast<std::size_t>(order.back())]);
    } else if (!shape.empty()) {
      shape.emplace_back(1);
    }
  }
  Tensor result = x.tensor;
  if (!std::ranges::is_sorted(order)) {
    for (std::size_t axis = 0; axis < x.axes.size(); ++axis) {
      if (x.axes[axis] == unit_axis) order.push_back(static_cast<int>(axis));
    }
    result = transpose(result, order);
  }
  return result.shape() == shape ? result : reshape(result, shape);
}

Array spread(const Array& x, const PlateIds& plates, const Shape& shape, DType precision) {
  Array result = mapped(x, [&](const Tensor& part) {
    Tensor aligned = align({.tensor = part, .axes = x.axes}, plates);
    if (aligned.shape() == shape) return aligned;
    // A literal has no precision until it has a shape.
    const bool is_literal = aligned.rank() == 0 && aligned.dtype() == DType::Float64;
    return broadcast_to(is_literal ? cast(aligned, precision) : aligned, shape);
  });
  result.in_matrix_order = x.in_matrix_order && x.axes == plates;
  result.axes = plates;
  return result;
}

Array joint_layout(std::span<const Array> parts) {
  const Array& lead = *std::ranges::max_element(parts, {}, [](const Array& part) {
    return std::pair(part.in_matrix_order, part.plates().size());
  });
  Array joint{.axes = lead.plates(), .in_matrix_order = lead.in_matrix_order};
  for (const Array& part : parts) {
    joint.latent = joint.latent || part.latent;
    for (const PlateId plate : part.plates()) {
      if (joint.has(plate)) continue;
      const auto later = std::ranges::find_if(joint.axes, [&](PlateId id) { return id > plate; });
      joint.axes.insert(later, plate);
    }
  }
  return joint;
}

DType working_precision(const Array& layout, const Inputs& inputs) {
  const PlateIds plates = layout.plates();
  const auto has_batch = [&](PlateId plate) { return inputs.plates[plate].subsampled(); };
  const bool is_large =
      layout.in_matrix_order || (plates.size() > 1 && std::ranges::any_of(plates, has_batch));
  return layout.latent || is_large ? inputs.precision : DType::Float64;
}

Array reduced(Array x, PlateId plate, Tensor result) {
  std::ranges::replace(x.axes, plate, unit_axis);
  return {.tensor = std::move(result), .axes = std::move(x.axes), .latent = x.latent};
}

Array mapped(Array x, const std::function<Tensor(const Tensor&)>& change) {
  for (Tensor* part : {&x.tensor, &x.present, &x.codes}) {
    if (part->defined()) *part = change(*part);
  }
  return x;
}

Tensor where_present(const Array& x, double filler) {
  return x.present.defined() ? where(x.present, x.tensor, filler) : x.tensor;
}

Array filled(Array x) {
  if (!x.latent && !x.is_text) x.tensor = where_present(x, 1);
  return x;
}

Array presence(const Array& x, const PlateIds& across) {
  if (!x.present.defined()) return {};
  Array mask{.tensor = x.present, .axes = x.axes};
  for (const PlateId plate : across) {
    if (!mask.has(plate)) continue;
    const Tensor all = min(cast(mask.tensor, DType::Float32), mask.axis_of(plate), keepdims);
    mask = reduced(mask, plate, all > 0);
  }
  mask.present = mask.tensor;
  return mask;
}

void inherit_gaps(Array& result, std::span<const Array> parts) {
  for (const Array& part : parts) {
    if (!part.present.defined()) continue;
    const Tensor own = align(presence(part), result.axes);
    result.present = broadcast_to(result.present.defined() ? logical_and(result.present, own) : own,
                                  result.tensor.shape());
  }
}

void carry_gaps_forward(Array& x, PlateId plate) {
  if (!x.present.defined()) return;
  x.present = equal(cumsum(cast(logical_not(x.present), DType::Float32), x.axis_of(plate)), 0);
}

Array multiply(const Array& a, const Array& b) {
  const std::array parts{a, b};
  Array result = joint_layout(parts);
  result.tensor = align(filled(a), result.axes) * align(filled(b), result.axes);
  inherit_gaps(result, parts);
  return result;
}

Array dot(const Array& a, const Array& b, PlateId plate) {
  const std::size_t a_rank = a.plates().size();
  const std::size_t b_rank = b.plates().size();
  const bool shares_one = joint_layout(std::array{a, b}).axes.size() + 1 == a_rank + b_rank;
  Array result;
  if (shares_one && std::min(a_rank, b_rank) <= 2) {
    result = goes_left(a, b, plate) ? product(filled(a), filled(b), plate)
                                    : product(filled(b), filled(a), plate);
  } else {
    const Array terms = multiply(a, b);
    result = reduced(terms, plate, sum(terms.tensor, terms.axis_of(plate), keepdims));
  }
  inherit_gaps(result, std::array{presence(a, {plate}), presence(b, {plate})});
  return result;
}

}  // namespace ppl::spec
