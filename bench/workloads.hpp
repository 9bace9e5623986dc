// The families of workloads. Each is defined by the script in peers/ that has its file's name.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace bench {

struct Arguments {
  /// What follows the family's name on the command line.
  std::vector<std::string> words;
  std::string device = "auto";
  /// A budget in bytes, or 0.
  std::int64_t memory = 0;
  /// Whether to print the plan and take no step.
  bool plan_only = false;
};

/// Thrown by a family that does not know its arguments.
struct WrongArguments {};

void poisson_softmax(const Arguments& arguments);
void neuron(const Arguments& arguments);
void rollout(const Arguments& arguments);
void matching(const Arguments& arguments);
void koopman(const Arguments& arguments);

}  // namespace bench
