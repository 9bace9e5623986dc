#include "results/scored_elements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "data/labels.hpp"
#include "ppl/eval.hpp"

namespace ppl {
namespace {

/// Where an element of a block lies among those of `shape`, which may lack the block's last axes.
std::int64_t place_in(const std::vector<std::int64_t>& shape, const Draw& block,
                      std::int64_t element) {
  std::int64_t place = 0;
  std::int64_t stride = 1;
  for (int axis = block.values.rank() - 1; axis >= 0; --axis) {
    const std::int64_t length = block.values.size(axis);
    if (axis < std::ssize(shape)) {
      place += stride * (block.start[axis] + element % length);
      stride *= shape[axis];
    }
    element /= length;
  }
  return place;
}

}  // namespace

ScoredElements::ScoredElements(const Posterior& posterior, const Output& output)
    : dimensions_(output.dimensions.begin(), output.dimensions.end() - output.site.event_rank) {
  if (output.observed.empty() || dimensions_.empty()) return;
  std::int64_t size = 1;
  for (const Dimension& dimension : dimensions_)
    size *= shape_.emplace_back(dimension.labels.size());
  posterior.predictive({.draws = 1}).for_each_draw(output.observed, [&](const Draw& block) {
    const std::vector<double> values = to_vector(block.values);
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      if (!std::isnan(values[i])) continue;
      places_.resize(size);
      places_[place_in(shape_, block, i)] = -1;
    }
  });
  if (!has_gaps()) return;

  std::vector<Names> axes;
  Names plates;
  for (const auto& [plate, labels] : dimensions_) {
    axes.push_back(labels.slice(0, labels.size()));
    plates.push_back(plate);
  }
  LabelsBuilder kept;
  for (std::int64_t element = 0, count = 0; element < size; ++element) {
    if (places_[element] < 0) continue;
    places_[element] = count++;
    Names parts;
    for (std::int64_t rest = element; const Names& labels : std::views::reverse(axes)) {
      parts.insert(parts.begin(), labels[rest % std::ssize(labels)]);
      rest /= std::ssize(labels);
    }
    kept.add(fmt::to_string(fmt::join(parts, ",")));
  }
  dimensions_ = {{fmt::to_string(fmt::join(plates, "_")), std::move(kept).finish()}};
}

void ScoredElements::for_each_run(const Draw& block, const Receive& receive) const {
  const std::vector<double> values = to_vector(block.values);
  std::vector<double> run;
  std::int64_t first = 0;
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    const std::int64_t place = places_[place_in(shape_, block, i)];
    if (place < 0) continue;
    if (place != first + std::ssize(run)) {
      if (!run.empty()) receive(first, run);
      run.clear();
      first = place;
    }
    run.push_back(values[i]);
  }
  if (!run.empty()) receive(first, run);
}

}  // namespace ppl
