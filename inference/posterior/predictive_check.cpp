#include "inference/posterior/predictive_check.hpp"

#include <algorithm>
#include <cmath>

#include "graph/shapes.hpp"
#include "ppl/eval.hpp"
#include "ppl/ops.hpp"
#include "runtime/eval.hpp"

namespace ppl {
namespace {

constexpr std::int64_t elements_to_check = 120'000;
/// The rows that are kept of a minibatch that is too large to check whole.
constexpr std::int64_t fewest_rows = 64;
constexpr std::int64_t elements_to_replicate = 160'000;
constexpr std::int64_t most_replicates = 40;
/// Neighbours in a chain are alike. A prime keeps the replicates from all falling in one chain.
constexpr std::int64_t stored_draws_apart = 97;

/// The results of `test_statistics`, in order.
enum class Statistic : std::uint8_t { Count, Sum, Squares, Least, Largest, Zeros, AtOrAbove };

/// Sums are of the distances from `centre`, so that the variance loses no digits to a large mean.
Tensors test_statistics(const Site& site, const Tensor& value, double centre,
                        std::span<const double> bins) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Tensor x = cast(broadcast_to(value, site.shape()), DType::Float64);
  const auto masked = [&](const Tensor& values, double filler) {
    return site.mask.defined() ? where(site.mask, values, filler) : values;
  };
  const Tensor for_largest = masked(x, -infinity);
  Tensors results{sum(masked(ones(site.shape(), DType::Float64), 0)),
                  sum(masked(x - centre, 0)),
                  sum(masked(square(x - centre), 0)),
                  min(masked(x, infinity)),
                  max(for_largest),
                  sum(cast(equal(for_largest, 0), DType::Float64))};
  if (bins.empty()) return results;
  // With an axis of bins these sums would need a loop of their own, and the draw would be stored.
  Tensors above;
  for (const double edge : bins) above.push_back(sum(cast(for_largest >= edge, DType::Float64)));
  results.push_back(stack(above));
  return results;
}

}  // namespace

PredictiveCheck::PredictiveCheck(DrawSource& source, std::string_view site)
    : source_(&source),
      site_(&source.observed().at(site)),
      elements_(element_count(site_->shape())) {
  const auto first = std::ranges::find_if(site_->plates, &Plate::subsampled);
  if (first != site_->plates.end()) {
    const std::int64_t all = ceil_div(first->size(), first->batch());
    minibatches_ = std::clamp<std::int64_t>(elements_to_check / elements_, 1, all);
    rows_ = first->batch();
    if (first->axis().extent != nullptr)
      rows_ = std::min(rows_, std::max(elements_to_check * rows_ / elements_, fewest_rows));
    elements_ = elements_ / first->batch() * rows_ * minibatches_;
    is_partial_ =
        minibatches_ < all || std::ranges::count_if(site_->plates, &Plate::subsampled) > 1;
  }
  data_ = measure(site_->value, {}, 1).front();
}

TestStatistics PredictiveCheck::data(std::span<const double> bins) {
  return measure(site_->value, bins, 1).front();
}

std::vector<TestStatistics> PredictiveCheck::replicates(std::span<const double> bins) {
  const auto draws =
      std::clamp<std::int64_t>(elements_to_replicate / elements_, 1, most_replicates);
  return measure(source_->redrawn().at(site_->name).value, bins, static_cast<int>(draws));
}

// Files are often sorted, so rows that are not all taken are spread evenly.
void PredictiveCheck::select_rows(std::int64_t minibatch) {
  const auto first = std::ranges::find_if(site_->plates, &Plate::subsampled);
  for (SubsampledPlate& plate : source_->context().minibatches.plates()) {
    const bool is_first = first != site_->plates.end() && first->name() == plate.name;
    const std::int64_t count = is_first ? minibatches_ : 1;
    plate.select_in_order(is_first ? minibatch : 0);
    if (count == plate.batches()) continue;
    const std::int64_t rows = is_first ? rows_ : plate.batch;
    plate.selected.resize(std::min(rows, std::ssize(plate.selected)));
    for (std::int64_t& row : plate.selected) row = row * plate.size / (count * rows);
  }
}

std::vector<TestStatistics> PredictiveCheck::measure(const Tensor& value,
                                                     std::span<const double> bins, int draws) {
  const ProgramContext context = source_->context();
  const double centre = data_.mean;
  const JobHandle job = context.machine.add(
      program_computing(test_statistics(*site_, value, centre, bins), /*repeats=*/false));
  const auto read = [&](Statistic which) {
    return to_vector(context.machine.read(*job, job->graph.results.at(static_cast<int>(which))));
  };

  std::vector<TestStatistics> all(draws, {.histogram = std::vector<double>(bins.size())});
  for (int draw = 0; draw < draws; ++draw) {
    TestStatistics& total = all[draw];
    double sum = 0;
    double squares = 0;
    for (std::int64_t minibatch = 0; minibatch < minibatches_; ++minibatch) {
      select_rows(minibatch);
      // The streams of the steps and of the ELBO lie near zero.
      const std::int64_t stream = std::numeric_limits<std::int64_t>::min() + draw;
      context.machine.run(*job, [&](const Inputs& inputs) {
        context.fill(*job, inputs, stream, draw * stored_draws_apart);
      });
      const double count = read(Statistic::Count).front();
      total.count += count;
      sum += read(Statistic::Sum).front();
      squares += read(Statistic::Squares).front();
      total.least = std::min(total.least, read(Statistic::Least).front());
      total.largest = std::max(total.largest, read(Statistic::Largest).front());
      total.zeros += read(Statistic::Zeros).front();
      if (bins.empty()) continue;
      std::vector<double> above = read(Statistic::AtOrAbove);
      above.front() = count;
      above.push_back(0);
      for (std::size_t bin = 0; bin < bins.size(); ++bin)
        total.histogram[bin] += above[bin] - above[bin + 1];
    }
    const double shift = sum / total.count;
    total.mean = centre + shift;
    total.sd = std::sqrt(std::max(squares / total.count - shift * shift, 0.0));
  }
  return all;
}

}  // namespace ppl
