#pragma once

// The calendars, and the jobs whose schedules name them.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// Creates or replaces. Its jobs are rescheduled as part of the present rollout.
void put_calendar(State& state, Calendar calendar);
void join_calendar(State& state, LiveJob& job);
void leave_calendar(State& state, LiveJob& job);
/// Works the job's next due time out again, from the last commit or from now.
void follow_calendar(State& state, LiveJob& job);
/// Tells the groups that use a calendar, once, that its dates are running out.
void check_calendars(State& state);
CalendarStatus status_of(const State& state, const LiveCalendar& calendar);

}  // namespace rota::core
