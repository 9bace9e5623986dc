#include "lang/variables/join.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ppl/log.hpp"

namespace ppl::spec {
namespace {

bool has_labels(const JoinSide& side) { return !side.labels.is_numbered(); }

Positions unique_positions(const std::string& plate, const JoinSide& side) {
  const Names labels = all_of(side.labels);
  Positions positions = positions_of(labels);
  for (std::int64_t row = 0; row < std::ssize(labels); ++row) {
    if (positions.at(labels[row]) == row) continue;
    fail(side.place,
         fmt::format(R"({} has the label "{}" in rows {} and {}, so plate "{}" cannot be joined)",
                     side.name, labels[row], positions.at(labels[row]) + 1, row + 1, plate));
  }
  return positions;
}

Names lacking(const Names& labels, const Positions& positions) {
  Names names;
  for (const std::string& label : labels) {
    if (!positions.contains(label)) names.push_back(label);
  }
  return names;
}

void select_by_label(const JoinSide& side, const Positions& positions, const Names& labels) {
  Selection rows;
  bool is_in_place = labels.size() == positions.size();
  for (const std::string& label : labels) {
    const auto found = positions.find(label);
    is_in_place = is_in_place && found != positions.end() && found->second == std::ssize(rows);
    rows.push_back(found == positions.end() ? no_row : found->second);
  }
  if (!is_in_place) *side.selection = std::move(rows);
}

void check_size(const std::string& plate, const JoinSide& side, const JoinSide& first) {
  if (side.labels.size() == first.labels.size()) return;
  fail(side.place, fmt::format("plate \"{}\" has size {} in {}, but {} in {}", plate,
                               side.labels.size(), side.name, first.labels.size(), first.name));
}

[[noreturn]] void fail_different(const std::string& plate, const JoinSide& having,
                                 const JoinSide& other, const Names& labels, const Place& place) {
  const std::string hint = did_you_mean(labels.front(), all_of(other.labels));
  fail(place, fmt::format(R"({0} has {1} of plate "{2}" that {3} lacks: {4}{5} To go on, give the )"
                          R"(plate join = "inner", which drops such rows, or "outer")",
                          having.name, labels.size() == 1 ? "a label" : "labels", plate, other.name,
                          some_of(labels), hint.empty() ? "." : hint));
}

Names joint_labels(const std::string& plate, Join how, const std::vector<JoinSide>& sides,
                   const std::vector<Positions>& positions) {
  const JoinSide& first = sides.front();
  Names labels = all_of(first.labels);
  for (std::size_t i = 1; i < sides.size(); ++i) {
    const JoinSide& other = sides[i];
    const Names further = lacking(all_of(other.labels), positions_of(labels));
    if (how == Join::Outer) {
      labels.insert(labels.end(), further.begin(), further.end());
    } else if (how == Join::Inner) {
      std::erase_if(labels,
                    [&](const std::string& label) { return !positions[i].contains(label); });
    } else if (!further.empty()) {
      fail_different(plate, other, first, further, other.place);
    } else if (const Names lacked = lacking(labels, positions[i]); !lacked.empty()) {
      fail_different(plate, first, other, lacked, other.place);
    }
    if (!labels.empty()) continue;
    fail(other.place,
         fmt::format(R"(no label of plate "{}" is in every file: {} has {}, and {} has {})", plate,
                     first.name, some_of(all_of(first.labels)), other.name,
                     some_of(all_of(other.labels))));
  }
  return labels;
}

/// Rows are counted and not named, since a filter may yet exclude them from the results.
void report(const std::string& plate, const JoinSide& side, const Positions& positions,
            const Names& labels) {
  if (const Names lost = lacking(all_of(side.labels), positions_of(labels)); !lost.empty()) {
    warn(fmt::format(R"({} of the {} rows of plate "{}" in {} are not used)", lost.size(),
                     side.labels.size(), plate, side.name));
  }
  if (const Names absent = lacking(labels, positions); !absent.empty()) {
    warn(fmt::format(R"({} of the {} rows of plate "{}" are missing from {})", absent.size(),
                     labels.size(), plate, side.name));
  }
}

}  // namespace

Labels join(const std::string& plate, Join how, const std::vector<JoinSide>& sides) {
  std::vector<JoinSide> labelled;
  std::ranges::copy_if(sides, std::back_inserter(labelled), has_labels);
  const JoinSide& first = labelled.empty() ? sides.front() : labelled.front();
  for (const JoinSide& side : sides) {
    if (has_labels(side)) continue;
    // The error points at the side that comes later in the spec.
    const bool is_later = &side != &sides.front();
    check_size(plate, is_later ? side : first, is_later ? first : side);
  }
  const auto agrees = [&](const JoinSide& side) { return side.labels == first.labels; };
  if (std::ranges::all_of(labelled, agrees)) return first.labels;

  std::vector<Positions> positions;
  positions.reserve(labelled.size());
  for (const JoinSide& side : labelled) positions.push_back(unique_positions(plate, side));
  const Names labels = joint_labels(plate, how, labelled, positions);
  for (std::size_t i = 0; i < labelled.size(); ++i) {
    select_by_label(labelled[i], positions[i], labels);
    report(plate, labelled[i], positions[i], labels);
  }
  for (const JoinSide& side : sides) {
    if (!has_labels(side)) *side.selection = *first.selection;
  }
  return Labels(labels);
}

void match_fitted(const PlateInfo& plate, Join how, const JoinSide& side) {
  if (side.labels == plate.labels) return;
  const Names labels = all_of(plate.labels);
  const Positions positions = unique_positions(plate.name, side);
  const Names absent = lacking(labels, positions);
  // Row numbers are matched by position, unless the fitted labels are a subset of those numbers.
  if (!has_labels(side) && (plate.labels.is_numbered() || !absent.empty())) {
    check_size(plate.name, side, {.name = "the fit", .labels = plate.labels});
    return;
  }
  if (!absent.empty() && how != Join::Outer) {
    fail(side.place,
         fmt::format(R"({0} lacks {1} of plate "{2}", which the fit has. To take such rows as )"
                     "missing, add --set plates.{2}.join=outer",
                     side.name, some_of(absent), plate.name));
  }
  select_by_label(side, positions, labels);
  report(plate.name, side, positions, labels);
}

Positions positions_of(const Names& labels) {
  Positions positions;
  for (std::int64_t row = 0; row < std::ssize(labels); ++row) positions.emplace(labels[row], row);
  return positions;
}

}  // namespace ppl::spec
