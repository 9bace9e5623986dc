// What a site adds to a log density.
#pragma once

#include "ppl/model.hpp"

namespace ppl {

Shape shape_of(const Plates& plates);
/// What makes the plates' minibatches stand for all their rows.
Tensor scale_of(const Plates& plates);
/// A scale or a mask, which broadcasts to the site's shape, for each of its events.
Tensor per_event(const Site& site, const Tensor& weight);
/// `pointwise` over the site's batch plates, and zero where it is masked, gradient and all.
Tensor masked(const Site& site, const Tensor& pointwise);
/// The site's value, with a number that its distribution can give wherever it is masked.
Tensor safe_value(const Site& site);

}  // namespace ppl
