#include "scheduler/core/live/journal.hpp"

#include <algorithm>

#include "scheduler/core/live/fan_outs.hpp"
#include "scheduler/core/live/items.hpp"
#include "scheduler/core/live/paging.hpp"
#include "scheduler/core/live/pools.hpp"

namespace rota::core {
namespace {

void flush_tally(State& state, LiveGroup& group) {
  if (group.tally) state.batch.tallies.push_back(std::move(*group.tally));
  group.tally.reset();
}

Tally& current_tally(State& state, LiveGroup& group) {
  const Time minute = std::chrono::floor<std::chrono::minutes>(state.now.wall);
  if (group.tally && group.tally->minute != minute) flush_tally(state, group);
  if (!group.tally) group.tally = Tally{.group = group.group.name, .minute = minute};
  return *group.tally;
}

void count_level(Metrics& metrics, RunState level, int change) {
  if (level == RunState::pending) metrics.pending += change;
  if (level == RunState::running) metrics.running += change;
}

void move_runs_to_batch(State& state) {
  Batch& batch = state.batch;
  const auto fresh = static_cast<std::size_t>(
      std::ranges::count(state.dirty_runs, false, [](const LiveRun* run) { return run->stored; }));
  batch.new_runs.reserve(fresh);
  batch.changed_runs.reserve(state.dirty_runs.size() - fresh);
  for (LiveRun* live : state.dirty_runs) {
    std::vector<Run>& rows = live->stored ? batch.changed_runs : batch.new_runs;
    if ((live->run.open && !live->evicted) || live->pinned) {
      rows.push_back(live->run);
      live->stored = true;
      live->dirty = false;
    } else {
      rows.push_back(std::move(live->run));
      state.runs.erase(rows.back().id);
    }
  }
  state.dirty_runs.clear();
}

void move_statuses_to_batch(State& state) {
  state.batch.job_statuses.reserve(state.dirty_jobs.size());
  for (const JobId id : state.dirty_jobs) {
    LiveJob* job = state.find_job(id);
    if (job == nullptr || !job->dirty) continue;
    state.batch.job_statuses.push_back(job->status);
    job->dirty = false;
  }
  state.dirty_jobs.clear();
}

// The store deletes first, so what was written and then deleted must not be written at all.
void drop_deleted(State& state) {
  Batch& batch = state.batch;
  if (!batch.deleted_jobs.empty()) {
    std::erase_if(batch.jobs, [&](const JobChange& each) { return !state.find_job(each.job.id); });
  }
  std::erase_if(batch.calendars, [&](const StoredCalendar& each) {
    return state.find_calendar(each.calendar.name) == nullptr;
  });
  std::erase_if(batch.groups, [&](const Group& each) { return !state.find_group(each.name); });
  std::erase_if(batch.executors,
                [&](const Executor& each) { return !state.find_executor(each.group, each.id); });
}

std::size_t changed_rows(const State& state) {
  const Batch& batch = state.batch;
  return state.dirty_runs.size() + state.dirty_jobs.size() + state.dirty_pools.size() +
         batch.deleted_groups.size() + batch.deleted_jobs.size() + batch.deleted_executors.size() +
         batch.deleted_pools.size() + batch.groups.size() + batch.jobs.size() +
         batch.executors.size() + batch.flows.size() + batch.flow_steps.size() + batch.logs.size() +
         batch.calendars.size() + batch.deleted_calendars.size() + batch.backfills.size() +
         batch.outputs.size() + batch.item_results.size() + state.dirty_fan_outs.size() +
         batch.membership_changes.size() + batch.alerts.size() + (state.counters_dirty ? 1 : 0) +
         (batch.staging.empty() ? 0 : 1) + (batch.notes ? 1 : 0);
}

}  // namespace

void touch(State& state, LiveRun& live) {
  if (!std::exchange(live.dirty, true)) state.dirty_runs.push_back(&live);
}

void touch(State& state, LiveJob& job) {
  if (!std::exchange(job.dirty, true)) state.dirty_jobs.push_back(job.job.id);
}

LiveRun& new_run(State& state, LiveJob& job, Trigger trigger, Time scheduled_at) {
  const RunId id = state.counters.next_run++;
  LiveRun& live = state.runs[id];
  Run& run = live.run;
  run.id = run.fire = id;
  run.job = job.job.id;
  run.previous = std::exchange(job.status.last_run, id);
  run.number = ++job.status.run_count;
  run.revision = job.job.revision;
  run.trigger = trigger;
  run.route = job.spec().route;
  run.scheduled_at = scheduled_at;
  run.group = job.spec().group;
  count_as_open(state, live, job.group);
  ++state.metrics.pending;
  touch(state, live);
  touch(state, job);
  return live;
}

void set_state(State& state, LiveRun& live, RunState to) {
  if (LiveFanOut* fan_out = live.fire != nullptr ? live.fire->fan_out : nullptr)
    fan_out->running += int{to == RunState::running} - int{live.run.state == RunState::running};
  count_level(state.metrics, std::exchange(live.run.state, to), -1);
  count_level(state.metrics, to, +1);
  touch(state, live);
}

void count_as_open(State& state, LiveRun& live, const LiveGroup* group) {
  if (std::size_t* before =
          std::exchange(live.counted_in, group != nullptr ? group->open_runs : nullptr)) {
    --*before;
    --state.open_runs;
  }
  if (live.counted_in == nullptr) return;
  ++*live.counted_in;
  ++state.open_runs;
}

void close_run(State& state, LiveRun& live) {
  set_deadline(state, live, std::nullopt);
  live.run.open = false;
  count_as_open(state, live, nullptr);
  touch(state, live);
}

void set_deadline(State& state, LiveRun& live, std::optional<Tick> deadline) {
  if (live.deadline) state.deadlines.erase({*live.deadline, live.run.id});
  live.deadline = deadline;
  if (deadline) state.deadlines.emplace(*deadline, live.run.id);
}

void count_outcome(State& state, LiveJob& job, RunState outcome, std::int64_t count) {
  job.status.counts[outcome] += count;
  current_tally(state, *job.group).counts[outcome] += count;
  if (count > 0) state.metrics.finished[outcome] += count;  // A monitoring counter never falls.
  touch(state, job);
}

void count_start(State& state, LiveGroup& group, Duration lateness) {
  lateness = std::max(lateness, Duration::zero());
  Tally& tally = current_tally(state, group);
  ++tally.started;
  tally.lateness_sum += lateness;
  tally.lateness_max = std::max(tally.lateness_max, lateness);

  const auto& bounds = Metrics::lateness_bounds_ms;
  const auto bucket = std::ranges::lower_bound(bounds, lateness.count()) - bounds.begin();
  ++state.metrics.lateness[static_cast<std::size_t>(bucket)];
  state.metrics.lateness_sum += lateness;
}

void note_recent(State& state, LiveJob& job, RunState outcome) {
  constexpr std::int64_t fourteen_outcomes = (std::int64_t{1} << 56) - 1;
  job.status.recent = (job.status.recent & fourteen_outcomes) << 4 | static_cast<int>(outcome);
  touch(state, job);
}

std::size_t uncommitted_rows(const State& state) {
  return changed_rows(state) + state.batch.questions.size() + state.wanted_reads.size() +
         state.wanted_items.size() + (state.wants_batch ? 1 : 0);
}

Batch take_batch(State& state) {
  state.batch.only_asks = changed_rows(state) == 0;
  state.wants_batch = false;
  move_backlogs_to_batch(state);
  move_pools_to_batch(state);
  move_fan_outs_to_batch(state);
  move_item_reads_to_batch(state);
  move_runs_to_batch(state);
  move_statuses_to_batch(state);
  for (auto& [name, group] : state.groups) flush_tally(state, group);
  drop_deleted(state);
  state.batch.counters = state.counters;
  state.counters_dirty = false;
  if (!state.batch.only_asks) {
    const Counters& counters = state.counters;
    state.uncommitted_watermark = {
        {state.watermark.leader, counters.next_job, counters.next_run, counters.next_sequence},
        state.epoch + state.notes.epoch_jump};
  }
  return std::exchange(state.batch, Batch{.number = state.batch.number + 1});
}

}  // namespace rota::core
