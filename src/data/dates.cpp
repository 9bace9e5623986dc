#include "data/dates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cstdint>
#include <ctime>
#include <string_view>
#include <utility>

namespace ppl {
namespace {

namespace calendar = std::chrono;

constexpr auto usual_formats = std::to_array<const char*>(
    {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d/%m/%Y",  "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y",
     "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y",  "%d-%m-%y", "%m-%d-%y", "%d-%b-%Y",
     "%d-%b-%y", "%d %b %Y", "%d %b %y", "%b %d, %Y", "%b %d %Y", "%Y-%m",    "%Y/%m",
     "%YM%m",    "%m/%Y",    "%m.%Y",    "%m-%Y",     "%b %Y",    "%b-%Y",    "%b-%y",
     "%b %y",    "%Y %b",    "%Y-Q%q",   "%Y Q%q",    "Q%q %Y",   "Q%q-%Y",   "%Y-W%V",
     "%Y%m%d",   "%Y%m"});

/// Digits alone are a date only if they have all its places, and a year of our times.
bool could_be(const std::string& text, std::string_view format) {
  if (!format.starts_with("%Y%m")) return true;
  return text.size() == format.size() + 2 && (text.starts_with("19") || text.starts_with("20"));
}

/// Months have their English names whatever the program's locale.
locale_t plain_locale() {
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  return plain;
}

/// The rest of `text`, or null.
const char* scan(const char* text, const std::string& format, std::tm& parts) {
  return strptime_l(text, format.c_str(), &parts, plain_locale());
}

/// Takes a date off the front of `text`.
std::optional<Time> take_date(const char*& text, std::string format) {
  // `strptime` keeps neither a quarter nor a week, so they are read as another of its fields.
  const std::size_t quarter = format.find("%q");
  const std::size_t week = format.find("%V");
  if (quarter != std::string::npos) format[quarter + 1] = 'm';
  if (week != std::string::npos) format[week + 1] = 'M';
  std::tm parts{};
  parts.tm_mday = 1;
  parts.tm_year = 70;
  text = scan(text, format, parts);
  const calendar::year year(parts.tm_year + 1900);
  if (text == nullptr || year < calendar::year(1000)) return std::nullopt;
  if (week != std::string::npos) {
    const calendar::sys_days fourth = year / 1 / 4;
    return fourth - (calendar::weekday(fourth) - calendar::Monday) +
           calendar::weeks(parts.tm_min - 1);
  }
  const calendar::year_month_day day =
      year / (1 + parts.tm_mon * (quarter != std::string::npos ? 3 : 1)) / parts.tm_mday;
  if (!day.ok()) return std::nullopt;
  return calendar::sys_days(day) + calendar::hours(parts.tm_hour) +
         calendar::minutes(parts.tm_min) + calendar::seconds(parts.tm_sec - parts.tm_gmtoff);
}

/// What follows a date: nothing, or a time of day with any fraction of a second and any zone.
std::optional<Time::duration> time_of_day(const char* text) {
  if (*text == '\0') return Time::duration(0);
  if (*text != 'T' && *text != ' ') return std::nullopt;
  for (const char* format : {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"}) {
    std::tm parts{};
    const char* rest = scan(text + 1, format, parts);
    if (rest == nullptr) continue;
    Time::duration fraction(0);
    if (*rest == '.') {
      ++rest;
      for (std::int64_t unit = 100'000; *rest >= '0' && *rest <= '9'; unit /= 10, ++rest)
        fraction += Time::duration(unit * (*rest - '0'));
    }
    if (*rest != '\0' && std::string_view(rest) != " UTC") {
      rest = scan(rest, "%z", parts);
      if (rest == nullptr || *rest != '\0') continue;
    }
    return calendar::hours(parts.tm_hour) + calendar::minutes(parts.tm_min) +
           calendar::seconds(parts.tm_sec - parts.tm_gmtoff) + fraction;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Time> parse_date(const std::string& text, const std::string& format) {
  const char* rest = text.c_str();
  const std::optional<Time> date = take_date(rest, format);
  const std::optional<Time::duration> time = date ? time_of_day(rest) : std::nullopt;
  return time ? std::optional(*date + *time) : std::nullopt;
}

std::pair<std::string, calendar::minutes> zone_of(const std::string& text) {
  const std::size_t sign = text.find_first_of("+-", text.find(':'));
  std::tm parts{};
  if (sign == std::string::npos || scan(text.c_str() + sign, "%z", parts) == nullptr) return {};
  return {text.substr(sign), calendar::minutes(parts.tm_gmtoff / 60)};
}

std::string format_date(Time time, std::string format, const std::string& zone) {
  const auto midnight = calendar::floor<calendar::days>(time);
  const std::time_t seconds = calendar::seconds(midnight.time_since_epoch()).count();
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  if (const std::size_t quarter = format.find("%q"); quarter != std::string::npos)
    format.replace(quarter, 2, std::to_string(parts.tm_mon / 3 + 1));
  // The days around New Year may lie in a week of the other year.
  if (format.starts_with("%Y") && format.ends_with("%V")) format[1] = 'G';
  std::string text(64, '\0');
  text.resize(strftime_l(text.data(), text.size(), format.c_str(), &parts, plain_locale()));
  if (time == midnight && zone.empty()) return text;
  const calendar::hh_mm_ss clock(time - midnight);
  text += fmt::format(" {:02}:{:02}:{:02}", clock.hours().count(), clock.minutes().count(),
                      clock.seconds().count());
  const std::int64_t fraction = clock.subseconds().count();
  return text + (fraction == 0 ? "" : fmt::format(".{:06}", fraction)) + zone;
}

std::string iso_date(Time time) { return format_date(time, "%Y-%m-%d"); }

std::vector<DateReading> date_readings(const Names& texts) {
  std::vector<DateReading> readings;
  for (const char* format : usual_formats) {
    DateReading reading{format, {}};
    for (const std::string& text : texts) {
      const std::optional<Time> time =
          could_be(text, format) ? parse_date(text, format) : std::nullopt;
      if (!time) break;
      reading.times.push_back(*time);
    }
    if (reading.times.size() == texts.size() &&
        std::ranges::count(readings, reading.times, &DateReading::times) == 0)
      readings.push_back(std::move(reading));
  }
  return readings;
}

}  // namespace ppl
