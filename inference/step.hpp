// One training step as a program in four phases: gradient, collective, verdict and commit.
#pragma once

#include <map>
#include <string>

#include "compile/compile.hpp"
#include "inference/adam.hpp"
#include "ppl/handlers.hpp"

namespace ppl {

/// What the verdict leaves in the arena, so that the host need not look after every step.
struct StepStatus {
  double loss = 0;
  double skipped_in_a_row = 0;
  double skipped = 0;
};

struct StepVariables {
  Tensor learning_rate = variable("the learning rate", Role::Minibatch, DType::Float64, {});
  /// A `StepStatus`.
  Tensor status = variable("the step's status", Role::Optimizer, DType::Float64, {3});
  /// By the name of each parameter that is learned.
  std::map<std::string, AdamState> adam{};
};

struct StepGraph {
  ProgramGraph program;
  /// These can be read after the first phase.
  Tensor loss;
  /// By the name of each parameter that the loss depends on.
  NamedTensors gradients{};
};

/// What one trace asks of a step.
struct Objective {
  Tensor loss;
  /// The new value of each state that was set.
  NamedTensors states{};
};

StepGraph step_graph(const Objective& objective, const Parameters& parameters, const Adam& adam,
                     const Clipping& clipping, const StepVariables& variables);

}  // namespace ppl
