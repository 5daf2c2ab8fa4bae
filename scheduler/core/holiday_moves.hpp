#pragma once

#include <functional>
#include <optional>

#include "scheduler/core/calendar.hpp"
#include "scheduler/core/schedule.hpp"
#include "scheduler/core/zone.hpp"

namespace rota {

/// The first time at or after its argument, whatever the calendar says.
using TimesFrom = std::function<std::optional<Time>(Time)>;

/// The first at or after `from`, once each of `times` that is on a day off has moved to the same
/// time of day on the next or the previous working day. Those that then coincide are one.
std::optional<Time> first_moved_from(Time from, const TimesFrom& times, const Calendar& calendar,
                                     OnHoliday direction, const Zone& zone);

}  // namespace rota
