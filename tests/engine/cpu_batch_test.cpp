// The batching pass against a loop of substitutions, and whether elements stay apart.
#include <doctest/doctest.h>

#include <functional>
#include <map>
#include <string>

#include "graph/alignment.hpp"
#include "graph/batch.hpp"
#include "graph/walk.hpp"
#include "ppl/grad.hpp"
#include "ppl/linalg.hpp"
#include "ppl/random.hpp"
#include "ppl/scan.hpp"
#include "tests/engine/harness.hpp"

namespace ppl::test {
namespace {

/// Of two matrices, 3 by 3.
using Cases = std::map<std::string, std::function<Tensor(const Tensor& x, const Tensor& w)>>;

Tensor classes_of(const Tensor& x) { return argmax(x, 1); }
Tensor definite(const Tensor& x) { return matmul(x, transpose(x)) + eye(3, x.dtype()); }

Noise noise_at(const Tensor& places) {
  return {.key = 7, .places = places, .dtype = DType::Float64};
}

ScanResult recurrence(const Tensor& start, const Tensor& rows, const Tensor& gain,
                      bool reverse = false) {
  const auto step = [&](const Tensors& carry, const Tensors& row) {
    const Tensor next = tanh(carry[0] * gain + row[0]);
    return ScanResult{{next, carry[1] + 1}, {next * carry[1]}};
  };
  return scan(step, {start, zeros({}, DType::Float64)}, {rows}, {.reverse = reverse});
}

Tensor doubled_until_large(const Tensor& x, const Tensor& watched) {
  return while_loop([](const Tensors& c) { return sum(square(c[1])) < 50; },
                    [](const Tensors& c) { return Tensors{2 * c[0], 2 * c[1]}; }, {x, watched}, 6)
      .carry[0];
}

Tensor with_odd_gradient(const Tensor& x, const Tensor& w) {
  return custom_gradient(x * w, {x, w},
                         [&](const Tensor& g) { return Tensors{g * sin(x), g + x * w}; });
}

/// Values and gradients, for each of `count` values of x.
void check_batches(const Cases& cases, std::int64_t count) {
  for (const auto& entry : cases) {
    CAPTURE(entry.first);
    Harness h;
    const Tensor x = h.uniform({3, 3});
    const Tensor w = h.uniform({3, 3});
    const Tensor all = h.uniform({count, 3, 3});
    const Tensor y = entry.second(x, w) * 1.0;
    Tensors each;
    for (std::int64_t i = 0; i < count; ++i)
      each.push_back(substitute({y}, {{id(x), reshape(slice(all, 0, i, i + 1), {3, 3})}})[0]);
    const Tensor looped = stack(each);
    const Tensor at_once = batched({y}, x, all)[0];
    REQUIRE(at_once.shape() == looped.shape());

    const Tensor weights = h.uniform(looped.shape());
    const auto with_gradients = [&](const Tensor& result) {
      Tensors outputs = grad(sum(weights * result), {all, w});
      outputs.push_back(result);
      return outputs;
    };
    const std::vector<Array> got = h.run(with_gradients(at_once));
    const std::vector<Array> expected = h.expected(with_gradients(looped));
    for (std::size_t i = 0; i < got.size(); ++i) check_close(got[i], expected[i], 1e-9);
  }
}

TEST_CASE("batching agrees with a loop for every op") {
  const Cases cases{
      {"nothing varies", [](auto&, auto& w) { return exp(w); }},
      {"itself", [](auto& x, auto&) { return x; }},
      {"broadcasts",
       [](auto& x, auto& w) {
         return where(x > 0, sum(x) * w, expand_dims(sum(x, 0), 1)) * expand_dims(w, 1);
       }},
      {"reductions",
       [](auto& x, auto& w) { return logsumexp(x * w, 0) + max(x, 1) + softmax(x, 0); }},
      {"products", [](auto& x, auto& w) { return matmul(matmul(w, x), x) + matmul(sum(x, 0), w); }},
      {"stacked products", [](auto& x, auto& w) { return matmul(stack({w, w * w}), x); }},
      {"views", [](auto& x, auto&) { return slice(reshape(transpose(x), {9}), 0, 2, 7); }},
      {"joins", [](auto& x, auto& w) { return pad(concatenate({w, x}, 1), 0, 1, 0); }},
      {"a table that varies", [](auto& x, auto& w) { return take(x, classes_of(w), 1); }},
      {"indices that vary",
       [](auto& x, auto& w) {
         return take(w, classes_of(x)) + take_along_axis(x, argmax(x, 0, keepdims), 0);
       }},
      {"scatters",
       [](auto& x, auto& w) {
         return scatter_add(x, classes_of(w), 4) + scatter_add(w, classes_of(x), 4);
       }},
      {"running sums", [](auto& x, auto&) { return cumsum(x, 1) + top_k(x, 1).values; }},
      {"factors", [](auto& x, auto& w) { return solve_triangular(cholesky(definite(x)), w); }},
      {"solves", [](auto& x, auto& w) { return solve(definite(w), x) + solve(definite(x), w); }},
      {"a gradient", [](auto& x, auto& w) { return grad(sum(sin(x * w)), w); }},
  };
  check_batches(cases, 3);
  check_batches(cases, 1);
}

TEST_CASE("batching agrees with a loop for draws") {
  check_batches(
      {
          {"places", [](auto& x, auto& w) { return w * random_normal(noise_at(classes_of(x))); }},
          {"parameters",
           [](auto& x, auto&) {
             return random_log_gamma(noise_at(reshape(arange(9), {3, 3})), exp(x));
           }},
          {"streams",
           [](auto& x, auto& w) {
             Noise noise = noise_at(arange(3));
             noise.stream = sum(classes_of(x));
             return w * random_uniform(noise);
           }},
      },
      2);
}

TEST_CASE("batching agrees with a loop for scans and custom gradients") {
  check_batches(
      {
          {"a start", [](auto& x, auto& w) { return recurrence(sum(x, 0), w, 0.5).outputs[0]; }},
          {"a sequence",
           [](auto& x, auto& w) { return recurrence(sum(w, 0), x, 0.5, true).outputs[0]; }},
          {"a captured value",
           [](auto& x, auto& w) { return recurrence(sum(w, 0), w, sum(x, 1)).carry[0]; }},
          {"nested scans",
           [](auto& x, auto& w) {
             const auto step = [&](const Tensors& carry, const Tensors& row) {
               return ScanResult{{recurrence(carry[0], x, row[0]).carry[0]}};
             };
             return scan(step, {sum(w, 0)}, {w}).carry[0];
           }},
          {"a while loop", [](auto& x, auto& w) { return doubled_until_large(w, x); }},
          {"a custom gradient",
           [](auto& x, auto& w) { return with_odd_gradient(x, w) + spike(x, 2); }},
          {"a custom gradient in a scan",
           [](auto& x, auto& w) {
             const auto step = [](const Tensors& carry, const Tensors& row) {
               return ScanResult{{with_odd_gradient(carry[0], row[0])}};
             };
             return scan(step, {sum(x, 0)}, {w}).carry[0];
           }},
      },
      2);
}

TEST_CASE("batching keeps an axis whose length varies, and a sparse operand") {
  Harness h;
  const Axis rows = h.short_axis(5, 3);
  const Tensor counts = h.sparse_counts(rows, 4, 0.5);
  const Tensor dense = h.uniform({rows, 4});
  const Tensor x = h.uniform({4});
  const Tensor all = h.uniform({2, 4});
  for (const Tensor& data : {dense, counts}) {
    const Tensor at_once = batched({sum(data * exp(x), 1)}, x, all)[0];
    check_close(h.run({at_once})[0],
                h.expected({matmul(exp(all), transpose(cast(data, DType::Float64)))})[0], 1e-9);
  }
}

void check_alignment(const Cases& cases, bool expected) {
  Harness h;
  const Tensor x = h.uniform({3, 3});
  for (const auto& entry : cases) {
    CAPTURE(entry.first);
    CHECK(is_aligned(entry.second(x, h.uniform({3, 3})), 0, x, 0) == expected);
  }
}

TEST_CASE("rows stay apart through ops that work within each") {
  check_alignment(
      {
          {"nothing depends", [](auto&, auto& w) { return cumsum(w, 0); }},
          {"elementwise", [](auto& x, auto& w) { return exp(x) * sum(w) + softmax(x, 1); }},
          {"a product on the right", [](auto& x, auto& w) { return matmul(x, w); }},
          {"two transposes", [](auto& x, auto& w) { return transpose(matmul(w, transpose(x))); }},
          {"an index", [](auto& x, auto& w) { return take(w, classes_of(x)); }},
          {"joined columns",
           [](auto& x, auto& w) { return concatenate({slice(x, 1, 1, 3), w}, 1); }},
          {"a scan along columns",
           [](auto& x, auto& w) {
             return transpose(recurrence(sum(w, 0), transpose(x), 0.5).outputs[0]);
           }},
          {"a custom gradient", with_odd_gradient},
          {"a while loop that watches another value", doubled_until_large},
      },
      true);
}

TEST_CASE("rows that are mixed or moved are not aligned") {
  check_alignment(
      {
          {"a sum", [](auto& x, auto&) { return x - mean(x, 0); }},
          {"a transpose", [](auto& x, auto&) { return x + transpose(x); }},
          {"a product on the left", [](auto& x, auto& w) { return matmul(w, x); }},
          {"a lookup", [](auto& x, auto& w) { return take(x, classes_of(w)); }},
          {"a scatter", [](auto& x, auto& w) { return scatter_add(x, classes_of(w), 3); }},
          {"a shift", [](auto& x, auto&) { return pad(slice(x, 0, 0, 2), 0, 1, 0); }},
          {"one row for all", [](auto& x, auto& w) { return w * slice(x, 0, 0, 1); }},
          {"a running sum", [](auto& x, auto&) { return cumsum(x, 0); }},
          {"a solve", [](auto& x, auto& w) { return solve_triangular(w, x); }},
          {"a carry that mixes them in its second step",
           [](auto& x, auto& w) {
             const auto step = [](const Tensors& c, const Tensors&) {
               return ScanResult{{c[1], transpose(c[0])}};
             };
             return scan(step, {x, w}, {}, {.length = 2}).carry[0];
           }},
          {"a while loop that watches them",
           [](auto& x, auto& w) { return doubled_until_large(w, x); }},
      },
      false);
}

}  // namespace
}  // namespace ppl::test
