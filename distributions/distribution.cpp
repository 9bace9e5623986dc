#include "ppl/distribution.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "distributions/checks.hpp"
#include "distributions/family.hpp"
#include "graph/facts.hpp"
#include "graph/shapes.hpp"
#include "ppl/error.hpp"

namespace ppl {
namespace {

/// An event axis never broadcasts: its length is part of the density.
Tensor checked_event(const Distribution& distribution, const Tensor& value) {
  const Shape event = distribution.event_shape();
  const Shape& shape = value.shape();
  if (shape.size() >= event.size() && std::equal(event.rbegin(), event.rend(), shape.rbegin()))
    return value;
  refuse(distribution.name(), fmt::format("a value must end in the axes {}, but has shape {}",
                                          to_string(event), to_string(shape)));
}

Tensor closed_form(const Distribution& distribution, const char* what, const Tensor& result) {
  if (!result.defined())
    refuse(distribution.name(), fmt::format("its {} has no closed form", what));
  return spread_over(result * 1.0, distribution.shape());
}

}  // namespace

std::optional<std::int64_t> Distribution::Density::categories() const {
  const Support values = support();
  if (!values.is_discrete() || event_rank() > 0 || !values.high.defined()) return std::nullopt;
  const std::optional<Facts> facts = facts_of(values.high);
  if (!facts) return std::nullopt;
  return static_cast<std::int64_t>(facts->max) + 1;
}

std::optional<Standardized> Distribution::Density::standardized() const { return std::nullopt; }

Tensor Distribution::Density::total_log_prob(const Tensor& value) const {
  return sum(log_prob(value));
}

Distribution::Distribution(std::shared_ptr<const Density> density) : density_(std::move(density)) {
  DeferredChecks::attribute_latest_to(density_);
}

const Distribution::Density& Distribution::density() const {
  if (!density_) throw Error("a Distribution was used before it was given a value");
  return *density_;
}

Shape Distribution::batch_shape() const {
  const Shape whole = shape();
  if (std::ssize(whole) < event_rank()) {
    refuse(name(),
           fmt::format("its shape {} lacks its {} event axes", to_string(whole), event_rank()));
  }
  return without_last(whole, event_rank());
}

Shape Distribution::event_shape() const {
  const Shape whole = shape();
  return {whole.begin() + std::ssize(batch_shape()), whole.end()};
}

Tensor Distribution::log_prob(const Tensor& value) const {
  return density().log_prob(checked_event(*this, value));
}

Tensor Distribution::total_log_prob(const Tensor& value) const {
  return density().total_log_prob(checked_event(*this, value));
}

Tensor Distribution::sample(const Noise& noise) const {
  const Shape places = checked_event(*this, noise.places).shape();
  if (broadcast(shape(), places) != places) {
    refuse(name(), fmt::format("noise of shape {} cannot give independent draws of shape {}",
                               to_string(places), to_string(shape())));
  }
  return density().sample(noise);
}

Tensor Distribution::mean() const { return closed_form(*this, "mean", density().mean()); }

Tensor Distribution::variance() const {
  return closed_form(*this, "variance", density().variance());
}

Tensor Distribution::stddev() const { return sqrt(variance()); }

Tensor Distribution::log_cdf(const Tensor& value) const {
  return closed_form(*this, "CDF", density().log_cdf(value));
}

Tensor Distribution::log_survival(const Tensor& value) const {
  return closed_form(*this, "survival function", density().log_survival(value));
}

Tensor Distribution::quantile(const Tensor& probability) const {
  check_parameter(name(), "a quantile's probability", probability, Support::bounded(0, 1));
  return closed_form(*this, "quantile", density().quantile(probability));
}

}  // namespace ppl
