// Dates as text, through the C library's `strptime` and the calendar of <chrono>.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "data/names.hpp"

namespace ppl {

using Time = std::chrono::sys_time<std::chrono::microseconds>;

/// Nothing unless all of `text` is a real date in that format, which is as for `strftime`. Also,
/// "%q" is a quarter and "%V" a week of ISO 8601.
std::optional<Time> parse_date(const std::string& text, const std::string& format);
/// The end of a date such as "2024-03-01 12:30+01:00", and how far that is ahead of UTC.
std::pair<std::string, std::chrono::minutes> zone_of(const std::string& text);
/// In a format of dates, followed by any time of day and `zone`.
std::string format_date(Time time, std::string format, const std::string& zone = "");
/// "2024-03-01", or with a time of day "2024-03-01 12:30:00".
std::string iso_date(Time time);

struct DateReading {
  std::string format;
  std::vector<Time> times;
};

/// Each different way in which all the texts are dates in one of the usual formats. Any of them may
/// be followed by a time of day.
std::vector<DateReading> date_readings(const Names& texts);

}  // namespace ppl
