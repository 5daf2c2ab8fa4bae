#include "scheduler/core/live/lanes.hpp"

#include <cmath>

#include "scheduler/core/live/admission.hpp"
#include "scheduler/core/live/fires.hpp"
#include "scheduler/core/live/journal.hpp"
#include "scheduler/core/live/outcomes.hpp"
#include "scheduler/core/live/phases.hpp"

namespace rota::core {
namespace {

// About what a row and its index entries take without the trigger's own text.
constexpr std::int64_t bytes_of_bare_fire = 150;
constexpr std::chrono::duration<double> rate_memory = 10s;

LaneKind lane_kind_of(const Fire& fire) {
  const Run& run = fire.first().run;
  if (run.attempt > 1) return LaneKind::retries;
  if (run.trigger == Trigger::rerun && due_time_of(run) > run.accepted_at)
    return LaneKind::delayed_replays;
  if (fire.kind == FireKind::replayed) return LaneKind::replays;
  const bool delayed = run.trigger == Trigger::manual && run.scheduled_at > run.accepted_at;
  return delayed ? LaneKind::delayed : LaneKind::immediate;
}

LiveLane& lane_for(State& state, const Fire& fire, bool despite_pause) {
  LiveJob& job = *fire.job;
  const Run& run = fire.first().run;
  const LaneKind kind = lane_kind_of(fire);
  const bool resident = run.flow != 0;
  const BackfillRef backfill = resident ? BackfillRef() : run.details->backfill;
  // Nobody asked for a step as such.
  despite_pause = despite_pause && job.spec().paused && run.trigger != Trigger::flow &&
                  (!is_delayed(kind) || run.scheduled_at <= state.now.wall);
  for (const auto& each : backlog_of(state, job).lanes) {
    const Lane& lane = each->lane;
    if (lane.kind == kind && lane.priority == run.details->priority && each->resident == resident &&
        lane.despite_pause == despite_pause && lane.backfill == backfill) {
      return *each;
    }
  }
  LiveLane& added = add_lane(state, job,
                             {.id = state.counters.next_sequence++,
                              .job = job.job.id,
                              .group = job.spec().group,
                              .kind = kind,
                              .priority = run.details->priority,
                              .despite_pause = despite_pause,
                              .backfill = backfill});
  added.resident = resident;
  return added;
}

double starts_as_of(const Backlog& backlog, Tick now) {
  return backlog.recent_starts * std::exp(-((now - backlog.rate_at) / rate_memory));
}

/// Nothing of the lane is in memory.
void cancel_lane(State& state, LiveLane& lane, const LaneCancellation& cancellation) {
  LiveJob& job = *lane.job;
  if (lane.lane.count > 0) {
    state.batch.lanes.push_back(lane.lane);
    state.batch.lane_cancellations.push_back(cancellation);
    count_outcome(state, job, RunState::cancelled, lane.lane.count);
    count_waiting(state, job, -lane.lane.count, -lane.lane.bytes);
    state.metrics.pending -= lane.lane.count;
  } else if (lane.stored) {
    state.batch.deleted_lanes.push_back(lane.lane.id);
  }
  state.lanes.erase(lane.lane.id);
}

}  // namespace

Backlog& backlog_of(State& state, LiveJob& job) {
  if (!job.backlog) {
    job.backlog = std::make_unique<Backlog>();
    job.backlog->rate_at = state.now.steady;
    state.jobs_with_backlog.insert(job.job.id);
  }
  Backlog& backlog = *job.backlog;
  if (!std::exchange(backlog.touched, true)) state.touched_backlogs.push_back(job.job.id);
  if (!std::exchange(backlog.on_agenda, true)) state.agenda.backlogs.push_back(job.job.id);
  return backlog;
}

std::int64_t waiting_bytes(const RunDetails& details) {
  std::size_t bytes = details.key.size() + details.actor.size();
  if (details.params) bytes += details.params->size();
  if (details.hash_key) bytes += details.hash_key->size();
  for (const std::string& id : details.executors) bytes += id.size();
  return bytes_of_bare_fire + static_cast<std::int64_t>(bytes) + details.inputs.bytes;
}

void count_waiting(State& state, LiveJob& job, std::int64_t fires, std::int64_t bytes) {
  Backlog& backlog = backlog_of(state, job);
  backlog.count += fires;
  backlog.bytes += bytes;
  job.group->backlog_count += fires;
  job.group->backlog_bytes += bytes;
}

void put_in_backlog(State& state, Fire& fire, bool despite_pause) {
  LiveRun& live = fire.first();
  move_fire(state, fire, FirePhase::backlog);
  set_deadline(state, live, std::nullopt);
  if (!live.run.accepted_at) live.run.accepted_at = state.now.wall;
  live.run.group = fire.job->spec().group;  // The job may have moved since it left its lane.
  live.run.reason = Reason::none;
  live.run.executor.clear();
  set_message(live.run, {});
  touch(state, live);
  LiveLane& lane = lane_for(state, fire, despite_pause);
  enter_lane(state, lane, fire);
  lane.dirty = true;
  mark_for_admission(state, *fire.job);
}

LiveLane& add_lane(State& state, LiveJob& job, Lane lane) {
  LiveLane& added = *backlog_of(state, job).lanes.emplace_back(std::make_unique<LiveLane>());
  added.lane = std::move(lane);
  added.job = &job;
  added.unloaded_from = added.lane.head;
  added.window = smallest_window;
  state.lanes.emplace(added.lane.id, &added);
  return added;
}

void enter_lane(State& state, LiveLane& lane, Fire& fire) {
  LiveRun& live = fire.first();
  const Run& run = live.run;
  fire.lane = &lane;
  live.rank = {0, due_time_of(run), run.flow != 0 ? run.flow : run.id, run.id};
  lane.loaded.insert(lane.loaded.end(), live);
  ++lane.loaded_count;
  ++lane.lane.count;
  lane.lane.bytes += waiting_bytes(*run.details);
  count_as_open(state, live, lane.resident ? fire.job->group : nullptr);
}

void leave_lane(State& state, Fire& fire) {
  LiveLane& lane = *std::exchange(fire.lane, nullptr);
  LiveRun& live = fire.first();
  live.LineLink::unlink();
  --lane.loaded_count;
  --lane.lane.count;
  lane.lane.bytes -= waiting_bytes(*live.run.details);
  ++lane.taken;
  lane.dirty = true;
  touch(state, live);
  backlog_of(state, *fire.job);
}

void take_back_into_backlog(State& state, LiveJob& job, bool despite_pause) {
  if (!job.backlog) return;
  for (Fire* fire : open_fires(job)) {
    if (fire->is_requested() && !fire->started()) put_in_backlog(state, *fire, despite_pause);
  }
}

Position position_of(const LiveRun& live) { return {live.rank.due, live.run.id}; }

Position head_of(const LiveLane& lane) {
  if (lane.loaded.empty()) return lane.unloaded_from;
  const Position first = position_of(*lane.loaded.begin());
  return lane.unloaded() == 0 ? first : std::min(first, lane.unloaded_from);
}

Fire* first_in(LiveLane& lane) {
  if (lane.loaded.empty()) return nullptr;
  LiveRun& first = *lane.loaded.begin();
  return lane.unloaded() == 0 || position_of(first) < lane.unloaded_from ? first.fire : nullptr;
}

bool is_held(const LiveLane& lane) { return lane.job->spec().paused && !lane.lane.despite_pause; }

bool has_due_fire(const State& state, const LiveLane& lane) {
  return lane.lane.count > 0 && (!is_timed(lane.lane.kind) || head_of(lane).at <= state.now.wall);
}

void revise_backlog(State& state, LiveJob& job, LiveGroup& former_group) {
  if (!job.backlog) return;
  Backlog& backlog = backlog_of(state, job);
  former_group.backlog_count -= backlog.count;
  former_group.backlog_bytes -= backlog.bytes;
  job.group->backlog_count += backlog.count;
  job.group->backlog_bytes += backlog.bytes;
  for (const auto& lane : backlog.lanes) {
    lane->lane.group = job.spec().group;
    for (LiveRun& live : lane->loaded) {
      if (std::exchange(live.run.group, job.spec().group) == job.spec().group) continue;
      count_as_open(state, live, lane->resident ? job.group : nullptr);
      touch(state, live);
    }
    lane->lane.despite_pause = lane->lane.despite_pause && job.spec().paused;
    lane->dirty = true;
  }
}

std::int64_t cancel_backlog(State& state, LiveJob& job, const std::string& actor,
                            BackfillId backfill) {
  if (!job.backlog) return 0;
  for (Fire* fire : open_fires(job)) {
    const bool is_meant = backfill == 0 || fire->first().run.details->backfill.id == backfill;
    if (is_meant && fire->is_requested() && !fire->started()) put_in_backlog(state, *fire, false);
  }
  Backlog& backlog = backlog_of(state, job);
  std::int64_t count = 0;
  for (auto& lane : std::exchange(backlog.lanes, {})) {
    if (backfill != 0 && lane->lane.backfill.id != backfill) {
      backlog.lanes.push_back(std::move(lane));
      continue;
    }
    count += lane->lane.count;
    const LaneCancellation cancellation{lane->lane.id, state.now.wall, actor};
    const Phrase message = cancellation.message();
    while (!lane->loaded.empty()) cancel_fire(state, *lane->loaded.begin()->fire, message);
    cancel_lane(state, *lane, cancellation);
  }
  return count;
}

void set_backlog_timer(State& state, LiveJob& job, std::optional<Time> at) {
  std::optional<Time>& planned = job.backlog->wake_at;
  if (planned == at) return;
  if (planned) state.backlog_timers.erase({*planned, job.job.id});
  planned = at;
  if (at) state.backlog_timers.insert({*at, job.job.id});
}

void drop_backlog(State& state, LiveJob& job) {
  if (!job.backlog) return;
  set_backlog_timer(state, job, std::nullopt);
  state.jobs_with_backlog.erase(job.job.id);
  job.backlog.reset();
}

void count_backlog_start(State& state, LiveJob& job) {
  Backlog& backlog = backlog_of(state, job);
  if (backlog.rate_at != state.now.steady)
    backlog.recent_starts = starts_as_of(backlog, state.now.steady);
  backlog.rate_at = state.now.steady;
  ++backlog.recent_starts;
}

BacklogStatus status_of(const State& state, const LiveJob& job) {
  BacklogStatus status{.job = job.job.id};
  if (!job.backlog || job.backlog->count == 0) return status;
  const Backlog& backlog = *job.backlog;
  status.waiting = backlog.count;
  status.bytes = backlog.bytes;
  status.rate = starts_as_of(backlog, state.now.steady) / rate_memory.count();
  status.reason = Reason::delayed;
  const auto note_due = [&](Time since, Reason reason) {
    if (status.oldest && *status.oldest <= since) return;
    status.oldest = std::min(since, state.now.wall);
    status.reason = reason;
  };
  // A step works on its flow's due time, which may be long before it could start.
  const auto waits_since = [](const Run& run) {
    return std::max(due_time_of(run), *run.accepted_at);
  };
  for (const auto& lane : backlog.lanes) {
    if (has_due_fire(state, *lane)) {
      note_due(lane->resident ? waits_since(lane->loaded.begin()->run) : head_of(*lane).at,
               lane->lane.reason);
    } else if (lane->lane.count > 0) {
      status.next_due = std::min(status.next_due.value_or(Time::max()), head_of(*lane).at);
    }
  }
  for (const auto* fires : {&job.queued, &job.admitted}) {
    // Those that have not started were let through last.
    for (auto fire = fires->rbegin(); fire != fires->rend() && !fire->started(); ++fire) {
      if (fire->is_requested()) note_due(waits_since(fire->first().run), fire->first().run.reason);
    }
  }
  if (status.oldest) status.next_due.reset();
  return status;
}

}  // namespace rota::core
