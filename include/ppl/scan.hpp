// Loops that stay one node of the graph at any length. The planner places their checkpoints.
//
//   auto step = [&](const Tensors& carry, const Tensors& x) {
//     Tensor level = decay * carry[0] + x[0];
//     return ScanResult{.carry = {level}, .outputs = {level}};
//   };
//   Tensor levels = scan(step, {zeros({})}, {inflow}).outputs[0];
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <source_location>
#include <string>

#include "ppl/tensor.hpp"

namespace ppl {

/// From the body: the next carry and this step's outputs. From `scan`: the last carry, and the
/// outputs stacked along a new first axis.
struct ScanResult {
  Tensors carry{};
  Tensors outputs{};
};

struct ScanOptions {
  /// Needed only when there are no sequences.
  std::optional<std::int64_t> length{};
  bool reverse = false;
  /// If positive, gradients do not pass through the carry after every so many steps.
  std::int64_t truncate = 0;
  /// The plate over the steps that each site in the body gains; "SITE.step" by default.
  std::string plate{};
};

using ScanBody = std::function<ScanResult(const Tensors& carry, const Tensors& slices)>;

/// Runs `body` along the first axis of `sequences`. The body is traced once, and may use any tensor
/// from outside. Handlers outside see a site in it once, with its values stacked.
ScanResult scan(const ScanBody& body, const Tensors& initial, const Tensors& sequences,
                const ScanOptions& options = {},
                std::source_location line = std::source_location::current());

struct WhileResult {
  Tensors carry;
  /// How many steps ran, as an Int64.
  Tensor steps;
  /// False if the condition still held at the bound.
  Tensor finished;
};

/// Runs `body` while the one number that `condition` gives is true, for at most `max_steps`. The
/// body may use params, but no other site.
WhileResult while_loop(const std::function<Tensor(const Tensors& carry)>& condition,
                       const std::function<Tensors(const Tensors& carry)>& body,
                       const Tensors& initial, std::int64_t max_steps,
                       std::source_location line = std::source_location::current());

}  // namespace ppl
