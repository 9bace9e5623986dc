#include "inference/engine/masked_checks.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "effects/density.hpp"
#include "graph/alignment.hpp"
#include "graph/shapes.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

/// Whether the two axes run along the same axis of a node that both values are made from.
bool run_together(const Tensor& x, int x_axis, const Tensor& y, int y_axis, const Tensors& shared) {
  if (x.shape()[x_axis] != y.shape()[y_axis]) return false;
  return std::ranges::any_of(shared, [&](const Tensor& source) {
    for (int axis = 0; axis < source.rank(); ++axis) {
      if (source.shape()[axis] == x.shape()[x_axis] && is_aligned(x, x_axis, source, axis) &&
          is_aligned(y, y_axis, source, axis)) {
        return true;
      }
    }
    return false;
  });
}

/// The mask of `density`, along the axes of `condition`. An element of that counts if any of the
/// values that share it does.
Tensor mask_along(const Tensor& condition, const Tensor& density, const Tensor& mask,
                  const Tensors& shared) {
  std::vector<int> others(mask.rank());
  std::iota(others.begin(), others.end(), 0);
  std::vector<int> order;
  Shape shape(condition.rank(), 1);
  for (int axis = 0; axis < condition.rank(); ++axis) {
    const auto match = std::ranges::find_if(
        others, [&](int own) { return run_together(condition, axis, density, own, shared); });
    if (match == others.end()) continue;
    shape[axis] = condition.shape()[axis];
    order.push_back(*match);
    others.erase(match);
  }
  std::ranges::copy(others, std::back_inserter(order));
  const Tensor counts = where(mask, 1, 0);
  return reshape(transpose(others.empty() ? counts : max(counts, others, keepdims), order), shape) >
         0;
}

}  // namespace

MaskedChecks::MaskedChecks(const Traces& traces) {
  std::vector<Site> sites = traces.model.sites();
  std::ranges::copy(traces.guide.sites(), std::back_inserter(sites));
  if (std::ranges::none_of(sites, [](const Site& site) { return site.mask.defined(); })) return;
  for (const Site& site : sites) {
    if (!site.is_scored()) continue;
    const Shape shape = shape_of(site.batch_plates());
    Reader& reader = readers_.emplace_back();
    reader.density = broadcast_to(
        site.kind == Site::Kind::Factor ? site.value : site.distribution.log_prob(safe_value(site)),
        shape);
    if (site.distribution.defined()) reader.distribution = &site.distribution.density();
    if (site.mask.defined()) reader.mask = broadcast_to(per_event(site, site.mask), shape);
    for (const Tensor& x : topological_order({reader.density})) reader.nodes.insert(id(x));
  }
}

Tensor MaskedChecks::excused(const DeferredChecks::Check& check) const {
  const Tensor& condition = check.condition;
  const Tensors nodes = topological_order({condition});
  std::pair<std::size_t, bool> best_claim;
  Tensor counts = Tensor(1) > 0;
  for (const Reader& reader : readers_) {
    Tensors shared;
    std::ranges::copy_if(nodes, std::back_inserter(shared),
                         [&](const Tensor& x) { return reader.nodes.contains(id(x)); });
    const std::pair claim(shared.size(),
                          check.density && check.density.get() == reader.distribution);
    if (shared.empty() || claim < best_claim) continue;
    const Tensor here = reader.mask.defined()
                            ? mask_along(condition, reader.density, reader.mask, shared)
                            : Tensor(1) > 0;
    counts = claim == best_claim ? logical_or(counts, here) : here;
    best_claim = claim;
  }
  return logical_or(condition, logical_not(counts));
}

}  // namespace ppl
