#include "graph/alignment.hpp"

#include "graph/domain.hpp"
#include "graph/walk.hpp"

namespace ppl {
namespace {

/// For each node that depends on the source: the axis that follows it, or `no_axis` once mixed.
using Following = NodeMap<int>;

/// The axis of `y` that runs along `axis` of its input `number`.
int axis_through(const Tensor& y, std::size_t number, int axis) {
  if (y->op == Op::Custom || y->op == Op::Gradient) return axis;
  if (y->is_view()) {
    for (int own = 0; own < y.rank(); ++own) {
      if (!is_unit(y.shape()[own]) && viewed_axis(y, own) == axis) return own;
    }
    return no_axis;
  }
  for (int loop = 0; loop < std::ssize(domain_of(y)); ++loop) {
    if (operand_axis(y, number, loop) == axis && can_tile(y, loop)) return result_axis(y, loop);
  }
  return no_axis;
}

void note(Following& following, const Tensor& x, int axis) {
  const auto [entry, is_new] = following.emplace(id(x), axis);
  if (!is_new && entry->second != axis) entry->second = no_axis;
}

void follow(const Tensors& roots, Following& following);

/// What follows the source among the nodes of the body, once the carries have settled.
Following inside_of(const Tensor& scan, const Following& outside) {
  const Body& body = scan->body();
  Following arguments;
  for (int i = 0; i < std::ssize(scan->inputs); ++i) {
    const auto found = outside.find(id(scan->inputs[i]));
    if (found == outside.end()) continue;
    const bool is_sequence = i >= body.carries && i < body.first_captured();
    note(arguments, body.arguments[i],
         is_sequence && found->second >= 0 ? found->second - 1 : found->second);
  }
  while (true) {
    Following inside = arguments;
    follow(body.results, inside);
    const Following before = arguments;
    for (int i = 0; i < body.carries; ++i) {
      const auto next = inside.find(id(body.results[i]));
      if (next != inside.end()) note(arguments, body.arguments[i], next->second);
    }
    if (arguments == before) return inside;
  }
}

void follow(const Tensors& roots, Following& following) {
  const Following sources = following;
  NodeMap<Following> bodies;
  for (const Tensor& y : topological_order(roots)) {
    if (sources.contains(id(y))) continue;
    if (y->op == Op::Scan) {
      bodies[id(y)] = inside_of(y, following);
    } else if (y->op == Op::Result) {
      const Body& body = y->inputs[0]->body();
      const Following& inside = bodies.at(id(y->inputs[0]));
      // A condition that depends on the source decides for every element which steps run.
      if (body.condition && inside.contains(id(body.arguments[*body.condition]))) {
        note(following, y, no_axis);
        continue;
      }
      const int number = y->axis() % body.first_history();
      const auto found =
          inside.find(id(number < body.carries ? body.arguments[number] : body.results[number]));
      if (found == inside.end()) continue;
      const bool is_stacked = y->axis() >= body.carries && found->second != no_axis;
      note(following, y, found->second + (is_stacked ? 1 : 0));
    } else {
      const bool is_wrapper = y->op == Op::Custom || y->op == Op::Gradient;
      for (std::size_t i = 0; i < (is_wrapper ? 1 : y->inputs.size()); ++i) {
        const auto found = following.find(id(y->inputs[i]));
        if (found == following.end()) continue;
        note(following, y, found->second == no_axis ? no_axis : axis_through(y, i, found->second));
      }
    }
  }
}

}  // namespace

bool depends_on(const Tensor& x, const Tensor& source) {
  return dependents(topological_order({x}), {source}).contains(id(x));
}

bool is_aligned(const Tensor& x, int axis, const Tensor& source, int source_axis) {
  if (is_unit(source.shape()[source_axis])) return true;
  Following following{{id(source), source_axis}};
  follow({x}, following);
  const auto found = following.find(id(x));
  return found == following.end() || found->second == axis;
}

}  // namespace ppl
