#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/phrase.hpp"
#include "common/time.hpp"
#include "scheduler/core/dates.hpp"

namespace rota {

/// Which days are working days. A schedule that names it reads the dates in its own zone.
struct Calendar {
  std::string name;
  std::string description;
  /// From Monday, which is the lowest bit.
  std::bitset<7> weekdays = 0b11111;
  /// Each is sorted, and no date is in both.
  std::vector<Date> holidays;
  std::vector<Date> workdays;

  bool is_working(Date date) const;
  /// The nearest working day on or after the date, and on or before it.
  std::optional<Date> working_day_from(Date date) const;
  std::optional<Date> working_day_until(Date date) const;

  /// Holidays are published a year at a time, so this is the end of its last date's year.
  std::optional<Date> covers_until() const;
  /// Whether the date's year is among those from its first date to its last, or it has no dates.
  bool covers(Date date) const;
  /// From when people should be told to add dates.
  std::optional<Time> running_out_from() const;

  bool operator==(const Calendar&) const = default;
};

struct StoredCalendar {
  Calendar calendar;
  /// The `covers_until` of which an alert has told.
  std::optional<Date> reported_end;
};

struct CalendarStatus {
  Calendar calendar;
  std::int64_t job_count = 0;
  bool running_out = false;
};

inline Phrase calendar_not_found(std::string_view name) {
  return {"calendar_not_found", "there is no calendar \"{calendar}\"", name};
}

}  // namespace rota
