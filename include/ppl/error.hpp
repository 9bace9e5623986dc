// What ppl throws. Every message names the cause and, where there is one, the remedy.
//
//   try { svi.run(1000); } catch (const ppl::Error& error) { std::cerr << error.what(); }
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace ppl {

/// A wrong model, argument, spec or data file.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The input was valid, but the fit failed, or its memory or its device could not be had.
class FitError : public Error {
 public:
  using Error::Error;
};

/// No plan fits in the memory budget. Nothing was allocated for it.
class BudgetError : public FitError {
 public:
  BudgetError(const std::string& message, std::int64_t smallest)
      : FitError(message), smallest_(smallest) {}

  /// The least budget, in bytes, that would have worked.
  std::int64_t smallest_budget() const { return smallest_; }

 private:
  std::int64_t smallest_;
};

/// The fit's numbers stopped being finite.
class DivergenceError : public FitError {
 public:
  using FitError::FitError;
};

}  // namespace ppl
