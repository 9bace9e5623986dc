#include "results/estimate.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ppl/eval.hpp"

namespace ppl {
namespace {

/// A part that comes from draws may cost a pass over all of them, so those parts are larger.
constexpr std::int64_t exact_elements_per_part = std::int64_t{1} << 15;
constexpr std::int64_t drawn_elements_per_part = std::int64_t{1} << 17;

/// 1,000 draws, or down to 100 for a large variable and up to 10,000 for a small one, and no fewer
/// than were asked for.
int draws_for(const SiteInfo& site, std::optional<int> least) {
  const std::int64_t size = element_count(site.shape);
  // A small definition may be a sum over all the data, so only a latent is sure to be cheap.
  const std::int64_t most = site.kind == Site::Kind::Latent
                                ? std::clamp<std::int64_t>(200'000 / size, 1000, 10'000)
                                : 1000;
  const auto affordable = static_cast<int>(std::clamp<std::int64_t>(20'000'000 / size, 100, most));
  return std::max(affordable, least.value_or(0));
}

/// All the draws of the chains, unless a value that is computed from them is very large.
int draws_for(const SiteInfo& site, const Posterior& posterior, std::optional<int> least) {
  const std::optional<Posterior::Chains> chains = posterior.chains();
  if (!chains) return draws_for(site, least);
  const int all = chains->count * chains->draws;
  const bool is_stored = site.kind == Site::Kind::Latent && site.classes == 0;
  if (is_stored) return all;
  const auto affordable =
      std::clamp<std::int64_t>(20'000'000 / element_count(site.shape), 100, std::max(all, 100));
  // New observations have noise of their own, so more draws of them than of the chains still help.
  const int wanted = std::max(static_cast<int>(affordable), least.value_or(0));
  return site.kind == Site::Kind::Observed ? wanted : std::min(wanted, all);
}

bool varies(const SiteInfo& site, const Posterior& posterior) {
  if (site.kind == Site::Kind::Observed) return true;
  return site.kind != Site::Kind::Param && posterior.guide_kind() != GuideKind::Map;
}

Moments indicator_moments(const Tensor& probabilities) {
  std::vector<double> sds = to_vector(probabilities);
  for (double& p : sds) p = std::sqrt(std::max(p * (1 - p), 0.0));
  return {probabilities, tensor(sds, probabilities.shape())};
}

}  // namespace

Names labels_at(const std::vector<Names>& labels, std::size_t element) {
  Names own(labels.size());
  for (std::size_t axis = labels.size(); axis-- > 0; element /= labels[axis].size()) {
    own[axis] = labels[axis][element % labels[axis].size()];
  }
  return own;
}

Estimate::Estimate(const Posterior& posterior, Output output, std::optional<int> least_draws)
    : output_(std::move(output)),
      dimensions_(output_.dimensions),
      has_spread_(varies(output_.site, posterior)),
      draws_(draws_for(output_.site, posterior, least_draws)),
      posterior_(posterior),
      predictive_(posterior.predictive({.draws = draws_})) {
  if (output_.classes) {
    dimensions_.push_back(*output_.classes);
    method_ = Method::Classes;
  } else if (output_.site.kind != Site::Kind::Observed && posterior_.is_exact(output_.site.name)) {
    method_ = Method::Exact;
  }
}

std::int64_t Estimate::size() const {
  std::int64_t elements = 1;
  for (const Dimension& dimension : dimensions_) elements *= dimension.labels.size();
  return elements;
}

Moments Estimate::moments(RowRange rows) const {
  const std::string& site = output_.site.name;
  switch (method_) {
    case Method::Exact:
      return {posterior_.mean(site, rows), has_spread_ ? posterior_.sd(site, rows) : Tensor()};
    case Method::Classes: return indicator_moments(posterior_.probabilities(site, rows, draws_));
    case Method::Draws: break;
  }
  return predictive_.moments(site, rows);
}

void Estimate::for_each_part(const ReceivePart& receive) const {
  const std::int64_t rows = dimensions_.empty() ? 1 : dimensions_.front().labels.size();
  const std::int64_t per_part =
      method_ == Method::Exact ? exact_elements_per_part : drawn_elements_per_part;
  std::vector<std::int64_t> start(dimensions_.size());
  if (size() <= per_part) {
    if (!kept_) kept_ = moments({0, rows});
    receive(start, *kept_);
    return;
  }
  const std::int64_t step = std::max<std::int64_t>(per_part / (size() / rows), 1);
  for (; start.front() < rows; start.front() += step) {
    receive(start, moments({start.front(), std::min(start.front() + step, rows)}));
  }
}

std::vector<double> Estimate::quantiles() const {
  const std::string& site = output_.site.name;
  const std::vector<double> wanted(levels.begin(), levels.end());
  return to_vector(method_ == Method::Exact ? posterior_.quantiles(site, wanted)
                                            : predictive_.quantiles(site, wanted));
}

std::vector<double> Estimate::convergence() const {
  const std::optional<Posterior::Chains> chains = posterior_.chains();
  if (!chains || method_ != Method::Draws || output_.site.kind == Site::Kind::Observed ||
      draws_ != chains->count * chains->draws)
    return {};
  return to_vector(posterior_.convergence(output_.site.name));
}

void Estimate::for_each_row(const std::function<void(const Row&)>& receive,
                            bool with_convergence) const {
  std::vector<Names> labels;
  labels.reserve(dimensions_.size());
  for (const Dimension& axis : dimensions_) {
    labels.push_back(axis.labels.slice(0, axis.labels.size()));
  }
  const bool is_indicator = method_ == Method::Classes;
  const std::vector<double> table =
      has_spread_ && !is_indicator ? quantiles() : std::vector<double>();
  const std::vector<double> checks = with_convergence ? convergence() : std::vector<double>();
  const auto quantile = [&](std::size_t level, std::size_t element, double mean) {
    if (is_indicator) return levels.at(level) > 1 - mean ? 1.0 : 0.0;
    return table[level * size() + element];
  };

  std::size_t element = 0;
  for_each_part([&](const auto& /*start*/, const Moments& part) {
    const std::vector<double> means = to_vector(part.mean);
    const std::vector<double> sds = has_spread_ ? to_vector(part.sd) : std::vector<double>();
    for (std::size_t i = 0; i < means.size(); ++i, ++element) {
      Row row{.labels = labels_at(labels, element), .mean = means[i]};
      if (has_spread_) {
        row.sd = sds[i];
        for (std::size_t level = 0; level < levels.size(); ++level) {
          row.quantiles.at(level) = quantile(level, element, row.mean);
        }
      }
      for (std::size_t check = 0; check * size() < checks.size(); ++check)
        row.convergence.at(check) = checks[check * size() + element];
      receive(row);
    }
  });
}

Estimates estimate(const Posterior& posterior, const Outputs& outputs,
                   std::optional<int> least_draws) {
  Estimates estimates;
  estimates.reserve(outputs.size());
  for (const Output& output : outputs) estimates.emplace_back(posterior, output, least_draws);
  return estimates;
}

}  // namespace ppl
