// What the C++ tests of release 0.1 share.
#pragma once

#include <doctest/doctest.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <numbers>
#include <source_location>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "ppl/ppl.hpp"

// The tests have a namespace of their own, so that their names hide any that ppl gains later.
namespace compat {

using namespace ppl;

using Doubles = std::vector<double>;
using Strings = std::vector<std::string>;

inline constexpr double pi = std::numbers::pi;

/// The tolerance is absolute below 1, and relative above it.
inline doctest::Approx close_to(double expected, double tolerance = 1e-5) {
  return doctest::Approx(expected).epsilon(tolerance);
}

/// Checks the elements of `x`, in row-major order.
inline void expect(const Tensor& x, const Doubles& expected, double tolerance = 1e-5,
                   std::source_location caller = std::source_location::current()) {
  INFO("at line ", caller.line());
  const Doubles found = to_vector(x);
  CHECK(found.size() == expected.size());
  for (std::size_t i = 0; i < found.size() && i < expected.size(); ++i) {
    CHECK(found[i] == close_to(expected[i], tolerance));
  }
}

inline Tensor float64s(std::initializer_list<double> values) {
  return tensor(values, DType::Float64);
}

inline Tensor int64s(std::initializer_list<double> values) { return tensor(values, DType::Int64); }

inline bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

template <class Value>
std::string printed(const Value& value) {
  std::ostringstream out;
  out << value;
  return out.str();
}

inline double normal_log_pdf(double x, double loc = 0, double scale = 1) {
  return -0.5 * std::pow((x - loc) / scale, 2) - std::log(scale * std::sqrt(2 * pi));
}

/// The posterior of mu is Normal(1.5, 0.5).
inline void pooled_model() {
  const Plate row("row", 3);
  const Tensor mu = sample("mu", Normal(0, 1));
  observe("y", Normal(mu, 1), tensor({1, 2, 3}), {row});
}

inline double pooled_log_likelihood(double mu) {
  return normal_log_pdf(1, mu) + normal_log_pdf(2, mu) + normal_log_pdf(3, mu);
}

/// By Bayes's rule, at any mu.
inline double pooled_log_evidence() {
  return normal_log_pdf(0) + pooled_log_likelihood(0) - normal_log_pdf(0, 1.5, 0.5);
}

/// The posterior of each z is Normal(y / 2, sqrt(1 / 2)).
inline Model rows_model(const Tensor& y, std::int64_t batch = 0) {
  return [y, batch] {
    const Plate row("row", y.size(0), {.batch = batch});
    const Tensor z = sample("z", Normal(0, 1), {row});
    observe("y", Normal(z, 1), row.take(y), {row});
  };
}

}  // namespace compat
