#include "lang/variables/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "data/dates.hpp"
#include "lang/variables/levels.hpp"

namespace ppl::spec {
namespace {

namespace calendar = std::chrono;
using Seconds = calendar::duration<double>;

/// The share by which a step may be off, as when labels are rounded or the clocks change.
constexpr double step_slack = 0.05;

Time time_at(double seconds) { return Time(calendar::round<Time::duration>(Seconds(seconds))); }

calendar::year_month_day day_at(double seconds) {
  return calendar::floor<calendar::days>(time_at(seconds));
}

/// Monthly data may be dated by the last working day, say, so about a week does not count.
std::optional<std::int64_t> months_between(double from, double to) {
  const auto month = [](calendar::year_month_day day) { return day.year() / day.month(); };
  const calendar::months apart = month(day_at(to)) - month(day_at(from));
  const bool is_whole = calendar::abs(Seconds(to - from) - apart) <= calendar::days(8);
  return is_whole && apart.count() > 0 ? std::optional(apart.count()) : std::nullopt;
}

}  // namespace

std::vector<Timeline> Timeline::readings(const Names& labels) {
  Timeline numbers;
  for (const std::string& label : labels) {
    if (const std::optional<double> number = number_in(label))
      numbers.moments.push_back({label, *number});
  }
  const std::vector<DateReading> readings = date_readings(labels);
  if (readings.empty() && numbers.moments.size() == labels.size()) return {numbers};

  std::vector<Timeline> all;
  for (const auto& [format, times] : readings) {
    Timeline& dates = all.emplace_back(Timeline{.format = format});
    for (std::size_t i = 0; i < labels.size(); ++i)
      dates.moments.push_back({labels[i], Seconds(times[i].time_since_epoch()).count()});
  }
  return all;
}

Names Timeline::labels() const {
  Names all;
  for (const Moment& moment : moments) all.push_back(moment.label);
  return all;
}

Timeline Timeline::sorted() const {
  Timeline copy = *this;
  std::ranges::stable_sort(copy.moments, {}, &Moment::time);
  return copy;
}

std::optional<std::size_t> Timeline::first_out_of_order() const {
  const auto before = std::ranges::adjacent_find(moments, std::greater_equal(), &Moment::time);
  if (before == moments.end()) return std::nullopt;
  return before - moments.begin() + 1;
}

Step Timeline::shortest_step() const {
  Step plain{has_dates() ? Step::Unit::Seconds : Step::Unit::Number, HUGE_VAL};
  Step monthly{Step::Unit::Months, HUGE_VAL};
  double longest = 0;
  bool keeps_its_day = true;
  for (std::size_t i = 1; i < moments.size(); ++i) {
    const double from = moments[i - 1].time;
    const double to = moments[i].time;
    plain.size = std::min(plain.size, to - from);
    longest = std::max(longest, to - from);
    if (!has_dates()) continue;
    monthly.size =
        std::min(monthly.size, static_cast<double>(months_between(from, to).value_or(0)));
    keeps_its_day = keeps_its_day && day_at(from).day() == day_at(to).day();
  }
  // Every fourth week is nearly every month.
  if (has_dates() && monthly.size > 0 && (keeps_its_day || longest > plain.size)) return monthly;
  // The mean is the more exact, where labels are rounded.
  const double mean =
      (moments.back().time - moments.front().time) / static_cast<double>(moments.size() - 1);
  if (!has_dates() && longest < (1 + step_slack) * plain.size) plain.size = mean;
  return plain;
}

std::optional<std::int64_t> Timeline::steps_to(std::size_t moment, const Step& step) const {
  const double from = moments[moment - 1].time;
  const double to = moments[moment].time;
  const bool is_monthly = step.unit == Step::Unit::Months;
  const double steps =
      (is_monthly ? static_cast<double>(months_between(from, to).value_or(0)) : to - from) /
      step.size;
  const double whole = std::round(steps);
  if (whole < 1 || std::abs(steps - whole) > (is_monthly ? 0 : step_slack)) return std::nullopt;
  return static_cast<std::int64_t>(std::min(whole, 1e12));
}

std::optional<std::size_t> Timeline::first_gap(const Step& step) const {
  for (std::size_t moment = 1; moment < moments.size(); ++moment) {
    if (steps_to(moment, step) != 1) return moment;
  }
  return std::nullopt;
}

std::string Timeline::label_after(std::size_t moment, std::int64_t steps, const Step& step) const {
  const double distance = static_cast<double>(steps) * step.size;
  if (!has_dates()) return fmt::format("{:.12g}", moments[moment].time + distance);
  // The calendar is that of the label's own time zone.
  const auto [zone, offset] = zone_of(moments[moment].label);
  const double from = moments[moment].time + Seconds(offset).count();
  if (step.unit == Step::Unit::Seconds) return format_date(time_at(from + distance), format, zone);
  const calendar::year_month_day start = day_at(from);
  const calendar::year_month_day_last end =
      (start.year() / start.month() + calendar::months(std::llround(distance))) / calendar::last;
  const bool keeps_to_the_end = start == start.year() / start.month() / calendar::last;
  const calendar::day day = keeps_to_the_end ? end.day() : std::min(start.day(), end.day());
  return format_date(calendar::sys_days(end.year() / end.month() / day), format, zone);
}

}  // namespace ppl::spec
