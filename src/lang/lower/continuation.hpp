// A model over new data that goes on from its fit. The fitted latents keep their sites, so the
// fitted guide serves them as it is; only new rows and new levels get sites of their own.
#pragma once

#include <optional>
#include <string_view>

#include "data/draw_store.hpp"
#include "lang/inputs/new_rows.hpp"
#include "ppl/guides.hpp"

namespace ppl::spec {

/// Begins the names of the sites over the new data, whose results are wanted.
inline constexpr std::string_view new_prefix = "new/";

struct Continuation {
  Model model;
  Guide guide;
  /// Whether the new data have anything to fit, and observations to fit it to.
  bool needs_fit = false;
};

/// `fit_new_rows` then freezes the fitted parameters in both. New rows without any observation draw
/// their latents from the prior. A sampler's `draws` take the place of the fitted guide.
Continuation continuation(const Spec& spec, const Inputs& inputs, const Inputs& fitted,
                          const std::optional<StoredDraws>& draws, NewLevels new_levels);

}  // namespace ppl::spec
