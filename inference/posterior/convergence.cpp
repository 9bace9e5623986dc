#include "inference/posterior/convergence.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "inference/density/matrices.hpp"

namespace ppl {
namespace {

/// By Newton's method. From a `start` nearer to zero than the answer, it cannot overshoot.
double normal_quantile(double probability, double start) {
  double x = start;
  double step = 1;
  while (std::abs(step) > 1e-12) {
    const double density = std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi);
    step = (std::erfc(-x / std::numbers::sqrt2) / 2 - probability) / density;
    x -= step;
  }
  return x;
}

}  // namespace

double quantile_of(std::span<double> values, double probability) {
  const double place = probability * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(place);
  std::ranges::nth_element(values, below);
  const double beyond = place - std::floor(place);
  return beyond == 0 ? *below
                     : std::lerp(*below, *std::min_element(below + 1, values.end()), beyond);
}

ConvergenceCheck::ConvergenceCheck(std::int64_t chains, std::int64_t per_chain)
    : chains_(chains), per_chain_(per_chain), half_(per_chain / 2), series_(2 * chains * half_) {
  const std::int64_t count = std::ssize(series_);
  scores_.resize(2 * count);
  double score = 0;
  for (std::int64_t twice = count - 1; twice >= 0; --twice) {
    const double rank = 1 + static_cast<double>(twice) / 2;
    score = normal_quantile((rank - 0.375) / (static_cast<double>(count) + 0.25), score);
    scores_[twice] = score;
    scores_[2 * (count - 1) - twice] = -score;
  }
}

void ConvergenceCheck::score(const std::vector<Ranked>& sorted) {
  for (std::size_t first = 0, last = 0; first < sorted.size(); first = last = last + 1) {
    while (last + 1 < sorted.size() && sorted[last + 1].first == sorted[first].first) ++last;
    for (std::size_t i = first; i <= last; ++i) series_[sorted[i].second] = scores_[first + last];
  }
}

std::pair<double, double> ConvergenceCheck::centre() {
  Eigen::Map<Matrix> halves(series_.data(), half_, 2 * chains_);
  const Eigen::RowVectorXd means = halves.colwise().mean();
  halves.rowwise() -= means;
  return {halves.squaredNorm() / static_cast<double>((half_ - 1) * 2 * chains_),
          (means.array() - means.mean()).square().sum() / static_cast<double>(2 * chains_ - 1)};
}

// Geyer's initial monotone sequence: pairs of autocorrelations are summed while they are positive,
// and no pair counts for more than the one before it.
double ConvergenceCheck::effective_size(double within, double between) {
  const auto count = static_cast<double>(series_.size());
  const double variance = within * (1 - 1 / static_cast<double>(half_)) + between;
  if (variance == 0) return count;
  const Eigen::Map<const Matrix> halves(series_.data(), half_, 2 * chains_);
  const auto correlation = [&](Index lag) {
    double products = 0;
    for (const auto& half : halves.colwise())
      products += half.head(half_ - lag).dot(half.tail(half_ - lag));
    return 1 - (within - products / count) / variance;
  };

  double time = -1;
  double even = 1;
  double pair = even + correlation(1);
  double least_pair = pair;
  for (Index lag = 2; lag < half_ - 2 && pair > 0; lag += 2) {
    least_pair = std::min(least_pair, pair);
    time += 2 * least_pair;
    even = correlation(lag);
    pair = even + correlation(lag + 1);
  }
  if (even > 0 || pair >= 0) time += even;
  return count / std::max(time, 1 / std::log10(count));
}

double ConvergenceCheck::ess_of_mean(std::span<const double> draws) {
  if (half_ < 2) return NAN;
  auto next = series_.begin();
  for (std::int64_t chain = 0; chain < chains_; ++chain) {
    for (const std::int64_t first : {std::int64_t{0}, per_chain_ - half_}) {
      for (std::int64_t i = first; i < first + half_; ++i) *next++ = draws[i * chains_ + chain];
    }
  }
  const auto [within, between] = centre();
  return effective_size(within, between);
}

SdPrecision ConvergenceCheck::precision_of_sd(std::span<const double> draws) {
  const Eigen::Map<const Eigen::ArrayXd> series(draws.data(), std::ssize(draws));
  Vector squares = (series - series.mean()).square();
  squares /= squares.mean();
  const double ess = ess_of_mean(span_of(squares));
  return {std::sqrt((squares.array() - 1).square().mean() / ess) / 2, ess};
}

Convergence ConvergenceCheck::operator()(std::span<const double> draws) {
  if (half_ < 2) return {NAN, NAN, NAN};
  sorted_.clear();
  for (std::int64_t chain = 0; chain < chains_; ++chain) {
    for (const std::int64_t first : {std::int64_t{0}, per_chain_ - half_}) {
      for (std::int64_t i = first; i < first + half_; ++i)
        sorted_.emplace_back(draws[i * chains_ + chain], std::ssize(sorted_));
    }
  }
  std::ranges::sort(sorted_, {}, &Ranked::first);
  const auto quantile = [&](double probability) {
    const double place = probability * static_cast<double>(sorted_.size() - 1);
    const auto below = static_cast<std::size_t>(place);
    return std::lerp(sorted_[below].first, sorted_[below + 1].first, place - std::floor(place));
  };
  const auto r_hat = [&](double within, double between) {
    return std::sqrt(between / within + 1 - 1 / static_cast<double>(half_));
  };

  score(sorted_);
  const auto [within, between] = centre();
  Convergence found{effective_size(within, between), HUGE_VAL, r_hat(within, between)};

  for (const double bound : {quantile(0.05), quantile(0.95)}) {
    for (const auto& [draw, place] : sorted_) series_[place] = draw <= bound ? 1 : 0;
    const auto [own, shared] = centre();
    found.ess_tail = std::min(found.ess_tail, effective_size(own, shared));
  }

  // Distances from the median show chains that agree in location but not in scale.
  const double median = quantile(0.5);
  for (Ranked& each : sorted_) each.first = std::abs(each.first - median);
  const auto middle = sorted_.begin() + std::ssize(sorted_) / 2;
  folded_.resize(sorted_.size());
  std::ranges::merge(std::make_reverse_iterator(middle), sorted_.rend(), middle, sorted_.end(),
                     folded_.begin(), {}, &Ranked::first, &Ranked::first);
  score(folded_);
  const auto [own, shared] = centre();
  found.r_hat = std::max(found.r_hat, r_hat(own, shared));
  return found;
}

}  // namespace ppl
