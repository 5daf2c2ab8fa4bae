#pragma once

#include <bitset>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include "common/time.hpp"
#include "scheduler/core/zone.hpp"

namespace rota {

/// A cron expression of either dialect, as sets of bits. docs/schedules.md has the syntax.
class Cron {
 public:
  /// Throws an Error that names the field and the fix, also for an expression that never fires.
  static Cron parse(std::string_view text);

  /// The first due time at or after `from`.
  std::optional<Time> first_from(Time from, const Zone& zone) const;
  /// The number of due times from `from` up to, but without, `to`. It takes a step per month.
  std::int64_t count(Time from, Time to, const Zone& zone) const;
  /// How many times it fires before this time of day, on a day that it fires on.
  std::int64_t count_before(Duration time_of_day) const;

 private:
  friend class CronParser;

  /// The row of `weekdays_` that stands for the last of each weekday in the month.
  static constexpr int last_week = 5;

  /// Bit 0 is the first of the month.
  std::uint32_t days_in(std::chrono::year_month month) const;
  std::optional<Duration> first_time_from(Duration time_of_day) const;
  std::optional<LocalTime> first_local(LocalTime from) const;
  std::int64_t count_local(LocalTime from, LocalTime to) const;

  /// Whether the span begins with a due time that stands in for those that the clocks skipped.
  bool fires_at_gap_end(const ZoneSpan& span) const;
  /// From when in the span a matching local time is due.
  Time matches_from(const ZoneSpan& span) const;

  std::bitset<end_calendar_year - first_calendar_year> years_;
  std::uint64_t seconds_ = 0;
  std::uint64_t minutes_ = 0;
  /// Seven bits from Sunday for each of the month's five weeks, and seven for `last_week`.
  std::uint64_t weekdays_ = 0;
  std::uint32_t hours_ = 0;
  std::uint32_t days_ = 0;
  /// Bit n stands for `L-n`, for `(n+1)W` and for `L-nW`.
  std::uint32_t days_from_end_ = 0;
  std::uint32_t workdays_ = 0;
  std::uint32_t workdays_from_end_ = 0;
  std::uint16_t months_ = 0;
  /// A day needs to match only one of the two day fields.
  bool either_day_ = false;
  /// It follows elapsed time through a change of the clocks.
  bool keeps_pace_ = false;
};

}  // namespace rota
