#include "scheduler/core/live/admission.hpp"

#include "scheduler/core/live/alerting.hpp"
#include "scheduler/core/live/dispatch.hpp"
#include "scheduler/core/live/expiry.hpp"
#include "scheduler/core/live/fires.hpp"
#include "scheduler/core/live/flow_turns.hpp"
#include "scheduler/core/live/flows.hpp"
#include "scheduler/core/live/journal.hpp"
#include "scheduler/core/live/lanes.hpp"
#include "scheduler/core/live/lines.hpp"
#include "scheduler/core/live/paging.hpp"
#include "scheduler/core/live/phases.hpp"
#include "scheduler/core/live/skips.hpp"

namespace rota::core {
namespace {

// Runs that are bound for different executors wait side by side, up to this many of a job.
constexpr int most_in_line = 64;

// However much the others have, a group may have this many open runs.
constexpr std::size_t open_runs_of_any_group = 1000;
constexpr Duration overload_poll_interval = 250ms;

bool has_room(const LiveJob& job) {
  return !takes_turns(job.spec()) ||
         job.admitted_fires + job.held_runs + job.extras->strays < job.spec().concurrency;
}

/// Whether `overlap` skips or replaces when the lane's fires come due, rather than let them wait.
bool meets_overlap(const LiveLane& lane) {
  const JobSpec& spec = lane.job->spec();
  return takes_turns(spec) && spec.overlap != Overlap::queue &&
         (lane.lane.kind == LaneKind::immediate || lane.lane.kind == LaneKind::delayed);
}

/// What holds the lane back, apart from `overlap` and a pause. No bound on flows or memory holds
/// steps, or nothing would end.
Reason pressure_on(const State& state, const LiveLane& lane) {
  const LiveJob& job = *lane.job;
  if (job.group->in_maintenance()) return Reason::maintenance;
  if (lane.resident) return Reason::none;
  if (is_overloaded(state, *job.group)) return Reason::overload;
  if (lane.lane.kind == LaneKind::retries) return Reason::none;
  const bool starts_flows = has_flows(job) || lane.lane.backfill.id != 0;
  if (has_many_flows(job) || (starts_flows && has_too_many_steps(state, *job.group)))
    return Reason::flows;
  return full_concurrency(job, lane.lane.backfill);
}

Rank head_rank(const LiveLane& lane) {
  const std::int32_t precedence = -lane.lane.priority.value_or(lane.job->spec().priority);
  const Position head = head_of(lane);
  return {precedence, head.at, lane.resident ? lane.loaded.begin()->rank.arrival : head.run,
          head.run};
}

/// Among the lanes that do or do not meet `overlap`, the one whose due fire ranks first.
LiveLane* best_lane(const State& state, const LiveJob& job, bool meeting_overlap) {
  LiveLane* best = nullptr;
  if (!job.backlog) return best;
  for (const auto& lane : job.backlog->lanes) {
    if (has_due_fire(state, *lane) && !is_held(*lane) && meets_overlap(*lane) == meeting_overlap &&
        pressure_on(state, *lane) == Reason::none &&
        (best == nullptr || head_rank(*lane) < head_rank(*best))) {
      best = lane.get();
    }
  }
  return best;
}

/// Null if it has yet to be read.
Fire* take_first(LiveLane& lane) {
  Fire* fire = first_in(lane);
  lane.ran_dry = lane.ran_dry || fire == nullptr;
  return fire;
}

/// Whether it could go elsewhere, or fare otherwise, than the job's other runs.
bool has_own_way(const LiveJob& job, const LiveRun& live) {
  const JobSpec& spec = job.spec();
  const RunDetails& details = *live.run.details;
  return details.hash_key || !details.executors.empty() || !live.waiting->refused_by.empty() ||
         spec.route == Route::broadcast ||
         (spec.overlap_scope == OverlapScope::executor &&
          (spec.overlap == Overlap::skip || spec.overlap == Overlap::replace));
}

/// One run in a line keeps the place for all that would only wait behind it.
bool would_only_wait(const LiveJob& job, const LiveRun& next) {
  const std::int32_t precedence = -priority_of(job, next.run);
  int ahead = 0;
  for (const LiveRun& other : job.backlog->in_line) {
    const bool waits_for_own_cause =
        other.run.reason == Reason::paused || other.run.reason == Reason::items;
    if (other.rank.precedence > precedence || waits_for_own_cause) continue;
    if (++ahead >= most_in_line || (!has_own_way(job, other) && !has_own_way(job, next)))
      return true;
  }
  return false;
}

Fire* next_fire(State& state, LiveJob& job) {
  if (!has_room(job)) return nullptr;
  Fire* queued = job.queued.empty() ? nullptr : &job.queued.front();
  if (queued != nullptr && reason_for_queueing(*queued) == Reason::flows) queued = nullptr;
  LiveLane* lane = best_lane(state, job, false);
  if (lane == nullptr) return queued;
  // The schedule goes before the backlog, but not twice in a row, or it could keep it out for ever.
  if (queued != nullptr &&
      !(job.queue_went_last && head_rank(*lane) < rank_of(job, queued->first().run))) {
    return queued;
  }
  if (lane->loaded.empty() && !job.backlog->in_line.empty()) return queued;
  Fire* fire = take_first(*lane);
  return fire != nullptr && !would_only_wait(job, fire->first()) ? fire : queued;
}

/// A fire that has not started gives its place in `concurrency` to one of a higher priority.
void make_room_by_priority(State& state, LiveJob& job) {
  if (has_room(job) || job.backlog->in_line.empty()) return;
  const LiveLane* lane = best_lane(state, job, false);
  if (lane == nullptr) return;
  Fire* lowest = nullptr;
  std::int32_t precedence = head_rank(*lane).precedence;
  for (const LiveRun& live : job.backlog->in_line) {
    // A trigger that has met `overlap` once would be skipped or replace others a second time.
    const bool may_return = !live.fire->started() && (live.fire->kind == FireKind::replayed ||
                                                      job.spec().overlap == Overlap::queue);
    if (!may_return || live.rank.precedence <= precedence) continue;
    lowest = live.fire;
    precedence = live.rank.precedence;
  }
  if (lowest != nullptr) put_in_backlog(state, *lowest, true);
}

void explain_queue(State& state, LiveJob& job) {
  for (auto fire = job.queued.rbegin(); fire != job.queued.rend(); ++fire) {
    LiveRun& live = fire->first();
    if (live.run.reason == reason_for_queueing(*fire)) return;
    explain_queueing(state, live);
  }
}

Reason reason_to_wait(const State& state, const LiveLane& lane) {
  if (lane.job->set_aside) return Reason::broken;
  if (is_held(lane)) return Reason::paused;
  if (const Reason pressure = pressure_on(state, lane); pressure != Reason::none) return pressure;
  const auto& in_line = lane.job->backlog->in_line;
  const Reason ahead = in_line.empty() ? Reason::none : in_line.front().run.reason;
  const bool tells =
      ahead == Reason::no_slot || ahead == Reason::no_executor || ahead == Reason::pool;
  return tells ? ahead : Reason::overlap;
}

/// When the backlog is or will be too old, if anyone would be told.
std::optional<Time> too_old_from(const State& state, const LiveJob& job) {
  const std::optional<Duration> limit = longest_usual_wait(job);
  if (!limit || job.spec().paused) return std::nullopt;
  const BacklogStatus status = status_of(state, job);
  const std::optional<Time> since = status.oldest ? status.oldest : status.next_due;
  return since ? std::optional(*since + *limit) : std::nullopt;
}

}  // namespace

void mark_for_admission(State& state, LiveJob& job) {
  if (!std::exchange(job.on_agenda, true)) state.agenda.jobs.push_back(job.job.id);
}

void mark_for_unblocking(State& state, LiveJob& job) {
  job.may_unblock = true;
  mark_for_admission(state, job);
}

void prepare_admission(State& state, LiveJob& job) {
  if (!job.extras->flow_turns.empty()) release_queued_flows(state, job);
  if (!job.backlog) return;
  backlog_of(state, job);
  while (LiveLane* lane = best_lane(state, job, true)) {
    Fire* fire = take_first(*lane);
    if (fire == nullptr) break;
    if (expire_if_late(state, fire->first())) continue;
    if (job.spec().overlap == Overlap::skip && is_busy(job)) {
      skip_run(state, fire->first(), Reason::overlap);
    } else {
      move_fire(state, *fire, FirePhase::queued);
      replace_earlier_fires(state, *fire);
    }
  }
  make_room_by_priority(state, job);
}

std::optional<Rank> next_admission(State& state, LiveJob& job) {
  if (job.may_unblock && !job.blocked.empty()) return job.blocked.begin()->rank;
  job.may_unblock = false;
  if (const Fire* fire = next_fire(state, job)) return rank_of(job, fire->first().run);
  explain_queue(state, job);
  return std::nullopt;
}

void admit_next(State& state, LiveJob& job) {
  if (std::exchange(job.may_unblock, false)) return place_all(state, job.blocked);
  Fire& fire = *next_fire(state, job);
  job.queue_went_last = fire.phase == FirePhase::queued;
  move_fire(state, fire, FirePhase::admitted);
  fire.first().rank = rank_of(job, fire.first().run);
  place(state, fire.first());
}

bool is_overloaded(const State& state, const LiveGroup& group) {
  // Alone, a group gets the whole bound. The next gets half of it, the third a quarter, and so on.
  const std::size_t bound = state.settings.max_open_runs;
  return *group.open_runs >= std::min(open_runs_of_any_group, bound) &&
         *group.open_runs + state.open_runs >= 2 * bound;
}

void review_backlog(State& state, LiveJob& job) {
  Backlog& backlog = *job.backlog;
  narrow_windows(state, backlog);
  // Other jobs' runs may have ended the group's overload since this job had its turn.
  LiveLane* meeting_overlap = best_lane(state, job, true);
  if (!job.set_aside && (next_fire(state, job) != nullptr ||
                         (meeting_overlap != nullptr && first_in(*meeting_overlap) != nullptr))) {
    mark_for_admission(state, job);
  }
  for (const auto& lane : backlog.lanes) {
    const Reason reason = reason_to_wait(state, *lane);
    // Steps have rows of their own, which should not all be rewritten for every turn of a line.
    const auto is_lasting = [](Reason each) {
      return each == Reason::paused || each == Reason::maintenance;
    };
    if (lane->lane.count == 0 || reason == lane->lane.reason) continue;
    if (lane->resident && (is_lasting(reason) || is_lasting(lane->lane.reason))) {
      for (LiveRun& live : lane->loaded) touch(state, live);
    }
    lane->lane.reason = reason;
    lane->dirty = true;
    state.wants_batch = state.wants_batch || lane->stored;
  }
  const std::optional<Time> from = too_old_from(state, job);
  const bool too_old = from && *from <= state.now.wall;
  if (too_old != std::exchange(backlog.too_old, too_old)) alert_backlog_age(state, job);
  plan_backlog(state, job);
}

void plan_backlog(State& state, LiveJob& job) {
  if (job.set_aside) return;
  std::optional<Time> wake = job.backlog->too_old ? std::nullopt : too_old_from(state, job);
  const auto wake_by = [&wake](std::optional<Time> at) {
    if (at) wake = std::min(wake.value_or(*at), *at);
  };
  // Time may have passed since the agenda was last worked off, so one that has come must stay.
  if (job.backlog->wake_at <= state.now.wall) wake_by(job.backlog->wake_at);
  for (const auto& lane : job.backlog->lanes) {
    if (lane->lane.count == 0) continue;
    wake_by(plan_reads(state, *lane));
    if (!has_due_fire(state, *lane)) {
      wake_by(head_of(*lane).at);
    } else if (lane->lane.reason == Reason::overload || lane->lane.reason == Reason::flows) {
      wake_by(state.now.wall + overload_poll_interval);
      wake_by(job.backlog->wake_at);
    }
  }
  set_backlog_timer(state, job, wake);
}

void run_backlog_timers(State& state) {
  while (!state.backlog_timers.empty() && state.backlog_timers.begin()->at <= state.now.wall) {
    LiveJob& job = state.jobs.at(state.backlog_timers.begin()->job);
    set_backlog_timer(state, job, std::nullopt);
    mark_for_admission(state, job);
  }
}

}  // namespace rota::core
