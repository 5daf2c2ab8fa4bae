#include "scheduler/core/live/skips.hpp"

#include "scheduler/core/live/alerting.hpp"
#include "scheduler/core/live/fires.hpp"
#include "scheduler/core/live/journal.hpp"
#include "scheduler/core/live/outcomes.hpp"
#include "scheduler/core/live/timetable.hpp"

namespace rota::core {
namespace {

// A queue that is just long enough to fill in `misfire_grace` would alternate between the two.
bool same_cause(Reason a, Reason b) {
  const auto backlog = [](Reason each) {
    return each == Reason::folded || each == Reason::queue_full;
  };
  return a == b || (backlog(a) && backlog(b));
}

void begin_stretch(State& state, LiveJob& job, LiveRun& record) {
  end_stretch(state, job);
  job.extras.edit().stretch = &record;
  record.pinned = true;
}

/// Why the oldest waiting due time must go now, if it must. `successor` is the one after it.
std::optional<Reason> reason_to_fold(const State& state, const LiveJob& job, const Run& oldest,
                                     std::optional<Time> successor, bool has_incoming) {
  const JobSpec& spec = job.spec();
  const Reason cause = job.group->in_maintenance() ? Reason::maintenance : oldest.reason;
  const bool is_outage = cause == Reason::no_executor || cause == Reason::maintenance;
  const Reason reason = is_outage ? cause : Reason::folded;
  if (has_incoming && spec.overlap == Overlap::replace) return reason;
  if (spec.misfire == Misfire::run_all) return std::nullopt;
  if (has_incoming && spec.overlap == Overlap::skip) return reason;
  if (has_incoming && queue_is_full(job)) return is_outage ? reason : Reason::queue_full;

  if (!is_overdue(state, job, oldest.scheduled_at)) return std::nullopt;
  // In an outage it is a misfire, and `run_once` keeps the last of the missed ones.
  const bool goes =
      is_outage ? spec.misfire == Misfire::skip || (successor && is_overdue(state, job, *successor))
                : successor.has_value();
  return goes ? std::optional(reason) : std::nullopt;
}

}  // namespace

Phrase explain_skip(Reason reason) {
  switch (reason) {
    case Reason::overlap:
      return {"skipped_overlap", "An earlier run was still going, and overlap is skip"};
    case Reason::no_executor:
      return {"skipped_no_executor", "No executor that can run it was online"};
    case Reason::misfire:
      return {
          "skipped_misfire",
          "The scheduler was down or behind, or a one-off paused, for longer than misfire_grace"};
    case Reason::maintenance:
      return {"skipped_maintenance", "The group was in maintenance"};
    case Reason::folded:
      return {"skipped_folded", "It was still waiting when a newer fire took its place"};
    case Reason::queue_full:
      return {"skipped_queue_full", "Too many fires of the job were waiting"};
    case Reason::overload:
      return {"skipped_overload", "The scheduler had too many unfinished runs"};
    case Reason::paused:
      return {"skipped_paused", "The job was paused"};
    case Reason::job_changed:
      return {"skipped_job_changed", "The job's schedule or group was changed"};
    case Reason::restored:
      return {"skipped_restored",
              "The database was restored from an earlier backup, so it may already have run"};
    case Reason::broken:
      return {"skipped_broken", "The job was broken"};
    case Reason::expired:
      return {"skipped_expired", "It had not started within expires_after of its due time"};
    default:
      return {};
  }
}

bool continues_stretch(const LiveJob& job, Time due, Reason reason) {
  const LiveRun* record = job.extras->stretch;
  if (record == nullptr || !same_cause(record->run.reason, reason)) return false;
  const Time last = record->run.details->last_scheduled_at.value_or(record->run.scheduled_at);
  const Schedule& schedule = job.spec().schedule;
  // A `delay` job has one due time at a time, and a fire that starts ends the stretch.
  return schedule.kind() == Schedule::Kind::delay || job.due_time_after(last, last) == due;
}

void end_stretch(State& state, LiveJob& job) {
  LiveRun* record = job.extras->stretch;
  if (record == nullptr) return;
  job.extras.edit().stretch = nullptr;
  record->pinned = false;
  if (!record->run.open && !record->dirty) state.runs.erase(RunId{record->run.id});
}

void record_skips(State& state, LiveJob& job, const Stretch& stretch, Reason reason) {
  std::int64_t further = stretch.count;
  if (continues_stretch(job, stretch.first, reason)) {
    alert_skipped(state, job, job.extras->stretch->run);
    continue_delay(state, job);
  } else {
    Fire& fire = open_fire(state, job, Trigger::schedule, stretch.first);
    skip_run(state, fire.first(), reason);
    --further;
  }
  if (further == 0) return;

  LiveRun& record = *job.extras->stretch;
  RunDetails& details = record.run.details.edit();
  details.count += further;
  details.last_scheduled_at = stretch.last;
  touch(state, record);
  count_outcome(state, job, RunState::skipped, further);
  state.metrics.skipped[static_cast<std::size_t>(reason)] += further;
}

void skip_run(State& state, LiveRun& live, Reason reason, Phrase message) {
  Run& run = live.run;
  if (run.trigger == Trigger::schedule && !live.fire->started()) {
    begin_stretch(state, *live.fire->job, live);
  }
  run.reason = reason;
  ++state.metrics.skipped[static_cast<std::size_t>(reason)];
  finish_run(state, live, RunState::skipped,
             message.text.empty() ? explain_skip(reason) : std::move(message));
}

void fold_waiting_fires(State& state, LiveJob& job, std::optional<Time>& incoming) {
  while (!job.foldable.empty()) {
    LiveRun& oldest = job.foldable.front().first();
    const auto second = std::next(job.foldable.begin());
    LiveRun& spare = second == job.foldable.end() ? oldest : second->first();
    const std::optional<Time> successor = &spare == &oldest ? incoming : spare.run.scheduled_at;
    const auto reason = reason_to_fold(state, job, oldest.run, successor, incoming.has_value());
    if (!reason) return;

    std::swap(oldest.run.scheduled_at, spare.run.scheduled_at);
    touch(state, oldest);
    if (!incoming) {
      skip_run(state, spare, *reason);
      continue;
    }
    const Time dropped = std::exchange(spare.run.scheduled_at, *incoming);
    incoming.reset();
    touch(state, spare);
    if (&spare != &oldest) send_to_back(state, *spare.fire);
    // One in, one out. A second fold would cost a record, and what is left goes when it is placed.
    return record_skips(state, job, {dropped, dropped, 1}, *reason);
  }
}

}  // namespace rota::core
