// Proposing the symmetries that `Rebasing` tries.
#include <algorithm>
#include <numeric>
#include <optional>

#include "graph/alignment.hpp"
#include "graph/shapes.hpp"
#include "inference/newton/rebasing.hpp"

namespace ppl::newton {
namespace {

struct Factor {
  int group = 0;
  int member = 0;
};

std::vector<Index> slots_of(const Sparsity& sparsity, const Factor& factor) {
  const Group& group = sparsity.groups[factor.group];
  std::vector<Index> slots(sparsity.width(factor.member, group));
  std::iota(slots.begin(), slots.end(), sparsity.first_slot(factor.member, group));
  return slots;
}

bool share_a_term(const Problem& problem, const Factor& a, const Factor& b) {
  return std::ranges::any_of(problem.terms, [&](const Problem::Term& term) {
    return depends_on(term.loss, problem.sparsity().unknowns[a.member].value) &&
           depends_on(term.loss, problem.sparsity().unknowns[b.member].value);
  });
}

/// The operands of a product, those that meet the first one being dual to it.
std::vector<Symmetry::Part> operands_of(const Problem& problem,
                                        const std::vector<Factor>& factors) {
  std::vector<Symmetry::Part> parts;
  for (const Factor& factor : factors) {
    if (std::ranges::count(parts, factor.group, &Symmetry::Part::group) > 0) return {};
    parts.push_back({factor.group, slots_of(problem.sparsity(), factor),
                     !parts.empty() && share_a_term(problem, factors.front(), factor)});
  }
  return std::ranges::any_of(parts, &Symmetry::Part::is_dual) ? parts
                                                              : std::vector<Symmetry::Part>();
}

/// If each dual operand has an intercept beside it, that can make up for a shift of the others.
std::optional<Symmetry> with_shift(const Problem& problem, std::vector<Symmetry::Part> parts) {
  const Sparsity& sparsity = problem.sparsity();
  for (Symmetry::Part& part : parts) {
    const Group& group = sparsity.groups[part.group];
    const auto intercept = std::ranges::find_if(group.members, [&](int member) {
      return sparsity.width(member, group) == 1 && problem.has_common_prior(member, group);
    });
    if (part.is_dual && intercept == group.members.end()) return std::nullopt;
    part.slots.push_back(part.is_dual ? sparsity.first_slot(*intercept, group)
                                      : sparsity.width(group));
  }
  return Symmetry{std::move(parts), true};
}

}  // namespace

std::vector<Symmetry> propose_symmetries(const Problem& problem) {
  const Sparsity& sparsity = problem.sparsity();
  std::vector<Symmetry> all;
  std::map<std::string, std::vector<Factor>> by_components;
  for (int number = 0; number < std::ssize(sparsity.groups); ++number) {
    const Group& group = sparsity.groups[number];
    for (const int member : group.members) {
      if (group.parent || !problem.has_common_prior(member, group)) continue;
      if (group.has_normaliser) all.push_back({{{number, slots_of(sparsity, {number, member})}}});
      const Plates& plates = sparsity.unknowns[member].plates;
      if (plates.size() != 2 || sparsity.width(member, group) == 1) continue;
      by_components[plates[1 - sparsity.axes_of(member, group.plates).front()].name()].push_back(
          {number, member});
    }
  }
  for (const auto& [components, factors] : by_components) {
    std::vector<Symmetry::Part> parts = operands_of(problem, factors);
    if (parts.empty()) continue;
    for (int side = 0; side < 2; ++side) {
      if (std::optional<Symmetry> shifted = with_shift(problem, parts))
        all.push_back(std::move(*shifted));
      for (Symmetry::Part& part : parts) part.is_dual = !part.is_dual;
    }
    all.push_back({std::move(parts)});
  }
  return all;
}

}  // namespace ppl::newton
