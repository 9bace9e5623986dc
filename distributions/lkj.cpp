// LKJCholesky (Lewandowski, Kurowicka and Joe 2009). The factor's rows are independent. Row i, from
// 0, is a direction among i standard normal draws and the root of a chi-squared one.
#include <fmt/core.h>

#include <cstdint>
#include <numbers>

#include "distributions/family.hpp"
#include "distributions/matrices.hpp"
#include "distributions/special.hpp"

namespace ppl {
namespace {

class LKJCholeskyDensity : public Family {
 public:
  LKJCholeskyDensity(std::int64_t size, const Tensor& concentration)
      : Family("LKJCholesky", {{"concentration", concentration, Support::positive()}}),
        size_(size),
        concentration_(concentration) {
    add_event_axis(size);
    add_event_axis(size);
  }

  Support support() const override { return Support::correlation_cholesky(); }

  /// Of the elements below the diagonal.
  Tensor log_prob(const Tensor& value) const override {
    const auto [a, half_row] = rows(promoted({value, concentration_}, DType::Float32));
    const Tensor log_constant =
        log_rising_excess(a, half_row) + half_row * log(a / std::numbers::pi);
    return sum(all_but_first(2 * (a - 1) * log(diagonal(value)) + log_constant), -1);
  }

  Tensor sample(const Noise& noise) const override {
    const Tensor log_gamma =
        random_log_gamma(per_event(noise.fork("diagonal"), 1), rows(noise.dtype).a);
    // The first row is 1 whatever is drawn.
    const Tensor last = exp(0.5 * (where(arange(size_), log_gamma, 0) + std::numbers::ln2));
    const Tensor direction = triangle(random_normal(noise), last);
    return direction / sqrt(sum(square(direction), -1, keepdims));
  }

  Tensor mean() const override { return diagonal_matrix(diagonal_mean()); }

  Tensor variance() const override {
    const auto [a, half_row] = rows(own_type());
    return triangle(expand_dims(0.5 / (a + half_row), -1),
                    a / (a + half_row) - square(diagonal_mean()));
  }

 private:
  /// The square of a row's diagonal element is Beta(a, half_row).
  struct Rows {
    Tensor a;
    Tensor half_row;
  };

  Rows rows(DType dtype) const {
    const Tensor half_row = 0.5 * cast(arange(size_), dtype);
    return {with_unit_axes(concentration_, 1) + (0.5 * (size_ - 1) - half_row), half_row};
  }

  DType own_type() const { return promoted({concentration_}, DType::Float32); }

  Tensor diagonal_mean() const {
    const auto [a, half_row] = rows(own_type());
    return sqrt(a / (a + half_row)) *
           exp(log_rising_excess(a, 0.5) - log_rising_excess(a + half_row, 0.5));
  }

  Tensor triangle(const Tensor& below, const Tensor& on) const {
    return where(column_numbers(size_) < row_numbers(size_), below, diagonal_matrix(on));
  }

  std::int64_t size_;
  Tensor concentration_;
};

}  // namespace

Distribution LKJCholesky(std::int64_t dim, const Tensor& concentration) {
  if (dim < 1) refuse("LKJCholesky", fmt::format("dim must be at least 1, but is {}", dim));
  return make_distribution<LKJCholeskyDensity>(dim, concentration);
}

}  // namespace ppl
