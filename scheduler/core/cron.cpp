#include "scheduler/core/cron.hpp"

#include <algorithm>
#include <bit>

namespace rota {
namespace {

namespace chrono = std::chrono;

constexpr std::uint64_t bits_below(std::int64_t position) {
  return (std::uint64_t{1} << position) - 1;
}

constexpr bool has_bit(std::uint64_t bits, std::int64_t position) {
  return ((bits >> position) & 1) != 0;
}

/// The lowest set bit at or above `position`, or 64.
constexpr int bit_from(std::uint64_t bits, std::int64_t position) {
  return std::countr_zero(bits & ~bits_below(position));
}

/// Turns seven weekday bits so that bit 0 is the weekday `first`.
constexpr std::uint64_t week_from(std::uint64_t week, int first) {
  week &= bits_below(7);
  return ((week | week << 7) >> first) & bits_below(7);
}

/// The Monday to Friday nearest to `day` within its month. Days count from 0.
int nearest_workday(int day, int first_weekday, int length) {
  const int weekday = (first_weekday + day) % 7;
  if (weekday == 6) return day == 0 ? 2 : day - 1;
  if (weekday == 0) return day == length - 1 ? day - 2 : day + 1;
  return day;
}

/// A local time, taken apart.
struct CalendarPlace {
  explicit CalendarPlace(LocalTime time) {
    const auto midnight = chrono::floor<chrono::days>(time);
    const chrono::year_month_day date(midnight);
    month = date.year() / date.month();
    day = static_cast<int>(static_cast<unsigned>(date.day())) - 1;
    time_of_day = time - midnight;
  }

