#pragma once

// Turns schedules into due times, and decides what becomes of those that were missed.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// When the fire for a due time is meant to start, with the job's jitter.
Time start_time(const LiveJob& job, Time due);
/// Whether the due time's `misfire_grace` has run out.
bool is_overdue(const State& state, const LiveJob& job, Time due);

/// The first due time of a job that is scheduled now.
std::optional<Time> first_due(const State& state, const JobSpec& spec, const Calendar* calendar,
                              bool is_new);
void set_next_due(State& state, LiveJob& job, std::optional<Time> due);
/// Schedules the job from now on, or not at all if it is paused.
void schedule_afresh(State& state, LiveJob& job, bool is_new);
/// After an edit of its due times or its pause. `planned` is the due time that was next.
void reschedule(State& state, LiveJob& job, const JobSpec& before, std::optional<Time> planned);
/// Gives a `delay` job its next due time, once no scheduled fire of it is open.
void continue_delay(State& state, LiveJob& job);
/// Records the due times up to `until` as skipped.
void skip_due_times(State& state, LiveJob& job, Reason reason, Time until);
/// The time zones have other rules than those by which the next due times were worked out.
void follow_zones(State& state, std::int64_t rules);

/// Builds the group's timetable from its jobs' next due times.
void rebuild_timetable(State& state, LiveGroup& group);
/// Brings the group's entry in State::timetables up to date.
void list_timetable(State& state, LiveGroup& group);
void unlist_timetable(State& state, LiveGroup& group);
/// Fires what is due. Returns false when nothing was.
bool fire_next_due(State& state);
/// Follows the wall clock, and reschedules everything when it has been put far back.
void follow_clock(State& state);

}  // namespace rota::core
