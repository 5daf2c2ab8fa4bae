#include "scheduler/core/live/recovery.hpp"

#include <algorithm>

#include "scheduler/core/live/admission.hpp"
#include "scheduler/core/live/agenda.hpp"
#include "scheduler/core/live/alerting.hpp"
#include "scheduler/core/live/calendars.hpp"
#include "scheduler/core/live/catalog.hpp"
#include "scheduler/core/live/dispatch.hpp"
#include "scheduler/core/live/expiry.hpp"
#include "scheduler/core/live/fan_outs.hpp"
#include "scheduler/core/live/fires.hpp"
#include "scheduler/core/live/flows.hpp"
#include "scheduler/core/live/journal.hpp"
#include "scheduler/core/live/lanes.hpp"
#include "scheduler/core/live/lines.hpp"
#include "scheduler/core/live/maintenance.hpp"
#include "scheduler/core/live/outcomes.hpp"
#include "scheduler/core/live/paging.hpp"
#include "scheduler/core/live/phases.hpp"
#include "scheduler/core/live/pools.hpp"
#include "scheduler/core/live/restores.hpp"
#include "scheduler/core/live/rollout.hpp"
#include "scheduler/core/live/skips.hpp"
#include "scheduler/core/live/timetable.hpp"

namespace rota::core {
namespace {

/// Schema 4 kept no `held_due`. A time that was still to come at the last edit has been held.
void hold_time_of_paused_one_off(State& state, LiveJob& job) {
  const JobSpec& spec = job.spec();
  if (!spec.paused || spec.schedule.kind() != Schedule::Kind::at || job.status.marks->held_due ||
      job.calendar() != nullptr || job.status.run_count > 0) {
    return;
  }
  const std::optional<Time> due = job.due_time_after(job.job.updated_at, {});
  if (!due) return;
  job.status.marks.edit().held_due = due;
  touch(state, job);
}

void load_jobs(State& state, Snapshot& snapshot) {
  state.jobs.reserve(snapshot.jobs.size());
  std::vector<LiveJob*> jobs;
  jobs.reserve(snapshot.jobs.size());
  for (std::size_t i = 0; i < snapshot.jobs.size(); ++i) {
    jobs.push_back(&enter_job(state, std::move(snapshot.jobs[i])));
    jobs.back()->status = std::move(snapshot.job_statuses[i]);
  }
  for (LiveJob* job : jobs) {
    link_upstream(state, *job);
    if (has_stale_names(state, *job)) refresh_names_later(state, job->job.id);
    plan_alert_check(state, *job);
    hold_time_of_paused_one_off(state, *job);
  }
  for (LiveJob* job : jobs) {
    if (const auto& damage = job->spec().options->damage) {
      set_aside(state, *job, damage->cause);
    } else if (std::ranges::count(state.settings.set_aside, job->job.id) > 0) {
      set_aside(state, *job,
                {"job_failed_scheduler", "The scheduler failed twice while it worked on the job"});
    }
  }
  for (auto& [name, group] : state.groups) rebuild_timetable(state, group);
}

void load_executor(State& state, Executor executor) {
  LiveGroup* group = state.find_group(executor.group);
  if (group == nullptr) return;
  LiveExecutor& live = group->executors[executor.id];
  live.group = group;
  live.last_seen = state.now.steady;
  live.given_up = executor.state == ExecutorState::offline;
  live.executor = std::move(executor);
  state.next_silence_check = state.now.steady + state.settings.offline_after;
}

/// Puts a run that may be going back on its executor. Nobody knows whether its start arrived.
void load_attachment(State& state, LiveRun& live, LiveJob* job) {
  Run& run = live.run;
  LiveExecutor* executor = state.find_executor(run.group, run.executor);
  if (run.sequence == 0 || executor == nullptr) return;
  const Duration age = state.now.wall - run.started_at.value_or(state.now.wall);
  Attachment& attachment =
      attach(live, *executor, job, state.now.steady - std::max(age, Duration::zero()));
  // A later revision's timeout is not this run's. Its executor still enforces the right one.
  if (job != nullptr && job->job.revision == run.revision) attachment.timeout = job->spec().timeout;
  if (job != nullptr && run.details->held) ++job->held_runs;

  // Without all that it was sent with, a start must not be sent again.
  const bool is_whole =
      !run.details->unreadable && (job == nullptr || !job->spec().options->damage);
  const bool resendable = is_whole && executor->capabilities().recognises_repeated_start;
  attachment.delivery = resendable ? Delivery::offered : Delivery::acknowledged;
  if (run.state == RunState::running) {
    executor->given_up = false;
    if (resendable) executor->offered.push_back(live);
  } else if (run.state != RunState::lost) {
    executor->stopping.push_back(live);
  }
}

/// Rebuilds a fire from its runs, of which one at least is unfinished.
void load_fire(State& state, LiveJob& job, const std::vector<LiveRun*>& runs) {
  const Run& first = runs.front()->run;
  const auto flow =
      first.trigger == Trigger::flow ? state.flows.find(first.flow) : state.flows.end();
  Fire& fire = make_fire(job, *runs.front(),
                         flow != state.flows.end() ? flow->second.graph.flow.kind : kind_of(first));
  const bool was_split = first.route == Route::broadcast && !first.executor.empty();
  const bool started = runs.size() > 1 || was_split || first.state != RunState::pending ||
                       first.choice == Choice::next;
  if (!started && fire.is_requested()) {
    // Had a pause held it, it would have been in a lane.
    return put_in_backlog(state, fire, true);
  }
  move_fire(state, fire, FirePhase::queued);
  for (auto next = runs.begin() + 1; next != runs.end(); ++next) adopt_run(fire, **next);
  if (!started) return;
  move_fire(state, fire, FirePhase::admitted);
  move_fire(state, fire, FirePhase::started);
}

/// The steps whose fan-outs are at work, by their fires.
std::map<RunId, const FlowStep*> fan_outs_at_work(const State& state) {
  std::map<RunId, const FlowStep*> steps;
  for (const auto& [id, flow] : state.flows) {
    for (const FlowStep& step : flow.graph.steps) {
      if (step.state == RunState::running && step.details->fan_out.fire == step.fire)
        steps.emplace(step.fire, &step);
    }
  }
  return steps;
}

void load_fire_of_fan_out(State& state, LiveJob& job, const FlowStep& step,
                          const std::vector<LiveRun*>& runs) {
  LiveFlow& flow = state.flows.at(step.flow);
  const Run& first = runs.front()->run;
  Fire& fire = make_fire(job, *runs.front(),
                         first.trigger == Trigger::flow ? flow.graph.flow.kind : kind_of(first));
  for (const FirePhase phase : {FirePhase::queued, FirePhase::admitted, FirePhase::started})
    move_fire(state, fire, phase);
  load_fan_out(state, flow, step.position, fire, runs);
}

std::vector<LiveRun*> load_runs(State& state, std::vector<Run> open_runs) {
  std::vector<LiveRun*> runs;
  std::map<RunId, std::vector<LiveRun*>> by_fire;
  for (Run& run : open_runs) {
    LiveRun& live = state.runs[run.id];
    live.run = std::move(run);
    live.stored = true;
    if (!is_finished(live.run.state) && state.find_job(live.run.job) == nullptr) {
      apply_cancellation(live.run, {.at = state.now.wall});
      touch(state, live);
      continue;
    }
    live.counted_in = &state.open_runs_by_group[live.run.group];
    ++*live.counted_in;
    ++state.open_runs;
    load_holder(state, live);
    state.metrics.pending += live.run.state == RunState::pending ? 1 : 0;
    state.metrics.running += live.run.state == RunState::running ? 1 : 0;
    load_attachment(state, live, state.find_job(live.run.job));
    by_fire[live.run.fire].push_back(runs.emplace_back(&live));
  }

  std::set<JobId> with_fires;
  const std::map<RunId, const FlowStep*> fan_outs = fan_outs_at_work(state);
  for (const auto& [id, members] : by_fire) {
    const auto finished = [](const LiveRun* live) { return is_finished(live->run.state); };
    LiveJob* job = state.find_job(members.front()->run.job);
    const auto fan_out = fan_outs.find(id);
    if (fan_out != fan_outs.end() && job != nullptr && members.front()->run.id == id) {
      load_fire_of_fan_out(state, *job, *fan_out->second, members);
    } else if (!std::ranges::all_of(members, finished)) {
      load_fire(state, *job, members);
    } else {
      continue;
    }
    with_fires.insert(job->job.id);
  }
  // Folding hands due times from run to run, so ids no longer give their order.
  const auto by_due_time = [](const Fire& a, const Fire& b) {
    return a.first().run.scheduled_at < b.first().run.scheduled_at;
  };
  for (const JobId id : with_fires) {
    LiveJob& job = state.jobs.at(id);
    job.foldable.sort(by_due_time);
    if (!job.foldable.empty()) job.queued.sort(by_due_time);
    mark_for_unblocking(state, job);
  }
  for (auto& [name, group] : state.groups) {
    for (auto& [id, executor] : group.executors) {
      executor.offered.sort(
          [](const LiveRun& a, const LiveRun& b) { return a.run.sequence < b.run.sequence; });
    }
  }
  return runs;
}

/// Adds to `lost` the running steps whose fires the database does not have.
void join_fires_of(State& state, LiveFlow& flow,
                   std::vector<std::pair<RunId, std::int32_t>>& lost) {
  for (const FlowStep& step : flow.graph.steps) {
    if (step.state != RunState::running) continue;
    Fire* fire = find_fire(state, step.fire);
    if (fire == nullptr) {
      lost.emplace_back(step.flow, step.position);
      continue;
    }
    fire->flow = &flow;
    fire->step = step.position;
  }
}

void resume_run(State& state, LiveRun& live) {
  const Run& run = live.run;
  if (live.fire != nullptr && !live.in_line()) live.rank = rank_of(*live.fire->job, run);
  watch_expiry(state, live);
  if (is_finished(run.state)) return retain_or_close(state, live);
  if (live.attachment) {
    // Its result may be waiting for the scheduler to come back.
    return watch_running(state, live, state.now.steady + state.settings.lost_after);
  }
  if (run.reason == Reason::backoff) {
    const Duration left = run.details->not_before.value_or(state.now.wall) - state.now.wall;
    // The clock may have been put back since.
    const Duration longest = 2 * std::max<Duration>(live.fire->job->spec().retry.backoff, 1h);
    return set_deadline(state, live, state.now.steady + std::clamp(left, 0ms, longest));
  }
  if (live.fire->started()) {
    join_line(state, live.fire->job->blocked, live);
    mark_for_unblocking(state, *live.fire->job);
  }
}

void load_origin(State& state, const Snapshot& snapshot) {
  state.epoch = snapshot.epoch;
  state.notes = snapshot.notes;
  state.announced_epoch = state.epoch + state.notes.epoch_jump;
  const Counters& counters = state.counters = snapshot.counters;
  state.origin = {snapshot.created_at, state.now.wall, counters, state.announced_epoch};
  state.counters.next_job = usable_next_job_id(counters.next_job);
  state.watermark = {static_cast<std::int64_t>(state.settings.seed >> 1), counters.next_job,
                     counters.next_run, counters.next_sequence};
}

}  // namespace

void recover_from(State& state, Snapshot snapshot) {
  state.installation = std::move(snapshot.installation);
  load_origin(state, snapshot);
  state.batch.number = 1;
  for (Group& group : snapshot.groups) {
    LiveGroup& live = state.groups[group.name];
    live.open_runs = &state.open_runs_by_group[group.name];
    live.group = std::move(group);
    // Otherwise a job that fires once between restarts would always get the same executor.
    live.next_turn = static_cast<std::uint32_t>(state.random() >> 40);
  }
  for (Group& group : snapshot.remade_groups) put_group(state, std::move(group));
  for (StoredPool& pool : snapshot.pools) load_pool(state, std::move(pool));
  for (StoredCalendar& stored : snapshot.calendars) {
    LiveCalendar& live = state.calendars[stored.calendar.name];
    live.stored = std::move(stored);
  }
  for (Backfill& backfill : snapshot.unmade_backfills)
    state.unmade_backfills[backfill.ref.id] = std::move(backfill);

  load_jobs(state, snapshot);
  resume_rollout(state, std::move(snapshot.staged));
  for (Lane& lane : snapshot.lanes) {
    if (state.find_job(lane.job) == nullptr) {
      state.batch.lane_cancellations.push_back({lane.id, state.now.wall});
      state.counters_dirty = true;
      continue;
    }
    load_lane(state, std::move(lane));
  }
  for (Flow& flow : snapshot.damaged_flows) {
    flow.state = RunState::failed;
    flow.finished_at = state.now.wall;
    state.batch.flows.push_back(std::move(flow));
  }
  std::vector<RunId> flows;
  for (FlowGraph& graph : snapshot.running_flows)
    flows.push_back(adopt_flow(state, std::move(graph)).graph.flow.id);
  for (Executor& executor : snapshot.executors) load_executor(state, std::move(executor));
  const std::vector<LiveRun*> runs = load_runs(state, std::move(snapshot.open_runs));
  std::vector<std::pair<RunId, std::int32_t>> lost_steps;
  for (auto& [id, flow] : state.flows) join_fires_of(state, flow, lost_steps);
  for (const auto& [flow, position] : lost_steps) lose_step(state, state.flows.at(flow), position);
  for (const RunId id : flows) {
    if (const auto flow = state.flows.find(id); flow != state.flows.end())
      resume_steps(state, flow->second);
  }

  if (snapshot.new_zone_rules) follow_zones(state, *snapshot.new_zone_rules);
  // The last leader may have ended while it rescheduled the jobs of a calendar.
  for (const auto& [name, calendar] : state.calendars) {
    for (const JobId id : calendar.jobs) follow_calendar(state, state.jobs.at(id));
  }
  follow_clock(state);
  end_due_maintenance(state);
  for (auto& [name, group] : state.groups) {
    for (LiveJob& job : group.jobs) {
      if (job.status.trouble->broken && !job.set_aside) take_up_again(state, job);
    }
  }
  for (LiveRun* live : runs) resume_run(state, *live);
  if (snapshot.backed_up_at) restore_all(state, *snapshot.backed_up_at);
  settle(state);
}

}  // namespace rota::core
