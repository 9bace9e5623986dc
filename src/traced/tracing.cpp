#include "traced/tracing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "graph/origin.hpp"
#include "lang/variables/join.hpp"
#include "lang/variables/selection.hpp"

namespace ppl::traced {
namespace {

std::shared_ptr<Tracing>& thread_tracing() {
  thread_local std::shared_ptr<Tracing> tracing;
  return tracing;
}

Tracing::Occurrence next_occurrence(const std::string& function, const Tracing& tracing) {
  const std::string line = to_string(users_line({}));
  Tracing::Occurrence key{line.empty() ? function : function + " at " + line, 0};
  const auto after = tracing.aggregates.upper_bound({key.first, INT_MAX});
  if (after != tracing.aggregates.begin() && std::prev(after)->first.first == key.first)
    key.second = std::prev(after)->first.second + 1;
  return key;
}

}  // namespace

Plate Tracing::declare(PlateNote plate) {
  for (const std::string& key : {plate.along, plate.name}) {
    if (batches.contains(key)) plate.batch = batches.at(key);
  }
  if (with_new_rows.contains(plate.name)) plate.name = new_rows_of(plate.name);
  Plate made(plate.name, plate.size, {.batch = plate.batch});
  if (std::ranges::count(plates, plate.name, &PlateNote::name) == 0) plates.push_back(plate);
  tie(made, plate.along);
  return made;
}

void Tracing::tie(const Plate& plate, const std::string& data_plate) {
  const auto note = std::ranges::find(plates, plate.name(), &PlateNote::name);
  if (note != plates.end() && note->along.empty()) note->along = data_plate;
}

const Labels* Tracing::known_labels(const std::string& name) const {
  const auto found = std::ranges::find(known, name, &Dimension::name);
  return found == known.end() ? nullptr : &found->labels;
}

std::optional<std::vector<std::int64_t>> Tracing::positions_of(const Labels& labels,
                                                               std::int64_t size) const {
  const Names wanted = spec::all_of(labels);
  std::vector<std::int64_t> found;
  std::string found_in;
  std::string lack;
  for (const PlateNote& plate : plates) {
    const Labels* own = plate.labels ? &*plate.labels : known_labels(plate.along);
    if (own == nullptr || plate.size != size) continue;
    const spec::Positions places = spec::positions_of(spec::all_of(*own));
    const auto is_there = [&](const std::string& label) { return places.contains(label); };
    if (const auto absent = std::ranges::find_if_not(wanted, is_there); absent != wanted.end()) {
      const bool is_numbered = !plate.labels && places.contains("0");
      if (!is_numbered && std::ranges::any_of(wanted, is_there))
        lack = fmt::format(R"(plate "{}" lacks the label "{}")", plate.name, *absent);
      continue;
    }
    std::vector<std::int64_t> positions;
    for (const std::string& label : wanted) positions.push_back(places.at(label));
    if (!found.empty() && positions != found) {
      throw Error(fmt::format(
          R"(plates "{}" and "{}" have the same labels in different orders, so text cannot index them; use one plate for both)",
          found_in, plate.name));
    }
    found = positions;
    found_in = plate.name;
  }
  if (found.empty() && !lack.empty())
    throw Error(lack + ", by which it is indexed; give the plate a list of all its labels");
  const bool is_in_order = std::ranges::is_sorted(found) && std::ssize(found) == size;
  return found.empty() || is_in_order ? std::nullopt : std::optional(found);
}

void Tracing::note_minibatch(const Plate& plate, const Tensor& part) {
  if (plate.subsampled()) minibatches[plate.name()].push_back(part);
}

std::optional<Quantity> Tracing::note_statistic(const std::string& function, const Shape& data,
                                                const Quantity& result) {
  const Occurrence key = next_occurrence(function, *this);
  Aggregate& aggregate = aggregates[key];
  // A total may be meant as that of the rows at hand, as in the trials of a multinomial.
  bool is_clear = !function.ends_with("sum") && function != "logsumexp";
  for (const Axis& axis : data) {
    const auto left = std::ranges::count(result.shape(), axis.size, &Axis::size);
    if (left == std::ranges::count(data, axis.size, &Axis::size)) continue;
    aggregate.lengths.insert(axis.size);
    is_clear &= left == 0;  // In a square matrix, either axis may be the rows.
  }
  if (is_clear) aggregate.statistic = result;
  const auto fitted = fitted_statistics.find(key);
  return fitted != fitted_statistics.end() ? std::optional(fitted->second) : std::nullopt;
}

void Tracing::note_series(const std::string& function, std::int64_t length) {
  aggregates[next_occurrence(function, *this)].lengths = {length};
}

const std::shared_ptr<Tracing>& current_tracing() { return thread_tracing(); }

WithinTracing::WithinTracing(std::shared_ptr<Tracing> tracing)
    : outer_(std::exchange(thread_tracing(), std::move(tracing))) {}

WithinTracing::~WithinTracing() { thread_tracing() = std::move(outer_); }

}  // namespace ppl::traced
