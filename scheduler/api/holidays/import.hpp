#pragma once

#include <functional>
#include <string_view>

#include "scheduler/api/holidays/marked_days.hpp"

namespace rota::api::holidays {

/// A repeating event gives its dates in so many whole years around the present one.
inline constexpr int years_back = 5;
inline constexpr int years_ahead = 10;

/// Called between pieces of work. It throws to give up.
using Checkpoint = std::function<void()>;

/// Reads an iCalendar file, or else a list of dates. Throws an Error that names the line at fault.
/// It may take seconds, so it belongs on a worker.
MarkedDays read_holidays(std::string_view text, int present_year, const Checkpoint& checkpoint);

MarkedDays read_ics(std::string_view text, int present_year, const Checkpoint& checkpoint);
MarkedDays read_date_list(std::string_view text, const Checkpoint& checkpoint);

}  // namespace rota::api::holidays
