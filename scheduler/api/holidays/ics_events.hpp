#pragma once

// The events of an iCalendar file, as it states them.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/api/holidays/import.hpp"
#include "scheduler/core/zone.hpp"

namespace rota::api::holidays {

/// A date, or a reading of some clock.
struct Moment {
  LocalTime clock;
  bool is_date = false;
  /// A TZID, or `UTC`. Empty for a date, and for a time that is the same on every clock.
  std::string zone;
};

/// An event's first time, or one of its RDATEs.
struct Occurrence {
  Moment start;
  std::optional<Moment> end;
  std::optional<Duration> length;
};

struct RepeatRule {
  int line = 0;
  std::string text;
};

struct IcsEvent {
  int line = 0;
  std::string uid;
  std::string summary;
  /// X-APPLE-SPECIAL-DAY, in capitals.
  std::string special_day;
  bool cancelled = false;
  /// Google's word for a notable day on which people work as usual.
  bool is_observance = false;
  std::optional<Moment> start;
  std::optional<Moment> end;
  std::optional<Duration> length;
  std::vector<RepeatRule> rules;
  std::vector<Occurrence> extra;
  std::vector<Moment> excluded;
  /// RECURRENCE-ID: the time of the series with the same `uid` that this event stands in for.
  std::optional<Moment> replaces;
};

struct IcsFile {
  std::vector<IcsEvent> events;
  /// X-WR-TIMEZONE: the zone of the people who wrote its times in UTC.
  std::string home_zone;
  /// The greatest offset from UTC of each zone that it defines.
  std::map<std::string, Duration> offsets;
};

/// Throws an Error that names the line.
IcsFile read_ics_events(std::string_view text, const Checkpoint& checkpoint);

}  // namespace rota::api::holidays
