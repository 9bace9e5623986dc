#include "lang/inputs/clock_column.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include "data/dates.hpp"
#include "lang/variables/join.hpp"
#include "lang/variables/levels.hpp"
#include "lang/variables/timeline.hpp"
#include "ppl/log.hpp"

namespace ppl::spec {
namespace {

/// From the least like a clock to the most.
enum class Course : std::uint8_t { None, Restarts, Shuffled, Rises, Falls };

Course course_of(const Timeline& times) {
  std::size_t rises = 0;
  std::size_t falls = 0;
  for (std::size_t i = 1; i < times.moments.size(); ++i) {
    rises += times.moments[i].time > times.moments[i - 1].time ? 1 : 0;
    falls += times.moments[i].time < times.moments[i - 1].time ? 1 : 0;
  }
  if (rises + 1 == times.moments.size()) return Course::Rises;
  // Rows may share their dates, and several series may stand one below another.
  const Timeline sorted = times.sorted();
  const bool repeats = sorted.first_out_of_order().has_value();
  if (falls > 0 && (rises == 0 || (repeats && times.has_dates() && falls > 2 * rises)))
    return Course::Falls;
  if (repeats && falls > 0 && rises >= falls) return Course::Restarts;
  // Numbers that fall once may be the weeks or days of a calendar.
  if (repeats || (!times.has_dates() && falls < 2)) return Course::None;
  const Step step = sorted.shortest_step();
  std::size_t single_steps = 0;
  for (std::size_t i = 1; i < sorted.moments.size(); ++i)
    single_steps += sorted.steps_to(i, step) == 1 ? 1 : 0;
  return 2 * single_steps >= sorted.moments.size() ? Course::Shuffled : Course::None;
}

/// A column "t" may be a treatment. It is the time if it never repeats and no other column is.
constexpr std::string_view ambiguous_heading = "t";

/// A column that the model does not use may be faulty, and is then no clock.
Column text_of(const Table& table, const std::string& heading) {
  const ThreadWarnings unused([](std::string_view) {});
  try {
    return table.read_text(heading);
  } catch (const Error&) {
    return {};
  }
}

std::optional<ClockColumn> read_times(const Annotations& along, const std::string& heading,
                                      const PlateInfo& plate) {
  const auto is_one = [&](const std::string& entry) { return is_time(entry, heading); };
  const Column text = text_of(*along.table, heading);
  const auto first =
      std::span(text.categories).first(std::min<std::size_t>(text.categories.size(), 9));
  if (2 * std::ranges::count_if(first, is_one) <= std::ssize(first)) return std::nullopt;
  const bool repeats = text.categories.size() < text.values.size();
  if (repeats && heading == ambiguous_heading && number_in(first.front())) return std::nullopt;

  ClockColumn column{heading};
  for (const double code : text.values)
    column.in_table.push_back(std::isnan(code) ? "" : text.categories[std::size_t(code)]);
  column.times = column.in_table;
  if (along.rows != plate.labels) {
    const Positions places = positions_of(all_of(along.rows));
    column.times.clear();
    for (const std::string& label : all_of(plate.labels))
      column.times.push_back(places.contains(label) ? column.in_table[places.at(label)] : "");
  }
  return column;
}

std::pair<Course, ClockColumn> judged(ClockColumn column) {
  std::vector<Timeline> readings = Timeline::readings(column.times);
  if (readings.empty()) {
    Names valid;
    for (const std::string& each : column.times) {
      if (is_time(each, column.heading)) {
        valid.push_back(each);
      } else if (!column.slip) {
        column.slip = each;
      }
    }
    if (valid.size() > 1) readings = Timeline::readings(valid);
  }
  std::vector<Course> courses(readings.size());
  std::ranges::transform(readings, courses.begin(), course_of);
  if (courses.empty()) return {};
  column.rises = std::ranges::count(courses, Course::Rises) > 0;
  const Course course = column.rises ? Course::Rises : std::ranges::max(courses);
  column.restarts = course == Course::Restarts;
  return {course, std::move(column)};
}

}  // namespace

bool is_time(const std::string& entry, const std::string& heading) {
  constexpr auto of_numbers =
      std::to_array<std::string_view>({"time", "timestamp", "date", "year", "week", "day"});
  return (number_in(entry) && (std::ranges::count(of_numbers, plain_name(heading)) > 0 ||
                               heading == ambiguous_heading)) ||
         !date_readings({entry}).empty();
}

bool has_calendar(const Inputs& inputs, const PlateInfo& plate) {
  const auto is_part = [](const std::string& heading) {
    return std::set<std::string>{"year", "month", "week", "day"}.contains(plain_name(heading));
  };
  return std::ranges::any_of(inputs.annotations, [&](const Annotations& along) {
    return along.plate == plate.name && std::ranges::count_if(along.table->names(), is_part) > 1;
  });
}

std::vector<ClockColumn> time_columns(const Inputs& inputs, const PlateInfo& plate) {
  std::vector<ClockColumn> columns;
  for (const Annotations& along : inputs.annotations) {
    if (along.plate != plate.name) continue;
    for (const std::string& heading : along.table->names()) {
      if (heading.empty() || heading == plate.name) continue;
      if (std::optional<ClockColumn> column = read_times(along, heading, plate))
        columns.push_back(std::move(*column));
    }
  }
  if (columns.size() > 1) {
    std::erase_if(columns, [](const ClockColumn& column) {
      return column.heading == ambiguous_heading && number_in(column.in_table.front());
    });
  }
  return columns;
}

std::optional<ClockColumn> find_clock(const Inputs& inputs, const PlateInfo& plate) {
  std::map<Course, ClockColumn> firsts;
  for (ClockColumn& column : time_columns(inputs, plate)) firsts.insert(judged(std::move(column)));
  firsts.erase(Course::None);
  const auto again = firsts.find(Course::Restarts);
  if (again != firsts.end() && (again->second.slip || has_calendar(inputs, plate)))
    firsts.erase(again);
  return firsts.empty() ? std::nullopt : std::optional(firsts.rbegin()->second);
}

}  // namespace ppl::spec
