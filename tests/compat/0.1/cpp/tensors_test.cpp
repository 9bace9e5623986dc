// Tensors, their ops and gradients, noise, and loops.
#include <array>
#include <span>

#include "ppl/grad.hpp"
#include "ppl/linalg.hpp"
#include "ppl/ode.hpp"
#include "ppl/ops.hpp"
#include "ppl/random.hpp"
#include "ppl/scan.hpp"
#include "ppl/tensor.hpp"
#include "support.hpp"

namespace compat {
namespace {

Tensor two_by_three() { return tensor({1, 2, 3, 4, 5, 6}, {2, 3}); }

TEST_CASE("axes and shapes") {
  const Axis fixed = 3, varying = up_to(8);
  CHECK(fixed.size == 3);
  CHECK(varying.size == 8);
  CHECK(fixed == Axis(std::size_t{3}));
  CHECK(varying != Axis(8));
  CHECK(!fixed.extent);
  CHECK(!!varying.extent);
  CHECK(element_count(Shape{fixed, varying}) == 24);
  CHECK(to_string(Shape{fixed, varying}) == "[3, <=8]");
}

TEST_CASE("types") {
  CHECK(DType::Bool < DType::Int32);
  CHECK(DType::Int32 < DType::Int64);
  CHECK(DType::Int64 < DType::Float32);
  CHECK(DType::Float32 < DType::Float64);
  CHECK(to_string(DType::Float32) == "float32");
  CHECK((ones({2}) * 0.5).dtype() == DType::Float32);
  CHECK((ones({2}, DType::Float64) * 2).dtype() == DType::Float64);
  CHECK((int64s({1}) / int64s({2})).dtype() == DType::Float32);
}

TEST_CASE("making tensors") {
  const Tensor x = two_by_three();
  CHECK(!Tensor().defined());
  CHECK(x.defined());
  CHECK(x.dtype() == DType::Float32);
  CHECK(x.shape() == Shape{2, 3});
  CHECK(x.rank() == 2);
  CHECK(x.size() == 6);
  CHECK(x.size(-1) == 3);
  expect(Tensor(2.5), {2.5});
  expect(Tensor(2), {2});

  const auto check_copy = []<class T>(const std::array<T, 2>& values, DType dtype) {
    const Tensor copy = tensor(std::span<const T>(values), {1, 2});
    CHECK(copy.dtype() == dtype);
    CHECK(copy.shape() == Shape{1, 2});
    expect(copy, {3, 4});
  };
  check_copy(std::array<float, 2>{3, 4}, DType::Float32);
  check_copy(std::array<double, 2>{3, 4}, DType::Float64);
  check_copy(std::array<std::int32_t, 2>{3, 4}, DType::Int32);
  check_copy(std::array<std::int64_t, 2>{3, 4}, DType::Int64);

  for (const Tensor& each : Tensors{tensor({1, 2}), full({2}, 7), zeros({2}), ones({2})}) {
    CHECK(each.dtype() == DType::Float32);
  }
  CHECK(tensor({1, 2}, {2, 1}, DType::Int32).dtype() == DType::Int32);
  expect(full({2}, 7.5, DType::Float64), {7.5, 7.5});
  expect(zeros({2}, DType::Int32), {0, 0});
  expect(ones({2}, DType::Bool), {1, 1});
  expect(arange(3), {0, 1, 2});
  CHECK(arange(3).dtype() == DType::Int64);
}

TEST_CASE("an operand notes its line") {
  const std::source_location here = std::source_location::current();
  const Operand of_tensor = ones({1});
  const Operand of_number = 2.5;
  CHECK(of_tensor.line.line() == here.line() + 1);
  CHECK(of_number.line.line() == here.line() + 2);
  CHECK(Operand(ones({1}), here).line.line() == here.line());
  CHECK(Operand(2, here).line.line() == here.line());
  expect(of_number, {2.5});
}

TEST_CASE("operators and comparisons") {
  const Tensor a = tensor({1, 2, 3}), b = tensor({2, 2, 2});
  expect(-a, {-1, -2, -3});
  expect(a + b, {3, 4, 5});
  expect(a - b, {-1, 0, 1});
  expect(a * b, {2, 4, 6});
  expect(a / b, {0.5, 1, 1.5});
  expect(a < b, {1, 0, 0});
  expect(a <= b, {1, 1, 0});
  expect(a > b, {0, 0, 1});
  expect(a >= b, {0, 1, 1});
  expect(equal(a, b), {0, 1, 0});
  expect(not_equal(a, b), {1, 0, 1});
  expect(logical_and(a <= b, a >= b), {0, 1, 0});
  expect(logical_or(a<b, a> b), {1, 0, 1});
  expect(logical_not(a < b), {0, 1, 1});
  expect(maximum(a, b), {2, 2, 3});
  expect(minimum(a, b), {1, 2, 2});
  expect(where(a < b, 10, a), {10, 2, 3});
  expect(at_nonzeros(a - b, a), {1, 0, 3});
  expect(cast(tensor({-1.7, 1.7}), DType::Int32), {-1, 1});
}

TEST_CASE("functions of each element") {
  const Tensor x = float64s({0.5});
  expect(abs(-x), {0.5});
  expect(floor(-x), {-1});
  expect(square(x), {0.25});
  expect(sqrt(x), {std::sqrt(0.5)});
  expect(pow(x, 3), {0.125});
  expect(exp(x), {std::exp(0.5)});
  expect(expm1(x), {std::expm1(0.5)});
  expect(log(x), {std::log(0.5)});
  expect(log1p(x), {std::log(1.5)});
  expect(logaddexp(x, 0), {std::log(1 + std::exp(0.5))});
  expect(sigmoid(x), {1 / (1 + std::exp(-0.5))});
  expect(softplus(x), {std::log(1 + std::exp(0.5))});
  expect(tanh(x), {std::tanh(0.5)});
  expect(sin(x), {std::sin(0.5)});
  expect(cos(x), {std::cos(0.5)});
  expect(atan(x), {std::atan(0.5)});
  expect(erf(x), {std::erf(0.5)});
  expect(erfcx(x), {std::exp(0.25) * std::erfc(0.5)});
  expect(lgamma(x), {std::log(pi) / 2});
  expect(digamma(x), {-std::numbers::egamma - std::log(4.0)});
}

TEST_CASE("gradients") {
  const Tensor x = tensor({-1, 2}), y = tensor({3, 5});
  expect(grad(sum(x * x), x), {-2, 4});
  const Tensors both = grad(sum(x * y), Tensors{x, y});
  expect(both.at(0), {3, 5});
  expect(both.at(1), {-1, 2});
  expect(grad(sum(x * stop_gradient(x)), x), {-1, 2});

  const Tensor custom = custom_gradient(x * x, {x}, [](const Tensor& g) { return Tensors{7 * g}; });
  expect(custom, {1, 4});
  expect(grad(sum(custom), x), {7, 7});

  const Tensor origin = tensor({0});
  expect(spike(x, 8), {0, 1});
  expect(grad(sum(spike(origin, 8)), origin), {2});
}

TEST_CASE("reductions") {
  const Tensor x = two_by_three();
  expect(sum(x), {21});
  expect(mean(x), {3.5});
  expect(max(x), {6});
  expect(min(x), {1});
  expect(logsumexp(log(x)), {std::log(21.0)});
  expect(sum(x, -1), {6, 15});
  expect(mean(x, 0), {2.5, 3.5, 4.5});
  expect(max(x, 1), {3, 6});
  expect(min(x, 1), {1, 4});
  expect(logsumexp(log(x), 1), {std::log(6.0), std::log(15.0)});
  expect(argmax(x, 1), {2, 2});
  for (const Tensor& dropped : {sum(x, 1), mean(x, 1), max(x, 1), min(x, 1), logsumexp(x, 1),
                                argmax(x, 1), sum(x, 1, KeepDims::No)}) {
    CHECK(dropped.shape() == Shape{2});
  }
  for (const Tensor& kept :
       {sum(x, 1, keepdims), mean(x, 1, keepdims), max(x, 1, keepdims), min(x, 1, keepdims),
        logsumexp(x, 1, keepdims), argmax(x, 1, KeepDims::Yes)}) {
    CHECK(kept.shape() == Shape{2, 1});
  }
  expect(sum(x, {0, 1}), {21});
  expect(sum(x, std::vector<int>{0}), {5, 7, 9});
  CHECK(Axes(1).list == std::vector<int>{1});

  expect(softmax(log(tensor({1, 3})), 0), {0.25, 0.75});
  expect(log_softmax(log(tensor({1, 3})), -1), {std::log(0.25), std::log(0.75)});
  expect(cumsum(x, 1), {1, 3, 6, 4, 9, 15});

  const auto [values, indices] = top_k(x, 2);
  expect(values, {3, 2, 6, 5});
  expect(indices, {2, 1, 2, 1});
  const TopK down = top_k(x, 1, 0);
  expect(TopK{.values = down.values, .indices = down.indices}.values, {4, 5, 6});
}

TEST_CASE("views, joins and lookups") {
  const Tensor x = two_by_three(), a = tensor({1, 2}), b = tensor({3, 4});
  CHECK(reshape(x, {3, 2}).shape() == Shape{3, 2});
  CHECK(expand_dims(x, 1).shape() == Shape{2, 1, 3});
  expect(broadcast_to(a, {2, 2}), {1, 2, 1, 2});
  expect(transpose(x), {1, 4, 2, 5, 3, 6});
  CHECK(transpose(zeros({2, 3, 4}), {2, 0, 1}).shape() == Shape{4, 2, 3});
  expect(slice(x, 1, 1, 3), {2, 3, 5, 6});

  expect(concatenate({a, b}, 0), {1, 2, 3, 4});
  expect(concatenate({b, a}, 0, std::source_location::current()), {3, 4, 1, 2});
  expect(stack({a, b}), {1, 2, 3, 4});
  expect(stack({a, b}, 1, std::source_location::current()), {1, 3, 2, 4});
  expect(pad(a, 0, 1, 2), {0, 1, 2, 0, 0});
  expect(pad(a, 0, 0, 1, 9), {1, 2, 9});

  expect(take(x, int64s({1})), {4, 5, 6});
  expect(take(x, int64s({2, 0}), 1), {3, 1, 6, 4});
  expect(take_along_axis(x, tensor({2, 0}, {2, 1}, DType::Int64), 1), {3, 4});
  expect(scatter_add(x, int64s({1, 1}), 2), {0, 0, 0, 5, 7, 9});
  expect(scatter_add(x, int64s({1, 0, 1}), 2, 1), {2, 4, 5, 10});
  expect(segment_sum(tensor({1, 2, 3}), int64s({2, 0, 2}), 3), {2, 0, 4});
  expect(segment_mean(tensor({1, 2, 5}), int64s({2, 0, 2}), 3), {2, 0, 3});
}

TEST_CASE("linear algebra") {
  const Tensor a = tensor({4, 2, 2, 10}, {2, 2}), b = tensor({8, 22});
  expect(matmul(a, tensor({1, 2})), {8, 22});
  expect(eye(2), {1, 0, 0, 1});
  CHECK(eye(2).dtype() == DType::Float32);
  CHECK(eye(2, DType::Float64).dtype() == DType::Float64);
  expect(diagonal(a), {4, 10});
  expect(diagonal_matrix(b), {8, 0, 0, 22});
  expect(lower_triangle(a), {4, 0, 2, 10});
  expect(cholesky(a), {2, 0, 1, 3});
  expect(solve(a, b), {1, 2});
  expect(solve_triangular(a, b), {2, 1.8});
  expect(solve_triangular(a, b, Triangle::Lower), {2, 1.8});
  expect(solve_triangular(a, b, Triangle::Upper), {0.9, 2.2});
  const Tensor uneven = diagonal_matrix(float64s({4, 0.1}));
  expect(pinv(uneven), {0.25, 0, 0, 10});
  expect(pinv(uneven, 0.5), {0.25, 0, 0, 0});
}

TEST_CASE("noise") {
  const Noise noise = Noise::over({10000}, 1);
  const auto check_moments = [](const Tensor& draws, double centre, double variance) {
    expect(mean(draws), {centre}, 0.05);
    expect(mean(square(draws - centre)), {variance}, 0.05);
  };
  check_moments(12 * random_uniform(noise), 6, 12);
  check_moments(random_normal(noise), 0, 1);
  check_moments(random_poisson(noise, 4), 4, 4);
  check_moments(random_binomial(noise, 10, 0.3), 3, 2.1);
  check_moments(exp(random_log_gamma(noise, 5)), 5, 5);
  CHECK(random_normal(noise).dtype() == DType::Float32);
  CHECK(random_normal(Noise::over({1}, 1, DType::Float64)).dtype() == DType::Float64);

  const auto correlation = [&](const Noise& other) {
    return mean(random_normal(noise) * random_normal(other));
  };
  Noise copy{
      .key = noise.key, .stream = noise.stream, .places = arange(10000), .dtype = DType::Float32};
  expect(correlation(copy), {1}, 0.05);
  copy.stream = 1;
  expect(correlation(copy), {0}, 0.05);
  expect(correlation(noise.fork("other")), {0}, 0.05);
  expect(correlation(Noise::over({10000}, 2)), {0}, 0.05);
  CHECK(Noise{}.key == 0);
  CHECK(Noise{}.dtype == DType::Float32);
  expect(Noise{}.stream, {0});
}

TEST_CASE("scans and while loops") {
  const ScanBody add = [](const Tensors& carry, const Tensors& slices) {
    const Tensor total = carry[0] + (slices.empty() ? Tensor(1) : slices[0]);
    return ScanResult{.carry = {total}, .outputs = {total}};
  };
  const Tensor x = tensor({1, 2, 3, 4}), start = zeros({});
  const ScanResult forwards = scan(add, {start}, {x});
  expect(forwards.carry.at(0), {10});
  expect(forwards.outputs.at(0), {1, 3, 6, 10});
  expect(scan(add, {start}, {x}, {.reverse = true}).outputs.at(0), {10, 9, 7, 4});
  expect(grad(scan(add, {start}, {x}, {.truncate = 3}).carry.at(0), x), {0, 0, 0, 1});
  expect(scan(add, {start}, {}, ScanOptions{.length = 3}, std::source_location::current()).carry[0],
         {3});

  const auto small = [](const Tensors& carry) { return carry[0] < 10; };
  const auto twice = [](const Tensors& carry) { return Tensors{2 * carry[0]}; };
  const WhileResult ended = while_loop(small, twice, {ones({})}, 100);
  expect(ended.carry.at(0), {16});
  expect(ended.steps, {4});
  expect(ended.finished, {1});
  const WhileResult cut = while_loop(small, twice, {ones({})}, 2, std::source_location::current());
  expect(WhileResult{.carry = cut.carry, .steps = cut.steps, .finished = cut.finished}.finished,
         {0});
}

TEST_CASE("differential equations") {
  const Dynamics growth = [](const Tensor&, const Tensor& y) { return y; };
  const SystemDynamics system = [](const Tensor& t, const Tensors& y) { return Tensors{y[0], t}; };
  const Tensor times = tensor({0, 1}), one = ones({});
  // One step of RK4 gives the exponential's series up to the fourth power.
  const double series = 1 + 1 + 1 / 2.0 + 1 / 6.0 + 1 / 24.0;
  expect(odeint(growth, one, times), {1, series});
  expect(odeint(growth, one, times, OdeOptions{.method = OdeMethod::Euler, .substeps = 2},
                std::source_location::current()),
         {1, 2.25});
  expect(odeint(system, Tensors{one, one}, times).at(1), {1, 1.5});
  expect(odeint(system, Tensors{one, one}, times, {.method = OdeMethod::RK4},
                std::source_location::current())
             .at(0),
         {1, series});
  expect(ode_step(system, zeros({}), {one, one}, one).at(0), {series});
  expect(ode_step(system, zeros({}), {one, one}, one, OdeMethod::Euler).at(0), {2});
}

}  // namespace
}  // namespace compat
