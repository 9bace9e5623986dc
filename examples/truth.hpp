// Simulating data from a known truth, and judging a fit against it.
#pragma once

#include <cstdint>
#include <cstdio>
#include <ppl/ppl.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

/// A constant. Draws of different names are independent.
inline ppl::Tensor draw(const char* name, const ppl::Distribution& distribution,
                        const ppl::Shape& shape) {
  return eval(distribution.sample(ppl::Noise::over(shape, /*seed=*/1).fork(name)));
}

inline ppl::Data sparse(std::string name, const ppl::Tensor& matrix) {
  const std::vector<double> exact = to_vector(matrix);
  const std::vector<float> values(exact.begin(), exact.end());
  const std::int64_t columns = matrix.size(1);
  ppl::DataBuilder builder(std::move(name), columns, ppl::Layout::Sparse);
  for (std::int64_t row = 0; row < matrix.size(0); ++row)
    builder.add_row(std::span(values).subspan(row * columns, columns));
  return std::move(builder).finish();
}

inline ppl::Tensor rms(const ppl::Tensor& x) { return sqrt(mean(square(x))); }

/// For each true row, the number of the nearest fitted one: a fit finds components in any order.
inline ppl::Tensor nearest_rows(const ppl::Tensor& truth, const ppl::Tensor& fitted) {
  return eval(argmax(-sum(square(expand_dims(truth, 1) - fitted), -1), -1));
}

/// Prints figures beside the ranges that they must lie in.
class Checks {
 public:
  void expect(const char* what, const ppl::Tensor& figure, double low, double high) {
    const double value = item(figure);
    const bool holds = low <= value && value <= high;
    std::printf("%-56s %7.3f  %s [%g, %g]\n", what, value, holds ? "in" : "NOT IN", low, high);
    failed_ = failed_ || !holds;
  }

  int exit_code() const { return failed_ ? 1 : 0; }

 private:
  bool failed_ = false;
};
