#include "lang/inputs/inputs_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "lang/inputs/combined_column.hpp"
#include "lang/inputs/series_calls.hpp"

namespace ppl::spec {
namespace {

std::string without_primes(const std::string& name) {
  return name.substr(0, name.find_last_not_of('\'') + 1);
}

bool names(const Mention& mention, const Variable& variable) {
  return mention.name == variable.name || mention.name == variable.full_name();
}

bool has_names(const Expr& expr) {
  return expr.kind == Expr::Kind::Name || std::ranges::any_of(expr.operands, has_names);
}

enum class Meaning : std::uint8_t { Data, Model, Either };

/// Who gives `name` its value. A bare name before "~" is an outcome if it looks back at itself or
/// no later line needs it, and else a latent if its prior is fixed.
Meaning meaning_of(const std::string& name, const Statements& statements) {
  const auto first = std::ranges::find_if(statements, [&](const Statement& statement) {
    return statement.kind != Statement::Kind::Target && mentions(statement.subject, name);
  });
  if (first == statements.end()) return Meaning::Data;
  if (first->kind != Statement::Kind::Draw || !first->plates.empty()) return Meaning::Model;
  const auto uses_it = [&](const Statement& statement) { return mentions(statement.value, name); };
  if (std::any_of(statements.begin(), first + 1, uses_it) ||
      std::none_of(first + 1, statements.end(), uses_it))
    return Meaning::Data;
  return has_names(first->value) ? Meaning::Either : Meaning::Model;
}

/// The header of a square matrix labels its rows too, so that a join reorders both axes alike.
void share_labels(Labels& rows, Labels& columns) {
  if (rows.size() != columns.size()) return;
  if (rows.is_numbered()) rows = columns;
  if (columns.is_numbered()) columns = rows;
}

}  // namespace

InputsBuilder::InputsBuilder(const Spec& spec, const std::vector<const DataEntry*>& data,
                             AbsentData absent)
    : inputs{.precision = precision_of(spec.fit), .absent_total = spec.simulate.total},
      spec_(&spec),
      used_(spec) {
  entries_.reserve(data.size());
  for (const DataEntry* entry : data) entries_.emplace_back(*entry, absent, spec);
}

bool InputsBuilder::is_data(const std::string& name) const {
  return std::ranges::any_of(entries_, [&](const OpenedEntry& entry) {
    const bool is_array = entry.data().name == name && entry.data().dims.size() == 1;
    return is_array || std::ranges::count(entry.columns(), name) > 0;
  });
}

void InputsBuilder::match_letter_case() {
  const Names used = used_.all();
  for (const std::string& name : used) {
    const auto has_it = [&](const DataEntry& data) {
      return data.name == name || std::ranges::count(data.dims, name) > 0;
    };
    const auto plate = std::ranges::find(spec_->plates, name, &PlateEntry::name);
    const bool is_own_plate =
        plate != spec_->plates.end() && (!plate->from.empty() || !plate->combine.empty() ||
                                         (plate->size > 0 && plate->labels.empty()));
    const Meaning meaning = meaning_of(name, spec_->statements);
    if (is_data(name) || inputs.find_variable(name) != nullptr || is_own_plate ||
        std::ranges::any_of(spec_->data, has_it) || meaning == Meaning::Model)
      continue;
    for (OpenedEntry& entry : entries_) {
      const std::optional<std::string> heading = entry.take_in_other_case(name, used);
      if (!heading || meaning == Meaning::Data) continue;
      fail(
          entry.data().place,
          fmt::format(
              R"("{0}" may be a latent, or the column "{1}". For the column, add rename = {{ "{1}" = "{0}" }}; for a latent, choose another name)",
              name, *heading));
    }
  }
}

void InputsBuilder::list_plates() {
  std::vector<PlateInfo>& plates = inputs.plates;
  const auto add = [&](const std::string& name) -> PlateInfo& {
    const auto found = std::ranges::find(plates, name, &PlateInfo::name);
    return found != plates.end() ? *found : plates.emplace_back(PlateInfo{.name = name});
  };
  for (const DataEntry& data : spec_->data) {
    if (data.dims.size() > 1) add(data.dims.front());
  }
  for (const PlateEntry& plate : spec_->plates) {
    if (plate.batch > 0) add(plate.name).batch = plate.batch;
  }
  for (const DataEntry& data : spec_->data) {
    for (const std::string& name : data.dims) add(name);
  }
  for (const PlateEntry& plate : spec_->plates) add(plate.name);
  // A column creates the plate that is named like it, and an outcome creates the plate of its
  // classes.
  for (const std::string& name : used_.plates) {
    if (is_data(without_primes(name))) add(without_primes(name));
  }
  for (const auto& [outcome, plate] : used_.outcomes) {
    const auto indexes = [&outcome = outcome](const PlateEntry& entry) {
      return std::ranges::count(entry.from, outcome, &Mention::name) > 0;
    };
    if (is_data(outcome) && std::ranges::none_of(spec_->plates, indexes)) {
      add(without_primes(plate));
    }
  }
  for (const std::string& name : used_.plates) {
    if (inputs.find_plate(without_primes(name))) add(name);
  }
  for (PlateId id = 0; id < plates.size(); ++id) {
    plates[id].base = inputs.find_plate(without_primes(plates[id].name)).value_or(id);
  }
}

bool InputsBuilder::is_sized(const std::string& plate) const {
  const auto lies_along = [&](const OpenedEntry& entry) {
    return !entry.axes().empty() && std::ranges::count(entry.data().dims, plate) > 0;
  };
  const PlateId id = *inputs.find_plate(plate);
  return inputs.plates[id].size() > 0 || declaration(id).size > 0 ||
         std::ranges::any_of(entries_, lies_along);
}

OpenedEntry::Use InputsBuilder::use_of(const Variable& unread) const {
  OpenedEntry::Use use{.values = used_.values.contains(unread.name)};
  if (unread.plates.empty()) return use;
  // A function that takes a table gets all its columns.
  use.values |= spec_->function &&
                std::ranges::count(spec_->function->parameters, unread.entry) > 0 &&
                std::ranges::find(spec_->data, unread.entry, &DataEntry::name)->dims.size() == 1;
  for (const PlateEntry& plate : spec_->plates) {
    use.texts |= std::ranges::count(plate.combine, unread.name, &Mention::name) > 0;
    for (const Mention& column : plate.from) {
      if (!names(column, unread)) continue;
      if (use.index) {
        fail(column.place, fmt::format(R"("{}" indexes plate "{}" already)", column.name,
                                       inputs.plates[*use.index].name));
      }
      use.index = inputs.find_plate(plate.name);
    }
  }
  if (use.index) return use;

  const auto outcome = used_.outcomes.find(unread.name);
  const std::string name =
      outcome == used_.outcomes.end() ? unread.name : without_primes(outcome->second);
  const std::optional<PlateId> plate = inputs.find_plate(name);
  if (plate && std::ranges::count(unread.plates, *plate) == 0 && (use.values || !is_sized(name))) {
    use.index = plate;
  }
  return use;
}

void InputsBuilder::read(const Inputs* fitted) {
  first_read_ = inputs.variables.size();
  for (OpenedEntry& entry : entries_) {
    const std::string& name = entry.data().name;
    const Variable* before = fitted != nullptr ? fitted->find_variable(name) : nullptr;
    const bool was_exact = before != nullptr && before->numbers.values.defined();
    entry.keep_digits(was_exact                                    ? Digits::All
                      : takes_differences(spec_->statements, name) ? Digits::OfDifferences
                                                                   : Digits::OfVariation);
    if (entry.is_table() || !entry.columns().empty()) {
      inputs.columns[entry.data().name] = entry.columns();
    }
    if (std::optional<Annotations> table = entry.annotations())
      inputs.annotations.push_back(std::move(*table));
    std::vector<Variable> all = blaming(entry.data().place, [&] {
      return entry.read(inputs, [&](const Variable& unread) { return use_of(unread); });
    });
    for (const PlateEntry& plate : spec_->plates) {
      if (std::optional<Variable> column = combined_column(plate, all, inputs))
        all.push_back(std::move(*column));
    }
    std::ranges::move(all, std::back_inserter(inputs.variables));
  }
}

void InputsBuilder::check_from() const {
  for (const PlateEntry& plate : spec_->plates) {
    if (!plate.combine.empty() && inputs.find_variable(plate.name) == nullptr)
      fail(plate.combine.front().place, "no one table has all these columns");
    for (const Mention& column : plate.from) {
      const auto is_it = [&](const Variable& variable) {
        return names(column, variable) && variable.levels.plate;
      };
      if (std::ranges::any_of(inputs.variables, is_it)) continue;
      fail(column.place, fmt::format(R"(the data have no column "{}"{})", column.name,
                                     did_you_mean(column.name, inputs.data_names())));
    }
  }
}

std::vector<JoinSide> InputsBuilder::join_sides(PlateId plate, bool declared) {
  std::vector<JoinSide> all;
  if (const PlateEntry entry = declaration(plate); declared && entry.size > 0) {
    all.push_back({"[plates]", entry.place,
                   entry.labels.empty() ? Labels::numbered(entry.size) : Labels(entry.labels),
                   &selections_[{"", plate}]});
  }
  std::optional<std::size_t> from_zero;
  for (const OpenedEntry& entry : entries_) {
    const DataEntry& data = entry.data();
    const std::size_t first = all.size();
    for (std::size_t axis = 0; axis < entry.axes().size(); ++axis) {
      const PlateId own = *inputs.find_plate(data.dims[axis]);
      if (inputs.plates[own].base != plate) continue;
      if (!from_zero && entry.counts_from_zero(axis)) from_zero = all.size();
      const std::string name = fmt::format("\"{}\"", data.name);
      const Labels labels = axis != 1 ? entry.axes()[axis] : blaming(data.place, [&] {
        return inputs.plates[plate].genes.matched(entry.axes()[1], entry.table_along(1), name);
      });
      all.push_back({name, data.place, labels, &selections_[{data.name, own}]});
    }
    if (all.size() == first + 2) share_labels(all[first].labels, all.back().labels);
  }
  const auto is_numbered = [](const JoinSide& side) { return side.labels.is_numbered(); };
  // New data for rows that were fitted are matched by position, so they are not renumbered.
  const PlateInfo& known = inputs.plates[plate];
  const bool is_open = known.size() == 0 || known.rows == PlateInfo::Rows::Replaced;
  if (from_zero && is_open && std::ranges::all_of(all, is_numbered)) {
    all[*from_zero].labels = Labels::from_zero(all[*from_zero].labels.size());
    counted_.insert(plate);
  }
  return all;
}

void InputsBuilder::select() {
  for (Variable& variable : std::span(inputs.variables).subspan(first_read_)) {
    spec::select(variable, [&](PlateId plate) -> const Selection& {
      return selections_[{variable.entry, plate}];
    });
  }
  entries_.clear();  // Frees the copies that have the rows of the files.
}

std::vector<Variable*> InputsBuilder::columns_indexing(PlateId plate) {
  std::vector<Variable*> columns;
  for (Variable& variable : std::span(inputs.variables).subspan(first_read_)) {
    if (variable.levels.plate == plate) columns.push_back(&variable);
  }
  return columns;
}

std::set<PlateId> InputsBuilder::counted() const {
  std::set<PlateId> all;
  for (PlateId id = 0; id < inputs.plates.size(); ++id) {
    const PlateInfo& plate = inputs.plates[id];
    if (plate.labels.is_numbered() || (counted_.contains(id) && !plate.from_columns))
      all.insert(id);
  }
  return all;
}

PlateEntry InputsBuilder::declaration(PlateId plate) const {
  const std::string& name = inputs.plates[plate].name;
  const auto found = std::ranges::find(spec_->plates, name, &PlateEntry::name);
  return found == spec_->plates.end() ? PlateEntry{.name = name} : *found;
}

Place InputsBuilder::place_of(const Variable& variable) const {
  return std::ranges::find(spec_->data, variable.entry, &DataEntry::name)->place;
}

}  // namespace ppl::spec
