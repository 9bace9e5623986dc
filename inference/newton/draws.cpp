#include "inference/newton/draws.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "effects/density.hpp"
#include "graph/shapes.hpp"
#include "inference/engine/engine.hpp"
#include "inference/newton/constants.hpp"
#include "ppl/ops.hpp"

namespace ppl::newton {
namespace {

Noise noise_over(const Sparsity& sparsity, const Group& group, std::uint64_t seed, DType dtype) {
  Shape shape = group.blocks();
  shape.insert(shape.begin(), sparsity.width(group));
  Noise noise = Noise::over(shape, seed, dtype)
                    .fork("newton")
                    .fork(sparsity.unknowns[group.members.front()].name);
  if (!group.has_rows()) return noise;
  const int rank = static_cast<int>(shape.size());
  noise.places = along_axis(arange(shape[0]), 0, rank);
  for (int axis = 1; axis < rank; ++axis) {
    const Plate& plate = group.plates[axis - 1];
    noise.places = noise.places * plate.size() + along_axis(plate.rows(), axis, rank);
  }
  return noise;
}

}  // namespace

Draws::Draws(const Problem& problem, ControlPanel& panel)
    : problem_(&problem), panel_(&panel), offsets_(problem.locations.size()) {
  const Sparsity& sparsity = problem.sparsity();
  for (const SubsampledPlate& plate : panel.fit().minibatches().plates())
    draws_each_step_ =
        plate.steps_per_epoch() >= fewest_steps_to_draw_anew && !sparsity.is_looked_up_by_rows;
  const auto is_skewed_row = [](const curvature::Unknown& unknown) {
    return unknown.is_constrained && std::ranges::any_of(unknown.plates, &Plate::subsampled);
  };
  pairs_curvature_ = !draws_each_step_ || sparsity.border_meets_rows ||
                     std::ranges::any_of(sparsity.unknowns, is_skewed_row);

  if (!sparsity.border.members.empty()) unpack(sparsity.border, scaled_noise(sparsity.border));
  Tensors noise;
  for (const Group& group : sparsity.groups) noise.push_back(scaled_noise(group));
  const Tensors by_group = local_offsets(sparsity, problem.regressions(), noise);
  for (std::size_t number = 0; number < by_group.size(); ++number)
    unpack(sparsity.groups[number], by_group[number]);
}

Tensor Draws::scaled_noise(const Group& group) {
  const Sparsity& sparsity = problem_->sparsity();
  const auto& inputs = panel_->inputs();
  const DType dtype = problem_->dtype;
  const bool is_row = group.has_rows();
  Noise source = noise_over(sparsity, group, panel_->fit().options().seed, dtype);
  source.stream = inputs.draw;
  Tensor noise = random_normal(source);
  const bool is_cheap = is_row || !draws_each_step_;
  if (is_cheap && element_count(group.blocks()) >= fewest_blocks_to_standardise) {
    std::vector<int> axes;
    for (int axis = 1; axis < noise.rank(); ++axis) axes.push_back(axis);
    noise = noise / sqrt(mean(square(noise), axes, keepdims));
  }

  Tensor& entropy = is_row ? row_entropy_ : shared_entropy_;
  for (const int member : group.members) {
    const Parameter* log_scale = problem_->log_scales[member];
    if (log_scale == nullptr) continue;
    const Tensor each =
        log_scale->value +
        (square(sparsity.unpacked(noise, member, group)) + std::log(2 * std::numbers::pi)) / 2;
    entropy = entropy + scale_of(group.plates) * cast(sum(each), DType::Float64);
  }
  return cast(group.plates.empty() ? inputs.border_spread : inputs.group_spread, dtype) * noise *
         sparsity.packed(group, [&](int member) { return problem_->scale(member); });
}

void Draws::unpack(const Group& group, const Tensor& offset) {
  const Sparsity& sparsity = problem_->sparsity();
  for (const int member : group.members) {
    offsets_[member] = sparsity.unpacked(offset, member, group);
    if (group.has_rows()) continue;
    const Tensor& location = problem_->locations[member]->whole;
    const Attributed same(location);
    const Tensor stored = panel_->keep(sparsity.unknowns[member].name + ".offset", location.dtype(),
                                       location.shape());
    drawing_.push_back(assign(stored, std::exchange(offsets_[member], stored)));
    if (!draws_each_step_) arrays_.push_back(stored);
  }
}

Draws::Pair Draws::pair() const {
  Pair both;
  for (std::size_t unknown = 0; unknown < offsets_.size(); ++unknown) {
    const Tensor& mean = problem_->locations[unknown]->value;
    both[0].push_back(mean + offsets_[unknown]);
    both[1].push_back(mean - offsets_[unknown]);
  }
  return both;
}

}  // namespace ppl::newton
