#include "graph/cuts.hpp"

#include <ranges>

#include "graph/vjp.hpp"
#include "graph/walk.hpp"

namespace ppl {
namespace {

/// How an output depends on a node: with a gradient, or only through `cut`.
struct Reach {
  bool flows() const { return !cut.defined(); }

  Tensor cut{};
};

using Reaches = NodeMap<Reach>;

/// Returns whether that is news.
bool note(Reaches& reaches, const Tensor& x, const Reach& reach) {
  const auto [entry, is_new] = reaches.emplace(id(x), reach);
  const bool improves = reach.flows() && !entry->second.flows();
  if (improves) entry->second = reach;
  return is_new || improves;
}

void spread(const Tensors& roots, Reaches& reaches);

/// `results` has the scan's own, by the nodes of its body.
void spread_through_scan(const Tensor& scan, Reaches& results, Reaches& reaches) {
  const Body& body = scan->body();
  if (body.condition) note(results, body.arguments[*body.condition], {scan});
  for (bool changed = true; changed;) {
    spread(body.results, results);
    changed = false;
    for (int i = 0; i < body.carries; ++i) {
      const auto found = results.find(id(body.arguments[i]));
      if (found != results.end()) changed |= note(results, body.results[i], Reach(found->second));
    }
  }
  for (std::size_t i = 0; i < scan->inputs.size(); ++i) {
    const auto found = results.find(id(body.arguments[i]));
    if (found != results.end()) note(reaches, scan->inputs[i], found->second);
  }
}

void spread(const Tensors& roots, Reaches& reaches) {
  const Tensors order = topological_order(roots);
  NodeMap<Reaches> inside;
  for (const Tensor& y : std::views::reverse(order)) {
    if (inside.contains(id(y))) spread_through_scan(y, inside.at(id(y)), reaches);
    if (y->is_leaf() || !reaches.contains(id(y))) continue;
    const Reach reach = reaches.at(id(y));
    if (y->op == Op::Result) {
      const Body& body = y->inputs[0]->body();
      const int carry = y->axis() - body.first_history();
      Reaches& results = inside[id(y->inputs[0])];
      note(results, carry < 0 ? body.results[y->axis()] : body.arguments[carry], reach);
      if (y->axis() < body.carries) note(results, body.arguments[y->axis()], reach);
      continue;
    }
    const auto can_have_one = [](const Tensor& x) { return is_real(x.dtype()); };
    const Tensors terms =
        is_real(y.dtype()) ? operand_vjps(y, y, can_have_one) : Tensors(y->inputs.size());
    for (std::size_t i = 0; i < terms.size(); ++i) {
      note(reaches, y->inputs[i], terms[i].defined() ? reach : Reach{y});
    }
  }
}

}  // namespace

std::vector<Dependence> dependence_on(const Tensors& inputs, const Tensor& output) {
  Reaches reaches{{id(output), {}}};
  spread({output}, reaches);
  std::vector<Dependence> found(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (reaches.contains(id(inputs[i]))) found[i] = {true, reaches.at(id(inputs[i])).cut};
  }
  return found;
}

}  // namespace ppl
