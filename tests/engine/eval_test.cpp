// The public face of the engine: eval, compile, printing and errors.
#include "ppl/eval.hpp"

#include <doctest/doctest.h>

#include <sstream>

#include "ppl/error.hpp"
#include "ppl/grad.hpp"
#include "ppl/ops.hpp"
#include "ppl/scan.hpp"
#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"

namespace ppl::test {
namespace {

std::string printed(const Tensor& x) { return (std::ostringstream() << x).str(); }

#define CHECK_REFUSED(expression, words)                               \
  do {                                                                 \
    const std::string message = error_of([&] { (void)(expression); }); \
    CHECK_MESSAGE(message.find(words) != std::string::npos, message);  \
  } while (false)

TEST_CASE("tensors print, with the middle of a long axis left out") {
  CHECK(printed(tensor({1, 2.5, 3, 4}, {2, 2}) * 2) == "[[2, 5],\n [6, 8]]");
  CHECK(printed(arange(100)) == "[0, 1, 2, 3, ..., 96, 97, 98, 99]");
  CHECK(printed(sum(arange(100))) == "4950");
}

TEST_CASE("a compiled function runs on new arguments") {
  Function f =
      compile([](const Tensors& x) { return Tensors{grad(sum(x[0] * x[0] * x[1]), x[0])}; },
              {zeros({3}), zeros({})}, on_device());
  CHECK(to_vector(f({tensor({1, 2, 3}), 1})[0]) == std::vector<double>{2, 4, 6});
  CHECK(to_vector(f({tensor({1, 0, -1}), 0.5})[0]) == std::vector<double>{1, 0, -1});
  CHECK_REFUSED(f({zeros({4}), 1}), "argument 0 has shape [4], but was compiled for [3]");
  CHECK_REFUSED(f({zeros({3})}), "compiled for 2 arguments, not 1");
}

TEST_CASE("reading a traced value points to where and scan") {
  const auto peeks = [](const Tensors& x) { return Tensors{item(x[0]) > 0 ? x[0] : -x[0]}; };
  CHECK_REFUSED(compile(peeks, {zeros({})}), "use where(); to loop over values, use scan()");
}

TEST_CASE("errors name the op, the shapes and the line") {
  const Tensor x = zeros({2, 3});
  const std::string here = "(eval_test.cpp:" + std::to_string(__LINE__ + 1) + ")";
  const auto add = [&] { return x + zeros({2}); };
  CHECK_REFUSED(add(), "add: shapes [2, 3] and [2] do not broadcast " + here);
  CHECK_REFUSED(matmul(x, x), "matmul: cannot multiply shapes [2, 3] and [2, 3]");
  CHECK_REFUSED(sum(x, 2), "sum: there is no axis 2 in a value with 2 axes");
  CHECK_REFUSED(sum(x, {1, -1}), "axis 1 is listed twice");
  CHECK_REFUSED(reshape(x, {4}), "cannot turn shape [2, 3] into [4]");
  CHECK_REFUSED(transpose(x, {0, 0}), "[0, 0] is not an order");
  CHECK_REFUSED(slice(x, 1, 2, 4), "2 to 4 is outside an axis of size 3");
  CHECK_REFUSED(take(x, tensor({0, 2})), "index 2 is outside an axis of size 2");
  CHECK_REFUSED(take(x, tensor({0.5})), "indices must be whole numbers");
  CHECK_REFUSED(tensor({1, 2, 3}, {2, 2}), "3 values cannot fill shape [2, 2]");
  CHECK_REFUSED(zeros({-1}), "negative size");
  CHECK_REFUSED(zeros({1LL << 40, 1LL << 40}), "more than 2^50 elements");
  CHECK_REFUSED(zeros(Shape(31, 1)), "31 axes, and the limit is 30");
  CHECK_REFUSED(grad(x, x), "must be a real scalar");
  CHECK_REFUSED(item(x), "is not one number");
  CHECK_REFUSED(Tensor() + 1, "used before it was given a value");
  CHECK_REFUSED(eval({x}, {.threads = -1, .device = "cpu"}), "threads is -1");
  CHECK_REFUSED(eval({x}, {.device = "abacus"}), "there is no device \"abacus\"");
  const auto grows = [](const Tensors& c, const Tensors& row) {
    return ScanResult{{c[0] + row[0]}};
  };
  CHECK_REFUSED(scan(grows, {0.0}, {x}),
                "carry 0 starts as float32[], but the body turns it into float32[3]");
}

TEST_CASE("a chain far deeper than the stack can be differentiated, run and released") {
  const Tensor x = tensor({0.5}, DType::Float64);
  Tensor y = x;
  for (int i = 0; i < 200'000; ++i) y = -y;
  CHECK(item(grad(sum(y), x)) == 1);
}

}  // namespace
}  // namespace ppl::test
