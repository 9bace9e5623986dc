#include "inference/newton/prior_scales.hpp"

#include <algorithm>
#include <utility>

#include "graph/alignment.hpp"
#include "inference/newton/block_step.hpp"
#include "inference/newton/constants.hpp"
#include "ppl/ops.hpp"

namespace ppl::newton {

PriorScales::PriorScales(const Problem& problem, ControlPanel& panel, std::vector<int> groups)
    : problem_(&problem),
      panel_(&panel),
      groups_(std::move(groups)),
      is_scale_(Vector::Zero(problem.sparsity().width(problem.sparsity().border))) {
  const Sparsity& sparsity = problem.sparsity();
  const Group& border = sparsity.border;
  for (int number = 0; number < std::ssize(sparsity.groups); ++number) {
    const Group& group = sparsity.groups[number];
    if (std::ranges::any_of(
            group.members, [&](int member) { return sparsity.unknowns[member].feeds_exponential; }))
      continue;
    for (const int member : group.members) {
      if (!problem.has_common_prior(member, group) ||
          group.plates.front().size() < fewest_blocks_for_full_steps)
        continue;
      const Tensor& precision = problem.normal_priors.at(member).precision;
      std::vector<int> scales = border.members;
      std::erase_if(
          scales, [&](int each) { return !depends_on(precision, sparsity.unknowns[each].value); });
      for (const int scale : scales)
        is_scale_.segment(sparsity.first_slot(scale, border), sparsity.width(scale, border))
            .setOnes();
      if (scales.empty() || std::ranges::count(groups_, number) == 0) continue;
      const Tensor now = problem.at({precision}, problem.means())[0];
      precisions_[member] = {now, panel.keep("prior precision of " + sparsity.unknowns[member].name,
                                             now.dtype(), now.shape())};
    }
  }
}

Tensors PriorScales::summing() const {
  Tensors effects;
  for (const auto& [member, precision] : precisions_) {
    const auto& [now, total] = precision;
    effects.push_back(assign(
        total,
        cast(panel_->inputs().decay, now.dtype()) * finite_or(total, 0) + now / panel_->ranks()));
  }
  return effects;
}

curvature::HessianParts PriorScales::with_present_priors(curvature::HessianParts averages) const {
  const Sparsity& sparsity = problem_->sparsity();
  for (const auto& [member, precision] : precisions_) {
    const auto& [now, total] = precision;
    const Tensor lag = now - cast(panel_->inputs().rate, now.dtype()) * total;
    const Tensor loss = sum(lag * square(sparsity.unknowns[member].value)) / 2;
    Tensor& part = averages.at({member, member});
    part = part + differentiate(loss, sparsity, groups_, false).hessian.at({member, member});
  }
  return averages;
}

void PriorScales::hasten(Vector& direction) const {
  direction.array() *= 1 + is_scale_.array() * (1 / panel_->controls.rate - 1);
}

Tensors PriorScales::totals() const {
  Tensors all;
  for (const auto& [member, precision] : precisions_) all.push_back(precision.total);
  return all;
}

}  // namespace ppl::newton
