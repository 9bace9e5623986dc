// A normal mean with a closed form, through the C API.
#pragma once

#include <doctest/doctest.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "ppl/ppl.h"

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// Calls a function whose last two arguments are its result and its error.
template <class T, class Make, class... Arguments>
Owned<T> made(void (*release)(T*), Make make, Arguments... arguments) {
  T* result = nullptr;
  ppl_error* error = nullptr;
  const ppl_status status = make(arguments..., &result, &error);
  const std::string message = ppl_error_message(error);
  ppl_error_free(error);
  REQUIRE_MESSAGE(status == PPL_OK, message);
  return {result, release};
}

/// m ~ Normal(0, 1) and y ~ Normal(m, 1), so m has mean sum(y) / (n + 1) and variance 1 / (n + 1).
inline Owned<ppl_spec> normal_mean(const std::vector<double>& y) {
  auto spec = made(ppl_spec_free, ppl_spec_from_code, "m ~ Normal(0, 1)\ny ~ Normal(m, 1)");
  const std::int64_t rows = std::ssize(y);
  const ppl_array array{sizeof(ppl_array), y.data(), PPL_FLOAT64, 1, &rows};
  const auto data = made(ppl_data_free, ppl_data_from_array, &array);
  REQUIRE(ppl_spec_set(spec.get(), "data.y.dims=['row']", nullptr) == PPL_OK);
  REQUIRE(ppl_spec_add_data(spec.get(), "y", data.get(), nullptr) == PPL_OK);
  return spec;
}

inline Owned<ppl_fit> fit_of(const Owned<ppl_spec>& spec) {
  return made(ppl_fit_free, ppl_fit_create, spec.get(), nullptr);
}

inline double first_of(const Owned<ppl_fit>& fit, const char* name,
                       ppl_quantity quantity = PPL_MEAN) {
  const auto posterior = made(ppl_results_free, ppl_fit_posterior, fit.get(), nullptr);
  return *ppl_values_numbers(
      made(ppl_values_free, ppl_results_get, posterior.get(), name, quantity, 0, nullptr).get());
}
