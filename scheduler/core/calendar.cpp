#include "scheduler/core/calendar.hpp"

#include <algorithm>

namespace rota {

bool Calendar::is_working(Date date) const {
  return weekdays[std::chrono::weekday(date).iso_encoding() - 1]
             ? !std::ranges::binary_search(holidays, date)
             : std::ranges::binary_search(workdays, date);
}

std::optional<Date> Calendar::working_day_from(Date date) const {
  if (weekdays.none()) {
    const auto next = std::ranges::lower_bound(workdays, date);
    return next == workdays.end() ? std::nullopt : std::optional(*next);
  }
  while (!is_working(date)) ++date;
  return date;
}

std::optional<Date> Calendar::working_day_until(Date date) const {
  if (weekdays.none()) {
    const auto next = std::ranges::upper_bound(workdays, date);
    return next == workdays.begin() ? std::nullopt : std::optional(*std::prev(next));
  }
  while (!is_working(date)) --date;
  return date;
}

std::optional<Date> Calendar::covers_until() const {
  if (holidays.empty() && workdays.empty()) return std::nullopt;
  const Date last = std::max(holidays.empty() ? Date::min() : holidays.back(),
                             workdays.empty() ? Date::min() : workdays.back());
  // With no weekdays the dates are all that it has, and nothing follows the last.
  if (weekdays.none()) return workdays.back();
  return Date(std::chrono::year_month_day(last).year() / 12 / 31);
}

bool Calendar::covers(Date date) const {
  const std::optional<Date> end = covers_until();
  if (!end) return true;
  const Date first = std::min(holidays.empty() ? Date::max() : holidays.front(),
                              workdays.empty() ? Date::max() : workdays.front());
  return date >= Date(std::chrono::year_month_day(first).year() / 1 / 1) && date <= *end;
}

std::optional<Time> Calendar::running_out_from() const {
  constexpr std::chrono::days notice{30};
  const std::optional<Date> end = covers_until();
  return end ? std::optional(Time((*end - notice).time_since_epoch())) : std::nullopt;
}

}  // namespace rota
