// Concatenation, and the ops that pick, pad and sum by position.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "ppl/grad.hpp"
#include "tests/engine/harness.hpp"
#include "tests/support/errors.hpp"

namespace ppl::test {
namespace {

TEST_CASE("joining, padding and running sums give NumPy's values") {
  Harness h;
  const Tensor a = h.input({2, 2}, {1, 2, 3, 4});
  const Tensor b = h.input({2, 1}, {5, 6}, DType::Int32);
  const std::vector<Array> got =
      h.run({concatenate({a, b, zeros({2, 0})}, -1), stack({a, -a}, 1), pad(b, 0, 1, 2, 9),
             cumsum(reshape(concatenate({a, b}, 1), {6}), 0), cumsum(a > 1, 0)});
  CHECK(got == std::vector<Array>{{1, 2, 5, 3, 4, 6},
                                  {1, 2, -1, -2, 3, 4, -3, -4},
                                  {9, 5, 6, 9, 9},
                                  {1, 3, 8, 11, 15, 21},
                                  {0, 1, 1, 2}});
}

TEST_CASE("gradients pass through joins, in tiles along any other axis") {
  Harness h;
  const Axis rows = h.short_axis(9, 7);
  const Tensor a = h.uniform({rows, 5, 3});
  const Tensor b = h.uniform({5, 2});
  const Tensor joined = concatenate({tanh(a), broadcast_to(b, {rows, 5, 2}), a}, 2);
  const Tensor gated = slice(joined, 2, 0, 4) * sigmoid(slice(joined, 2, 4, 8));
  h.check_gradients(cumsum(pad(gated, 1, 2, 1, 0.5), 1), {a, b});
}

TEST_CASE("the gradients of a split value are joined, not padded and summed") {
  Harness h;
  const Tensor x = h.uniform({6});
  const Tensor loss = sum(exp(slice(x, 0, 0, 2))) + sum(sin(slice(x, 0, 2, 5)));
  h.check({grad(loss, x)}, 1e-12);
  for (const Map* map : stages_of<Map>(h.program)) {
    CHECK(std::ranges::count(map->code, Fn::Add, &Instruction::fn) == 0);
  }
}

TEST_CASE("top_k gives the largest first, and the earliest of equals") {
  Harness h;
  const double infinity = std::numeric_limits<double>::infinity();
  const Tensor x = h.input({2, 4}, {3, 7, 7, 1, -infinity, -infinity, 2, -infinity});
  const TopK across = top_k(x, 3);
  const TopK down = top_k(x, 1, 0);
  Array many(12);
  for (int i = 0; i < 12; ++i) many[i] = i * 5 % 12;
  const TopK looped = top_k(h.input({12, 1}, many), 10, 0);
  CHECK(h.run({across.values, across.indices, down.indices, looped.values, looped.indices,
               argmax(h.input({3}, {1, std::nan(""), 5}), 0)}) ==
        std::vector<Array>{{7, 7, 3, 2, -infinity, -infinity},
                           {1, 2, 0, 2, 0, 1},
                           {0, 0, 0, 0},
                           {11, 10, 9, 8, 7, 6, 5, 4, 3, 2},
                           {7, 2, 9, 4, 11, 6, 1, 8, 3, 10},
                           {1}});
  const Tensor y = h.uniform({5, 6});
  h.check_gradients(top_k(y, 2, 0).values, {y});
}

TEST_CASE("segments are summed and averaged in any order, into an axis that varies") {
  Harness h;
  const Axis count = h.short_axis(5, 3);
  const Tensor x = h.input({4, 2}, {1, 2, 3, 4, 5, 6, 7, 8});
  const Tensor segments = h.input({4}, {2, 0, 2, 2}, DType::Int64);
  CHECK(h.run({segment_sum(x, segments, count), segment_mean(3 * x, segments, count)}) ==
        std::vector<Array>{{3, 4, 0, 0, 13, 16}, {9, 12, 0, 0, 13, 16}});
  h.check_gradients(take(segment_mean(x, segments, count), segments), {x});
}

TEST_CASE("wrong joins are refused with their shapes") {
  const auto says = [](const char* part, const std::function<void()>& action) {
    CHECK_MESSAGE(error_of(action).find(part) != std::string::npos, error_of(action));
  };
  says("shapes [2, 3] and [3, 3] differ outside axis 1 (joins_test.cpp:",
       [] { concatenate({zeros({2, 3}), zeros({3, 3})}, 1); });
  says("nothing to join", [] { stack({}); });
  says("the axis is sometimes short", [] { pad(zeros({up_to(3)}), 0, 1, 1); });
  says("cannot add -1 and 0", [] { pad(zeros({3}), 0, -1, 0); });
  says("k is 4, but must be from 1 to 3", [] { top_k(zeros({3}), 4); });
}

}  // namespace
}  // namespace ppl::test
