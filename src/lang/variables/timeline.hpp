// Labels read as times: numbers, or dates in one format.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "lang/toml/spec.hpp"

namespace ppl::spec {

struct Timeline {
  struct Moment {
    std::string label;
    /// The number, or the seconds since 1970.
    double time = 0;
  };

  /// Every way in which all the labels are times.
  static std::vector<Timeline> readings(const Names& labels);

  bool has_dates() const { return !format.empty(); }
  Names labels() const;
  Timeline sorted() const;
  /// The first moment that is not later than the one before it.
  std::optional<std::size_t> first_out_of_order() const;

  // These need moments in order.

  /// The shortest step between neighbours, which is in months if they are whole months apart.
  Step shortest_step() const;
  /// How many steps lead to a moment from the one before it, if that is a whole number.
  std::optional<std::int64_t> steps_to(std::size_t moment, const Step& step) const;
  /// The first moment that is not just one step on.
  std::optional<std::size_t> first_gap(const Step& step) const;
  /// The label for so many steps after a moment.
  std::string label_after(std::size_t moment, std::int64_t steps, const Step& step) const;

  std::vector<Moment> moments;
  /// Empty for numbers.
  std::string format{};
};

}  // namespace ppl::spec