  chrono::year_month month{};
  int day = 0;
  Duration time_of_day{};
};

constexpr chrono::year_month end_of_calendar = chrono::year(end_calendar_year) / 1;

}  // namespace

std::uint32_t Cron::days_in(chrono::year_month month) const {
  const auto year = static_cast<std::size_t>(static_cast<int>(month.year()) - first_calendar_year);
  if (year >= years_.size() || !years_[year] ||
      !has_bit(months_, static_cast<unsigned>(month.month()) - 1)) {
    return 0;
  }
  const auto length = static_cast<int>(static_cast<unsigned>((month / chrono::last).day()));
  const auto first = static_cast<int>(chrono::weekday(chrono::local_days(month / 1)).c_encoding());

  std::uint64_t by_date = days_;
  const auto each_day = [length](std::uint64_t days, auto visit) {
    for (days &= bits_below(length); days != 0; days &= days - 1) visit(std::countr_zero(days));
  };
  const auto add = [&](int day) { by_date |= std::uint64_t{1} << day; };
  each_day(days_from_end_, [&](int back) { add(length - 1 - back); });
  each_day(workdays_, [&](int day) { add(nearest_workday(day, first, length)); });
  each_day(workdays_from_end_,
           [&](int back) { add(nearest_workday(length - 1 - back, first, length)); });

  std::uint64_t by_weekday = week_from(weekdays_ >> (7 * last_week), (first + length) % 7)
                             << (length - 7);
  for (int week = 0; week < last_week; ++week) {
    by_weekday |= week_from(weekdays_ >> (7 * week), first) << (7 * week);
  }
  const std::uint64_t days = either_day_ ? by_date | by_weekday : by_date & by_weekday;
  return static_cast<std::uint32_t>(days & bits_below(length));
}

std::optional<Duration> Cron::first_time_from(Duration time_of_day) const {
  const chrono::hh_mm_ss from(chrono::ceil<chrono::seconds>(time_of_day));
  const auto hour = from.hours().count();
  const auto minute = from.minutes().count();
  const int first_second = bit_from(seconds_, 0);
  if (has_bit(hours_, hour)) {
    const int second = bit_from(seconds_, from.seconds().count());
    if (has_bit(minutes_, minute) && second < 60) return hour * 1h + minute * 1min + second * 1s;
    const int later_minute = bit_from(minutes_, minute + 1);
    if (later_minute < 60) return hour * 1h + later_minute * 1min + first_second * 1s;
  }
  const int later_hour = bit_from(hours_, hour + 1);
  if (later_hour >= 24) return std::nullopt;
  return later_hour * 1h + bit_from(minutes_, 0) * 1min + first_second * 1s;
}

std::optional<LocalTime> Cron::first_local(LocalTime from) const {
  const CalendarPlace start(std::max(from, LocalTime()));
  const std::optional<Duration> today = first_time_from(start.time_of_day);
  int from_day = today ? start.day : start.day + 1;
  for (auto month = start.month; month < end_of_calendar; month += chrono::months(1)) {
    const int day = bit_from(days_in(month), from_day);
    from_day = 0;
    if (day >= 31) continue;
    const bool same_day = month == start.month && day == start.day;
    return chrono::local_days(month / 1) + day * 24h + *(same_day ? today : first_time_from(0ms));
  }
  return std::nullopt;
}

std::int64_t Cron::count_before(Duration time_of_day) const {
  const chrono::hh_mm_ss until(chrono::ceil<chrono::seconds>(time_of_day));
  const auto hour = until.hours().count();
  const auto minute = until.minutes().count();
  const std::int64_t per_minute = std::popcount(seconds_);
  std::int64_t count =
      std::popcount(hours_ & bits_below(hour)) * per_minute * std::popcount(minutes_);
  if (!has_bit(hours_, hour)) return count;
  count += std::popcount(minutes_ & bits_below(minute)) * per_minute;
  if (!has_bit(minutes_, minute)) return count;
  return count + std::popcount(seconds_ & bits_below(until.seconds().count()));
}

std::int64_t Cron::count_local(LocalTime from, LocalTime to) const {
  if (from >= to) return 0;
  const std::int64_t per_day = count_before(24h);
  const auto earlier_in_month = [&](const CalendarPlace& place) {
    const std::uint32_t days = days_in(place.month);
    return std::popcount(days & bits_below(place.day)) * per_day +
           (has_bit(days, place.day) ? count_before(place.time_of_day) : 0);
  };
  const CalendarPlace start(from);
  const CalendarPlace stop(to);
  std::int64_t count = earlier_in_month(stop) - earlier_in_month(start);
  for (auto month = start.month; month < stop.month; month += chrono::months(1)) {
    count += std::popcount(days_in(month)) * per_day;
  }
  return count;
}

bool Cron::fires_at_gap_end(const ZoneSpan& span) const {
  const LocalTime gap_end = span.local(span.begin);
  return !keeps_pace_ && span.jump > 0ms && count_local(gap_end - span.jump, gap_end + 1ms) > 0;
}

Time Cron::matches_from(const ZoneSpan& span) const {
  if (keeps_pace_) return span.begin;
  return span.jump > 0ms ? span.begin + 1ms : span.begin - span.jump;
}

std::optional<Time> Cron::first_from(Time from, const Zone& zone) const {
  const LocalTime last_local = chrono::local_days(end_of_calendar / 1);
  while (true) {
    const ZoneSpan& span = zone.span_at(from);
    if (from == span.begin && fires_at_gap_end(span)) return from;
    const auto local = first_local(span.local(std::max(from, matches_from(span))));
    if (local && span.instant(*local) < span.end) return span.instant(*local);
    // Only an hour that the clocks are about to repeat can match without a later local time.
    if (!local && (span.end - from > 24h || span.local(from) >= last_local)) return std::nullopt;
    // The spans before the match hold nothing, but the next may begin by repeating an hour.
    from =
        local && from + 24h < span.end ? std::max(span.end, span.instant(*local) - 48h) : span.end;
  }
}

std::int64_t Cron::count(Time from, Time to, const Zone& zone) const {
  std::int64_t count = 0;
  while (from < to) {
    const ZoneSpan& span = zone.span_at(from);
    if (from == span.begin && fires_at_gap_end(span)) ++count;
    count += count_local(span.local(std::max(from, matches_from(span))),
                         span.local(std::min(to, span.end)));
    from = span.end;
  }
  return count;
}

}  // namespace rota
