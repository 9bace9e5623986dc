#include "inference/engine/data_checks.hpp"

#include <map>
#include <set>
#include <string>

#include "graph/walk.hpp"
#include "inference/engine/masked_checks.hpp"
#include "inference/engine/program_context.hpp"
#include "ppl/ops.hpp"
#include "runtime/eval.hpp"

namespace ppl {
namespace {

using PlateNames = std::set<std::string>;
/// Conditions on the data, by their numbers among the deferred checks.
using Conditions = std::map<std::size_t, Tensor>;

/// The plate that fills each variable of a minibatch.
NodeMap<std::string> plates_of_variables(const Minibatches& minibatches) {
  NodeMap<std::string> plates;
  for (const SubsampledPlate& plate : minibatches.plates()) {
    Tensors roots{plate.rows};
    if (plate.length.defined()) roots.push_back(plate.length);
    for (const DataFeed& feed : plate.feeds) roots.push_back(feed.value());
    for (const Tensor& x : topological_order(roots)) plates[id(x)] = plate.name;
  }
  return plates;
}

/// The plates whose minibatches a condition reads. None if it needs more than those and constants.
PlateNames plates_that_decide(const Tensor& condition, const NodeMap<std::string>& plate_of) {
  PlateNames plates;
  for (const Tensor& x : topological_order({condition})) {
    if (x->op != Op::Variable && !(x->op == Op::Elementwise && is_draw(x->fn()))) continue;
    if (!plate_of.contains(id(x))) return {};
    plates.insert(plate_of.at(id(x)));
  }
  return plates;
}

std::optional<std::size_t> first_false(const Conditions& conditions, const PlateNames& plates,
                                       Minibatches minibatches) {
  for (SubsampledPlate& plate : minibatches.plates()) {
    if (!plates.contains(plate.name)) plate.own.end = plate.own.begin + 1;
  }
  Tensors failures;
  for (const auto& [number, condition] : conditions)
    failures.push_back(max(where(condition, 0, 1)));
  Machine machine(DeviceOptions{.threads = 1, .device = "cpu"});
  const JobHandle job = machine.add(program_computing(failures, true));

  std::optional<std::size_t> first;
  const auto check_selected = [&](double /*share*/) {
    if (first) return;
    machine.run(*job, [&](const Inputs& inputs) { minibatches.fill(*job, inputs); });
    for (auto result = job->graph.results.begin(); const auto& [number, condition] : conditions) {
      if (constant_element(machine.read(*job, *result++)) > 0 && !first) first = number;
    }
  };
  for_each_minibatch(minibatches, check_selected, RowScope::OwnRank);
  return first;
}

}  // namespace

std::optional<std::size_t> failed_check(std::span<const DeferredChecks::Check> checks,
                                        const Traces& traces, const Minibatches& minibatches) {
  if (minibatches.plates().empty()) return {};
  const MaskedChecks masks(traces);
  const NodeMap<std::string> plate_of = plates_of_variables(minibatches);
  std::map<PlateNames, Conditions> by_plates;
  for (std::size_t number = 0; number < checks.size(); ++number) {
    const DeferredChecks::Check& check = checks[number];
    if (plates_that_decide(check.condition, plate_of).empty()) continue;
    Tensor condition = check.subject == Checked::Data ? check.condition : masks.excused(check);
    // A mask that depends on a latent or a param may let any element count.
    if (plates_that_decide(condition, plate_of).empty()) condition = check.condition;
    by_plates[plates_that_decide(condition, plate_of)][number] = condition;
  }
  for (const auto& [plates, conditions] : by_plates) {
    if (const std::optional<std::size_t> failed = first_false(conditions, plates, minibatches))
      return failed;
  }
  return {};
}

}  // namespace ppl
