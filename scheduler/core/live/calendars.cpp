#include "scheduler/core/live/calendars.hpp"

#include "scheduler/core/live/alerting.hpp"
#include "scheduler/core/live/journal.hpp"
#include "scheduler/core/live/timetable.hpp"

namespace rota::core {

void put_calendar(State& state, Calendar calendar) {
  LiveCalendar& live = state.calendars[calendar.name];
  if (live.stored.calendar == calendar) return;
  live.stored.calendar = std::move(calendar);
  state.batch.calendars.push_back(live.stored);
  state.next_calendar_check = state.now.wall;
  std::vector<JobId>& stale = state.rollout->stale_due_times;
  stale.insert(stale.end(), live.jobs.begin(), live.jobs.end());
}

void join_calendar(State& state, LiveJob& job) {
  const std::string& name = job.spec().schedule.calendar_name();
  if (name.empty()) return;
  LiveCalendar& live = state.calendars.at(name);
  if (live.jobs.empty()) state.next_calendar_check = state.now.wall;
  live.jobs.insert(job.job.id);
  job.extras.edit().calendar = &live.stored.calendar;
}

void leave_calendar(State& state, LiveJob& job) {
  if (job.calendar() == nullptr) return;
  state.calendars.at(job.calendar()->name).jobs.erase(job.job.id);
  job.extras.edit().calendar = nullptr;
}

void follow_calendar(State& state, LiveJob& job) {
  const Schedule& schedule = job.spec().schedule;
  const Time now = state.counters.clock;
  const bool paused = job.spec().paused;
  const std::optional<Time> planned = paused ? job.status.marks->held_due : job.status.next_due;
  if (job.calendar() == nullptr || job.set_aside || (planned && *planned <= now)) return;

  std::optional<Time> due;
  if (schedule.kind() == Schedule::Kind::at) {
    // Its one time must neither come twice nor be lost to a move into the past.
    if (!planned && job.status.run_count > 0) return;
    due = job.due_time_after(planned ? Time() : now, now);
  } else if (paused) {
    return;
  } else if (schedule.kind() == Schedule::Kind::delay) {
    if (!planned) return continue_delay(state, job);
    due = job.due_time_after(std::min(*schedule.anchor_from(schedule, *planned), now), now);
  } else {
    due = job.due_time_after(now, planned.value_or(now));
  }
  if (due == planned) return;
  if (!paused) return set_next_due(state, job, due);
  job.status.marks.edit().held_due = due;
  touch(state, job);
}

void check_calendars(State& state) {
  state.next_calendar_check.reset();
  for (auto& [name, live] : state.calendars) {
    const Calendar& calendar = live.stored.calendar;
    const std::optional<Time> from = calendar.running_out_from();
    if (!from || live.jobs.empty() || live.stored.reported_end == calendar.covers_until()) continue;
    if (*from > state.now.wall) {
      state.next_calendar_check = std::min(state.next_calendar_check.value_or(*from), *from);
      continue;
    }
    live.stored.reported_end = calendar.covers_until();
    state.batch.calendars.push_back(live.stored);
    std::set<std::string_view> groups;
    for (const JobId id : live.jobs) {
      const LiveJob& job = state.jobs.at(id);
      if (groups.insert(job.spec().group).second)
        alert_calendar_ending(state, *job.group, calendar);
    }
  }
}

CalendarStatus status_of(const State& state, const LiveCalendar& calendar) {
  const std::optional<Time> from = calendar.stored.calendar.running_out_from();
  return {calendar.stored.calendar, std::ssize(calendar.jobs), from && *from <= state.now.wall};
}

}  // namespace rota::core
