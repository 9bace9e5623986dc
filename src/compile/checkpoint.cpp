#include "compile/checkpoint.hpp"

#include <algorithm>
#include <cmath>

#include "compile/prune.hpp"
#include "graph/scan.hpp"
#include "graph/walk.hpp"

namespace ppl {
namespace {

/// Segments of fewer steps would save nothing.
constexpr std::int64_t fewest_steps = 6;

std::int64_t largest_value(const Body& body) {
  std::int64_t most = 0;
  for (const Tensor& x : topological_order(body.results)) {
    if (!x->is_leaf() && !x->is_view()) most = std::max(most, bytes_of(x));
  }
  return most;
}

/// The scans that keep or read histories along one axis. They must all be cut alike.
struct Family {
  Axis steps;
  NodeSet scans{};
  /// Whether its histories are only read step by step.
  bool is_closed = true;
  std::int64_t history_bytes = 0;
  std::int64_t step_bytes = 0;
};

std::vector<Family> families_in(const Tensors& effects) {
  std::vector<Family> families;
  NodeSet counted;
  for (const Tensor& reader : topological_order(effects)) {
    for (int i = 0; i < std::ssize(reader->inputs); ++i) {
      const Tensor& history = reader->inputs[i];
      if (!is_history(history) || history->inputs[0]->body().segments) continue;
      const Tensor& writer = history->inputs[0];
      auto family = std::ranges::find(families, writer->body().steps, &Family::steps);
      if (family == families.end()) family = families.insert(family, {writer->body().steps});
      family->is_closed = family->is_closed && reader->op == Op::Scan &&
                          i >= reader->body().carries && i < reader->body().first_captured();
      family->scans.insert({id(reader), id(writer)});
      family->step_bytes = std::max(family->step_bytes, largest_value(writer->body()));
      if (counted.insert(id(history)).second) family->history_bytes += bytes_of(history);
    }
  }
  return families;
}

class Cutter {
 public:
  Cutter(const Family& family, std::int64_t segment) : family_(family), segment_(segment) {}

  Tensors run(const Tensors& effects) {
    return transform(effects, [&](const Tensor& before, const Tensor& after) {
      if (!family_.scans.contains(id(before))) {
        const bool is_cut = before->op == Op::Result && uncut_.contains(id(after->inputs[0]));
        return is_cut ? scan_result(after->inputs[0], before->axis()) : after;
      }
      Tensor outer = cut(after);
      uncut_[id(outer)] = after;
      return outer;
    });
  }

 private:
  /// The body of an outer scan, which runs the scans of the family over one segment.
  struct Segment {
    Segments range;
    ScanBuilder loop;
    /// By the outer scan of each that runs again here.
    NodeMap<Tensor> reruns{};
  };

  /// The outer scan has the same carries and outputs, so its history is the checkpoints.
  Tensor cut(const Tensor& scan) {
    const Attributed same(scan);
    const Body& body = scan->body();
    const Segments range{body.steps, segment_, counter("begin"), counter("length")};
    Segment segment{range, {range, body.reverse}};
    const Tensors carries =
        segment.loop.carries({scan->inputs.begin(), scan->inputs.begin() + body.carries});
    const Tensor inner = over_segment(scan, carries, segment);
    // A carry that is false stays so, and whole segments can then be skipped, in both directions.
    if (body.condition && *body.condition < body.carries) {
      segment.loop.set_condition(carries[*body.condition]);
    } else if (body.condition && is_history(inner->inputs[*body.condition])) {
      const Tensor& history = inner->inputs[*body.condition];
      const Tensor& rerun = history->inputs[0];
      const int carry = history->axis() - rerun->body().first_history();
      if (rerun->body().condition == carry) segment.loop.set_condition(rerun->inputs[carry]);
    }
    Tensors outputs;
    for (int i = 0; i < body.first_history(); ++i) {
      if (i < body.carries) {
        segment.loop.set_next(carries[i], scan_result(inner, i));
      } else {
        outputs.push_back(scan_result(inner, i));
      }
    }
    return segment.loop.node(outputs);
  }

  Tensor over_segment(const Tensor& scan, const Tensors& carries, Segment& segment) {
    Body body = scan->body();
    body.steps = {segment_, segment.range.length.node()};
    Tensors inputs = scan->inputs;
    std::ranges::copy(carries, inputs.begin());
    for (int i = body.carries; i < body.first_captured(); ++i) {
      inputs[i] = is_history(inputs[i])
                      ? scan_result(rerun(inputs[i]->inputs[0], segment), inputs[i]->axis())
                      : window(inputs[i], 0, segment.range.begin, body.steps);
    }
    return with_body(scan, std::move(body), std::move(inputs));
  }

  Tensor rerun(const Tensor& outer, Segment& segment) {
    if (!segment.reruns.contains(id(outer))) {
      const Body& body = outer->body();
      Tensors checkpoints;
      for (int i = 0; i < body.carries; ++i) {
        checkpoints.push_back(segment.loop.slice_of(scan_result(outer, body.first_history() + i)));
      }
      const Tensor inner = over_segment(uncut_.at(id(outer)), checkpoints, segment);
      segment.reruns[id(outer)] = inner;
    }
    return segment.reruns.at(id(outer));
  }

  const Family& family_;
  std::int64_t segment_;
  /// By its outer scan.
  NodeMap<Tensor> uncut_;
};

}  // namespace

Tensors place_checkpoints(const Tensors& effects, const Target& target) {
  if (target.checkpoint_levels < 2) return effects;
  const auto needs_cutting = [&](const Family& family) {
    // Beside the values of one step, a history of their size makes little difference.
    const std::int64_t room =
        std::max(target.history_bytes, std::min(2 * family.step_bytes, 2 * target.keep_bytes));
    return family.is_closed && family.steps.size >= fewest_steps &&
           family.history_bytes > room + target.spare_bytes;
  };
  Tensors result = effects;
  while (true) {
    const std::vector<Family> families = families_in(result);
    const auto family = std::ranges::find_if(families, needs_cutting);
    if (family == families.end()) return result;
    const double share = 1 - 1.0 / target.checkpoint_levels;
    const double segment = std::ceil(std::pow(static_cast<double>(family->steps.size), share));
    result = prune_scans(Cutter(*family, static_cast<std::int64_t>(segment)).run(result));
  }
}

}  // namespace ppl
