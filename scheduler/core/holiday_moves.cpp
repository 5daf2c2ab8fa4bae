#include "scheduler/core/holiday_moves.hpp"

#include <algorithm>

namespace rota {
namespace {

/// A time that is further from its working day is dropped.
constexpr std::chrono::days longest_move{366};

/// The earliest reading of the clock that is first shown at or after `from`.
LocalTime first_reading_from(Time from, const Zone& zone) {
  const ZoneSpan& span = zone.span_at(from - 1ms);
  const Time end_of_repeat = span.begin - std::min(span.jump, Duration::zero());
  return span.local(std::max(from, end_of_repeat));
}

/// The days whose times fall on a working day, itself included.
std::pair<Date, Date> days_served_by(Date day, const Calendar& calendar, OnHoliday direction) {
  const std::chrono::days one{1};
  if (direction == OnHoliday::next) {
    const std::optional<Date> before = calendar.working_day_until(day - one);
    return {std::max(before ? *before + one : Date::min(), day - longest_move), day};
  }
  const std::optional<Date> after = calendar.working_day_from(day + one);
  return {day, std::min(after ? *after - one : Date::max(), day + longest_move)};
}

}  // namespace

std::optional<Time> first_moved_from(Time from, const TimesFrom& times, const Calendar& calendar,
                                     OnHoliday direction, const Zone& zone) {
  const std::chrono::days one{1};
  for (std::optional<Date> day = calendar.working_day_from(zone.date_of(from)); day;) {
    const auto [first, last] = days_served_by(*day, calendar, direction);
    const Duration earliest = std::max<Duration>(first_reading_from(from, zone) - *day, 0ms);
    std::optional<Time> best;
    for (Date source = first; source <= last;) {
      const std::optional<Time> time = times(source == *day ? std::max(from, zone.instant(source))
                                                            : zone.instant(source + earliest));
      if (!time) break;
      const Date date = zone.date_of(*time);
      if (date == source) {
        const Duration time_of_day = zone.span_at(*time).local(*time) - source;
        const Time moved = source == *day ? *time : zone.instant(*day + time_of_day);
        if (moved >= from) best = std::min(best.value_or(moved), moved);
      }
      source = std::max(date, source + one);
    }
    if (best) return best;
    const std::optional<Time> later = times(zone.instant(last + one));
    if (!later) break;
    const Date date = zone.date_of(*later);
    day = calendar.working_day_from(direction == OnHoliday::next
                                        ? date
                                        : std::max(*calendar.working_day_until(date), *day + one));
  }
  return std::nullopt;
}

}  // namespace rota
