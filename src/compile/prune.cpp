#include "compile/prune.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "graph/scan.hpp"
#include "graph/walk.hpp"

namespace ppl {
namespace {

/// What is left of a scan, by its old numbers.
struct Remains {
  int new_number(const Body& old, int result) const {
    const int past = result >= old.first_history() ? body.first_history() : 0;
    const auto found = results.find(result % old.first_history());
    return past + static_cast<int>(std::distance(results.begin(), found));
  }

  std::set<int> results;
  std::vector<int> inputs;
  Body body;
};

Remains remains_of(const Body& old, const std::set<int>& wanted) {
  Remains left{.body = old};
  for (const int result : wanted) left.results.insert(result % old.first_history());
  // A carry that a wanted result reads is wanted too.
  for (std::size_t before = 0; std::exchange(before, left.results.size()) < left.results.size();) {
    Tensors results;
    for (const int result : left.results) results.push_back(old.results[result]);
    left.body.results = prune_scans(results);
    NodeSet read;
    for (const Tensor& x : topological_order(left.body.results)) read.insert(id(x));
    left.inputs.clear();
    for (int i = 0; i < std::ssize(old.arguments); ++i) {
      const bool is_carry = i < old.carries;
      if (read.contains(id(old.arguments[i])) || i == old.condition ||
          (is_carry && left.results.contains(i))) {
        left.inputs.push_back(i);
        if (is_carry) left.results.insert(i);
      }
    }
  }
  const auto count_below = [&](int end) {
    return static_cast<int>(std::ranges::lower_bound(left.inputs, end) - left.inputs.begin());
  };
  left.body.arguments.clear();
  for (const int i : left.inputs) left.body.arguments.push_back(old.arguments[i]);
  left.body.carries = count_below(old.carries);
  left.body.sequences = count_below(old.first_captured()) - left.body.carries;
  if (old.condition) left.body.condition = count_below(*old.condition);
  return left;
}

}  // namespace

Tensors prune_scans(const Tensors& roots) {
  const Tensors order = topological_order(roots);
  NodeSet live;
  for (const Tensor& root : roots) live.insert(id(root));
  NodeMap<std::set<int>> wanted;
  NodeMap<Remains> remains;
  for (const Tensor& y : std::views::reverse(order)) {
    if (!live.contains(id(y))) continue;
    if (y->op == Op::Result) wanted[id(y->inputs[0])].insert(y->axis());
    if (y->op == Op::Scan) {
      remains[id(y)] = remains_of(y->body(), wanted.at(id(y)));
      for (const int i : remains[id(y)].inputs) live.insert(id(y->inputs[i]));
    } else {
      for (const Tensor& x : y->inputs) live.insert(id(x));
    }
  }
  if (remains.empty()) return roots;

  return transform(roots, [&](const Tensor& before, const Tensor& after) {
    if (!live.contains(id(before))) return before;
    if (before->op == Op::Result) {
      const Tensor& scan = before->inputs[0];
      return scan_result(after->inputs[0],
                         remains.at(id(scan)).new_number(scan->body(), before->axis()));
    }
    if (before->op != Op::Scan) return after;
    const Remains& left = remains.at(id(before));
    Tensors inputs;
    for (const int i : left.inputs) inputs.push_back(after->inputs[i]);
    return with_body(before, left.body, std::move(inputs));
  });
}

}  // namespace ppl
