// Supports, and the transforms that reach them.
#include "ppl/constraints.hpp"

#include <memory>

#include "support.hpp"

namespace compat {
namespace {

void expect_map(const Transform& transform, const Tensor& x, const Doubles& y, double slope,
                std::source_location caller = std::source_location::current()) {
  expect(transform(x), y, 1e-5, caller);
  expect(transform->inverse(eval(transform->forward(x))), to_vector(x), 1e-4, caller);
  expect(transform->log_jacobian(x), {std::log(slope)}, 1e-5, caller);
}

/// It has only what every bijection must.
struct Doubling : Transform::Bijection {
  std::string name() const override { return "Doubling"; }
  Tensor forward(const Tensor& x) const override { return 2 * x; }
  Tensor inverse(const Tensor& y) const override { return y / 2; }
  Tensor log_jacobian(const Tensor&) const override { return std::log(2.0); }
  Support image(const Support&) const override { return Support::real(); }
};

struct Mirror : Doubling {
  Tensor forward(const Tensor& x) const override { return -x; }
  Tensor inverse(const Tensor& y) const override { return -y; }
  Tensor log_jacobian(const Tensor&) const override { return 0.0; }
  bool increasing() const override { return false; }
  bool is_affine() const override { return true; }
  int domain_rank() const override { return 0; }
  int image_rank() const override { return 0; }
  Shape forward_shape(const Shape& x) const override { return x; }
  Shape inverse_shape(const Shape& y) const override { return y; }
  bool same_as(const Bijection& other) const override {
    return dynamic_cast<const Mirror*>(&other) != nullptr;
  }
};

TEST_CASE("kinds of support") {
  using Kind = Support::Kind;
  CHECK(Support{}.is_unconstrained());
  CHECK(Support::real().kind == Kind::Reals);
  CHECK(Support::counts().kind == Kind::Integers);
  CHECK(Support::simplex().kind == Kind::Simplex);
  CHECK(Support::ordered().kind == Kind::Ordered);
  CHECK(Support::covariance_cholesky().kind == Kind::CovarianceCholesky);
  CHECK(Support::correlation_cholesky().kind == Kind::CorrelationCholesky);

  CHECK(Support::counts().is_discrete());
  CHECK(!Support::positive().is_discrete());
  CHECK(!Support::positive().is_unconstrained());
  CHECK(Support::real().event_rank() == 0);
  CHECK(Support::ordered().event_rank() == 1);
  CHECK(Support::covariance_cholesky().event_rank() == 2);
  CHECK(Support::bounded(0, 1).same_kind(Support::bounded(2, 5)));
  CHECK(!Support::bounded(0, 1).same_kind(Support::real()));
  CHECK(Support::positive().describe() == "positive numbers");

  CHECK(Support::positive().violation(0.0).has_value());
  CHECK(!Support::nonnegative().violation(0.0));
  CHECK(!Support::counts().violation(4));
  CHECK(Support::counts(3).violation(4).has_value());
  const Support open{.kind = Kind::Reals, .low = 0, .high = 1, .open = true};
  CHECK(open.violation(1.0).has_value());
  CHECK(!open.violation(0.5));
}

TEST_CASE("reaching a support") {
  const Support interval = Support::bounded(1, 9);
  const Tensor free = float64s({std::log(3.0)});
  expect(interval.constrain(free), {7});
  expect(interval.transform()(free), {7});
  expect(interval.unconstrain(float64s({7})), {std::log(3.0)});
  expect(interval.log_jacobian(free), {std::log(1.5)});
  expect(Support::positive().constrain(free), {3});
  CHECK(Support::simplex().unconstrained_shape({4, 3}) == Shape{4, 2});
  CHECK(Support::covariance_cholesky().unconstrained_shape({3, 3}) == Shape{6});
  CHECK(Support::correlation_cholesky().unconstrained_shape({3, 3}) == Shape{3});
  CHECK_THROWS_AS(Support::counts().transform(), Error);
}

TEST_CASE("transforms") {
  const double log3 = std::log(3.0);
  const Tensor x = float64s({log3});
  expect_map(IdentityTransform(), x, {log3}, 1);
  expect_map(AffineTransform(1, -2), x, {1 - 2 * log3}, 2);
  expect_map(ExpTransform(), x, {3}, 3);
  expect_map(SoftplusTransform(), x, {std::log(4.0)}, 0.75);
  expect_map(SigmoidTransform(), x, {0.75}, 0.1875);
  expect_map(TanhTransform(), x, {0.8}, 0.36);
  expect_map(PowerTransform(3), float64s({2}), {8}, 12);
  expect_map(StickBreakingTransform(), x, {0.75, 0.25}, 0.1875);
  expect_map(OrderedTransform(), float64s({1, log3}), {1, 4}, 3);
  expect_map(CovarianceCholeskyTransform(), float64s({log3, 5, 0}), {3, 0, 5, 1}, 3);
  expect_map(CorrelationCholeskyTransform(), x, {1, 0, 0.8, 0.6}, 0.36);
  expect_map(compose(ExpTransform(), AffineTransform(1, 2)), x, {7}, 6);
  CHECK(ExpTransform()->image(Support::real()).same_kind(Support::positive()));
  CHECK(StickBreakingTransform()->forward_shape({2}) == Shape{3});
  CHECK(CovarianceCholeskyTransform()->domain_rank() == 1);
  CHECK(CovarianceCholeskyTransform()->image_rank() == 2);
}

TEST_CASE("bijections of one's own") {
  const Transform doubling(std::make_shared<Doubling>());
  CHECK((*doubling).name() == "Doubling");
  CHECK(doubling->increasing());
  CHECK(!doubling->is_affine());
  CHECK(doubling->domain_rank() == 0);
  CHECK(doubling->image_rank() == 0);
  CHECK(doubling->forward_shape({3}) == Shape{3});
  CHECK(doubling->inverse_shape({3}) == Shape{3});
  CHECK(doubling->same_as(*doubling));
  CHECK(!doubling->same_as(Doubling()));
  expect(Transformed(Normal(0, 1), doubling).log_prob(1.0), {normal_log_pdf(1, 0, 2)});

  const auto mirrored = [](const Distribution& base) {
    return Transformed(base, Transform(std::make_shared<Mirror>()));
  };
  expect(mirrored(Normal(3, 1)).mean(), {-3});
  expect(mirrored(Logistic(3, 1)).quantile(0.75), {std::log(3.0) - 3});
  expect(kl_divergence(mirrored(Normal(3, 1)), mirrored(Normal(0, 1))).value(), {4.5});
}

}  // namespace
}  // namespace compat
