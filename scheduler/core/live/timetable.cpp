#include "scheduler/core/live/timetable.hpp"

#include <xxhash.h>

#include <algorithm>
#include <functional>

#include "scheduler/core/live/alerting.hpp"
#include "scheduler/core/live/fires.hpp"
#include "scheduler/core/live/journal.hpp"
#include "scheduler/core/live/shares.hpp"
#include "scheduler/core/live/skips.hpp"

namespace rota::core {
namespace {

// A smaller step back is waited out, so that no due time fires twice. A larger one means that the
// clock was wrong, and waiting would stop every job for that long.
constexpr Duration longest_step_back = 3h;

bool is_recurring(const Schedule& schedule) {
  return schedule.kind() == Schedule::Kind::cron || schedule.kind() == Schedule::Kind::every;
}

/// The stretch without its last `keep` due times. It has more than that.
Stretch all_but_last(const LiveJob& job, const Stretch& whole, std::int64_t keep) {
  const Schedule& schedule = job.spec().schedule;
  if (keep == 0) return whole;
  if (!schedule.counts_quickly())
    return schedule.first_few(whole.first, whole.last, whole.count - keep, job.calendar());
  Time low = whole.first;
  Time high = whole.last - 1ms;
  for (Time until = high;; until = low + (high - low) / 2) {
    const Stretch part = schedule.stretch(whole.first, until, job.calendar());
    if (part.count == whole.count - keep) return part;
    if (part.count < whole.count - keep) {
      low = until + 1ms;
    } else {
      high = part.last - 1ms;
    }
  }
}

/// A paused job remembers the due time instead, if a resume or a backfill could need it.
void plan_next_due(State& state, LiveJob& job, std::optional<Time> due) {
  const Schedule::Kind kind = job.spec().schedule.kind();
  const bool paused = job.spec().paused;
  const bool holds = paused && (kind == Schedule::Kind::at || kind == Schedule::Kind::every);
  if (holds || job.status.marks->held_due)
    job.status.marks.edit().held_due = holds ? due : std::nullopt;
  set_next_due(state, job, paused ? std::nullopt : due);
}

void move_past(State& state, LiveJob& job, Time due) {
  set_next_due(state, job,
               is_recurring(job.spec().schedule) ? job.due_time_after(due, due) : std::nullopt);
}

void skip_stretch(State& state, LiveJob& job, const Stretch& stretch, Reason reason) {
  move_past(state, job, stretch.last);
  record_skips(state, job, stretch, reason);
}

/// Skips the missed due times that `misfire` does not catch up on. Returns whether there were any.
bool skip_missed(State& state, LiveJob& job, Time due) {
  const JobSpec& spec = job.spec();
  const Time overdue_until = state.now.wall - spec.misfire_grace - spec.schedule.jitter() - 1ms;

  const std::int64_t keep = spec.misfire == Misfire::skip       ? 0
                            : spec.misfire == Misfire::run_once ? 1
                                                                : std::max(spec.max_queued, 1);
  // Where each must be visited, a long outage is worked off a part at a time.
  constexpr std::int64_t most_skipped_at_once = 4096;
  const Stretch missed = spec.schedule.counts_quickly()
                             ? spec.schedule.stretch(due, overdue_until, job.calendar())
                             : spec.schedule.first_few(due, overdue_until,
                                                       keep + most_skipped_at_once, job.calendar());
  if (!spec.schedule.counts_quickly())
    use_share(state, *job.group, Work::due_times, static_cast<std::size_t>(missed.count) / 16);
  if (missed.count <= keep) return false;
  await_success(state, job, due);
  skip_stretch(state, job, all_but_last(job, missed, keep), Reason::misfire);
  return true;
}

bool has_scheduled_fire(const LiveJob& job) {
  const auto scheduled = [](const Fire& fire) {
    return fire.first().run.trigger == Trigger::schedule;
  };
  return !job.foldable.empty() || std::any_of(job.admitted.begin(), job.admitted.end(), scheduled);
}

DueJob timetable_entry(const LiveJob& job) {
  return {start_time(job, *job.status.next_due), -job.spec().priority,
          static_cast<std::int32_t>(job.job.id)};
}

}  // namespace

Time start_time(const LiveJob& job, Time due) {
  const Schedule& schedule = job.spec().schedule;
  Duration jitter = schedule.jitter();
  if (jitter == 0ms) return due;
  // Due times are taken in order, so one that was put off past the next would make that one late.
  if (const auto next = is_recurring(schedule) ? job.due_time_after(due, due) : std::nullopt) {
    jitter = std::min(jitter, *next - due);
  }
  // Derived rather than drawn, so that a restart keeps it.
  const std::array<std::int64_t, 2> key{job.job.id, to_millis(due)};
  const auto span = static_cast<std::uint64_t>(jitter.count());
  return due + Duration(XXH3_64bits(key.data(), sizeof key) % span);
}

bool is_overdue(const State& state, const LiveJob& job, Time due) {
  return state.now.wall - start_time(job, due) > job.spec().misfire_grace;
}

std::optional<Time> first_due(const State& state, const JobSpec& spec, const Calendar* calendar,
                              bool is_new) {
  Time after = state.now.wall;
  const Schedule::Kind kind = spec.schedule.kind();
  if (kind == Schedule::Kind::manual) return std::nullopt;
  // A request for "now" takes a moment to arrive.
  if (is_new && kind == Schedule::Kind::at) after -= spec.misfire_grace;
  // After a step back, the job may already have fired at times that are ahead again.
  if (!is_new && spec.schedule.has_fixed_times()) after = state.counters.clock;
  return spec.schedule.next_after(after, after, calendar);
}

void set_next_due(State& state, LiveJob& job, std::optional<Time> due) {
  job.status.next_due = due;
  touch(state, job);
  if (!due) return;
  // Edits leave outdated entries behind.
  LiveGroup& group = *job.group;
  if (group.timetable.size() > 2 * group.jobs_by_name.size() + 64)
    return rebuild_timetable(state, group);
  group.timetable.push_back(timetable_entry(job));
  std::ranges::push_heap(group.timetable, std::greater<>());
  list_timetable(state, group);
}

void schedule_afresh(State& state, LiveJob& job, bool is_new) {
  const JobSpec& spec = job.spec();
  const bool waits_for_run =
      spec.schedule.kind() == Schedule::Kind::delay && has_scheduled_fire(job);
  plan_next_due(state, job,
                waits_for_run ? std::nullopt : first_due(state, spec, job.calendar(), is_new));
}

void reschedule(State& state, LiveJob& job, const JobSpec& before, std::optional<Time> planned) {
  const Schedule& schedule = job.spec().schedule;
  const Schedule& former = before.schedule;
  const bool resumed = before.paused && !job.spec().paused;
  if (resumed) job.status.marks.edit().resumed_at = state.now.wall;
  // A one-off whose time passes in a pause has missed it, and `misfire` says what follows.
  if (planned && schedule.kind() == Schedule::Kind::at && schedule.has_due_times_of(former))
    return plan_next_due(state, job, planned);
  const std::optional<Time> anchor = planned && !resumed && !schedule.has_fixed_times()
                                         ? schedule.anchor_from(former, *planned)
                                         : std::nullopt;
  if (!anchor) return schedule_afresh(state, job, false);
  const bool is_delay = schedule.kind() == Schedule::Kind::delay;
  plan_next_due(
      state, job,
      job.due_time_after(is_delay ? std::min(*anchor, state.now.wall) : state.now.wall, *anchor));
}

void continue_delay(State& state, LiveJob& job) {
  if (!job.status.next_due && job.spec().schedule.kind() == Schedule::Kind::delay) {
    schedule_afresh(state, job, false);
  }
}

void skip_due_times(State& state, LiveJob& job, Reason reason, Time until) {
  const std::optional<Time> due = job.status.next_due;
  if (!due || *due > until) return;
  skip_stretch(state, job, job.spec().schedule.stretch(*due, until, job.calendar()), reason);
}

void follow_zones(State& state, std::int64_t rules) {
  state.notes.zone_rules = rules;
  state.batch.notes = state.notes;
  const Time last_commit = state.counters.clock;
  for (auto& [name, group] : state.groups) {
    for (LiveJob& job : group.jobs) {
      const Schedule& schedule = job.spec().schedule;
      if (schedule.kind() != Schedule::Kind::cron || job.status.next_due <= last_commit) continue;
      const std::optional<Time> due = job.due_time_after(last_commit, last_commit);
      if (due != job.status.next_due) set_next_due(state, job, due);
    }
  }
}

void rebuild_timetable(State& state, LiveGroup& group) {
  group.timetable.clear();
  for (const LiveJob& job : group.jobs) {
    if (job.status.next_due) group.timetable.push_back(timetable_entry(job));
  }
  std::ranges::make_heap(group.timetable, std::greater<>());
  list_timetable(state, group);
}

void list_timetable(State& state, LiveGroup& group) {
  if (group.timetable.empty()) return unlist_timetable(state, group);
  if (!group.listed) {
    group.listed = state.timetables.emplace(group.timetable.front(), &group);
  } else if ((*group.listed)->first != group.timetable.front()) {
    auto entry = state.timetables.extract(*group.listed);
    entry.key() = group.timetable.front();
    group.listed = state.timetables.insert(std::move(entry));
  }
}

void unlist_timetable(State& state, LiveGroup& group) {
  if (const auto entry = std::exchange(group.listed, std::nullopt)) state.timetables.erase(*entry);
}

bool fire_next_due(State& state) {
  if (state.timetables.empty() || state.timetables.begin()->first.at > state.now.wall) return false;
  LiveGroup& group = *state.timetables.begin()->second;
  if (!has_share(state, group, Work::due_times)) {
    unlist_timetable(state, group);
    return true;
  }
  use_share(state, group, Work::due_times);
  std::ranges::pop_heap(group.timetable, std::greater<>());
  const DueJob timer = group.timetable.back();
  group.timetable.pop_back();
  list_timetable(state, group);

  LiveJob* job = state.find_job(timer.job);
  if (job == nullptr || !job->status.next_due || job->set_aside) return true;
  state.job_in_hand = timer.job;
  const Time due = *job->status.next_due;
  if (start_time(*job, due) != timer.at) return true;
  if (is_overdue(state, *job, due) && skip_missed(state, *job, due)) return true;
  move_past(state, *job, due);
  await_success(state, *job, due);
  fire_scheduled(state, *job, due);
  return true;
}

void follow_clock(State& state) {
  const bool corrected = state.now.wall < state.counters.clock - longest_step_back;
  state.counters.clock =
      corrected ? state.now.wall : std::max(state.counters.clock, state.now.wall);
  if (!corrected) return;

  state.counters_dirty = true;
  for (auto& [name, group] : state.groups) {
    for (LiveJob& job : group.jobs) {
      end_stretch(state, job);
      if (job.spec().schedule.kind() != Schedule::Kind::at) schedule_afresh(state, job, false);
      forget_future_alerts(state, job);
    }
  }
}

}  // namespace rota::core
