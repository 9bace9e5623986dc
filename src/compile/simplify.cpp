#include "compile/simplify.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_set>

#include "compile/algebra.hpp"
#include "compile/stream.hpp"
#include "graph/scan.hpp"
#include "graph/walk.hpp"
#include "ppl/ops.hpp"

namespace ppl {
namespace {

struct StructureHash {
  std::size_t operator()(const Tensor& x) const {
    std::size_t hash = static_cast<std::size_t>(x->op) * 64 + static_cast<std::size_t>(x->fn());
    const auto mix = [&](std::size_t value) { hash = hash * 1'000'003 + value; };
    for (const Tensor& input : x->inputs) mix(std::hash<const Node*>()(id(input)));
    if (is_scalar_constant(x)) mix(std::hash<double>()(constant_element(x)));
    mix(x->attributes.key);
    return hash;
  }
};

struct SameStructure {
  bool operator()(const Tensor& a, const Tensor& b) const {
    if (a->op != b->op || a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
    if (a->op == Op::Constant) return *a->attributes.bytes == *b->attributes.bytes;
    return a->attributes == b->attributes && std::ranges::equal(a->inputs, b->inputs, {}, id, id);
  }
};

/// Moves captured numbers into a scan's body, where they can fold, and broadcasts, which would be
/// stored whole outside it. Then simplifies it.
Tensor simplify_body(const Tensor& scan, Purpose purpose) {
  Body body = scan->body();
  NodeMap<Tensor> moved;
  Tensors inputs;
  body.arguments.clear();
  for (int i = 0; i < std::ssize(scan->inputs); ++i) {
    const Tensor& argument = scan->body().arguments[i];
    const Tensor& input = scan->inputs[i];
    const bool is_captured = i >= body.first_captured();
    Tensor source = is_captured && input->is(Fn::Copy) ? input->inputs[0] : input;
    if (!is_captured || !is_scalar_constant(source)) {
      inputs.push_back(source);
      source = body.arguments.emplace_back(id(source) == id(input) ? argument
                                                                   : storage_for(source, nullptr));
    }
    moved[id(argument)] = broadcast_to(source, argument.shape());
  }
  body.results = simplify(substitute(body.results, moved), purpose);
  return with_body(scan, std::move(body), std::move(inputs));
}

/// A loss and its gradient each bring a copy of the forward scan. Bodies are equal if, given the
/// same arguments, their results merge.
bool same_scan(const Tensor& a, const Tensor& b, Purpose purpose) {
  const auto outline = [](const Body& body) {
    return std::tuple(body.results.size(), body.carries, body.sequences, body.steps, body.reverse,
                      body.condition);
  };
  if (!std::ranges::equal(a->inputs, b->inputs, {}, id, id) ||
      outline(a->body()) != outline(b->body())) {
    return false;
  }
  NodeMap<Tensor> renamed;
  for (std::size_t i = 0; i < a->inputs.size(); ++i) {
    renamed[id(b->body().arguments[i])] = a->body().arguments[i];
  }
  Tensors both = substitute(b->body().results, renamed);
  both.insert(both.end(), a->body().results.begin(), a->body().results.end());
  both = simplify(both, purpose);
  const auto middle = both.begin() + std::ssize(both) / 2;
  return std::ranges::equal(both.begin(), middle, middle, both.end(), {}, id, id);
}

class Simplifier {
 public:
  explicit Simplifier(Purpose purpose) : purpose_(purpose) {}

  Tensors run(Tensors roots) {
    const auto unsettled = [&](const Tensor& x) {
      return settled_.contains(id(x)) ? Tensors() : x->inputs;
    };
    for (const Tensor& x : topological_order(roots, unsettled)) {
      if (!settled_.contains(id(x))) settle(x, simplest(with_inputs(x, lookup(x->inputs))));
    }
    return lookup(std::move(roots));
  }

 private:
  Tensor simplest(const Tensor& x) {
    if (x->is_leaf() && !is_scalar_constant(x)) return x;
    if (x->op == Op::Scan) return unique_scan(simplify_body(x, purpose_));
    if (x->op == Op::Custom && purpose_ == Purpose::Compute) return x->inputs[0];
    const Attributed same(x);
    const Tensor& unique = *unique_.insert(x).first;
    if (const auto found = settled_.find(id(unique)); found != settled_.end()) return found->second;
    const Tensor rewritten = rewrite(unique);
    Tensor result = rewritten.defined() ? run({rewritten}).front() : unique;
    settle(unique, result);
    return result;
  }

  Tensor unique_scan(const Tensor& x) {
    const auto twin = std::ranges::find_if(
        scans_, [&](const Tensor& other) { return same_scan(other, x, purpose_); });
    return twin != scans_.end() ? *twin : scans_.emplace_back(x);
  }

  void settle(const Tensor& x, const Tensor& result) {
    alive_.push_back(x);  // Or a new node could take its address.
    settled_[id(x)] = result;
    settled_[id(result)] = result;
  }

  Tensors lookup(Tensors tensors) const {
    for (Tensor& x : tensors) x = settled_.at(id(x));
    return tensors;
  }

  Purpose purpose_;
  Tensors scans_;
  std::unordered_set<Tensor, StructureHash, SameStructure> unique_;
  NodeMap<Tensor> settled_;
  Tensors alive_;
};

}  // namespace

Tensors simplify(const Tensors& roots, Purpose purpose) { return Simplifier(purpose).run(roots); }

Tensors simplify_and_stream(const Tensors& roots, Purpose purpose) {
  Tensors simple = simplify(roots, purpose);
  const Tensors streamed = stream_sequences(simple);
  return std::ranges::equal(simple, streamed, {}, id, id) ? simple : simplify(streamed, purpose);
}

}  // namespace ppl
