#include "scheduler/core/live/restores.hpp"

#include "scheduler/core/live/admission.hpp"
#include "scheduler/core/live/fan_outs.hpp"
#include "scheduler/core/live/flows.hpp"
#include "scheduler/core/live/lanes.hpp"
#include "scheduler/core/live/outcomes.hpp"
#include "scheduler/core/live/routing.hpp"
#include "scheduler/core/live/skips.hpp"
#include "scheduler/core/live/timetable.hpp"

namespace rota::core {
namespace {

/// How far the clock of the machine that restores may be behind.
constexpr Duration clock_allowance = 24h;

/// The original went on, and so may have other restored copies. None can have used more than so
/// many numbers in a millisecond, counted from the copy and from the installation's creation.
std::int64_t past_original(const State& state, std::int64_t number, std::int64_t rate, Time since) {
  const Time now = state.now.wall;
  return rate * clock_allowance.count() +
         std::max(number + rate * std::max(now - since, 0ms).count(),
                  rate * (now - state.origin.created_at).count());
}

void jump_counters(State& state, Time since) {
  Origin& origin = state.origin;
  if (std::exchange(origin.has_jumped, true)) return;
  Counters& counters = state.counters;
  counters.next_run = past_original(state, counters.next_run, 1000, since);
  counters.next_sequence = past_original(state, counters.next_sequence, 1000, since);
  state.notes.epoch_jump = past_original(state, state.announced_epoch, 1, since) - state.epoch;
  state.batch.notes = state.notes;
}

bool is_of_original(const State& state, const Run& run) {
  return run.fire < state.origin.counters.next_run ||
         (run.trigger == Trigger::schedule && run.scheduled_at <= state.origin.loaded_at);
}

void write_off_run(State& state, LiveRun& live) {
  if (is_finished(live.run.state)) return;
  const LiveLane* lane = live.fire->lane;
  if (lane != nullptr && !lane->resident && !may_have_run(lane->lane, live.run)) return;
  if (live.run.state == RunState::pending) return skip_run(state, live, Reason::restored);
  // This leader's own start has no twin, unless the original had the same due time.
  if (live.run.sequence >= state.origin.counters.next_sequence && !live.is_unsent()) return;
  if (live.is_unsent()) return skip_run(state, live, Reason::restored);
  finish_run(state, live, RunState::lost,
             {"running_in_backup", "It was running when the restored backup was taken"});
}

template <class Map, class Matches>
std::vector<RunId> sorted_ids(const Map& map, Matches matches) {
  std::vector<RunId> ids;
  for (const auto& [id, item] : map) {
    if (matches(item)) ids.push_back(id);
  }
  std::ranges::sort(ids);
  return ids;
}

/// Whatever was open in the copy or has come due since may have run, so none of it runs again.
void write_off(State& state, const std::vector<LiveGroup*>& groups) {
  const Origin& origin = state.origin;
  std::set<std::string_view> names;
  for (LiveGroup* group : groups) {
    if (std::exchange(group->restored, true)) continue;
    names.insert(group->group.name);
    group->in_roll_call = true;
    end_roll_call_if_whole(state, *group);
  }
  for (const JobId id : state.jobs_with_backlog) {
    LiveJob& job = state.jobs.at(id);
    if (!names.contains(job.spec().group)) continue;
    for (const auto& lane : backlog_of(state, job).lanes) {
      lane->lane.restored = {std::max(origin.loaded_at, origin.counters.clock),
                             origin.counters.next_run};
      lane->dirty = true;
    }
  }
  for (const RunId id : sorted_ids(state.flows, [&](const LiveFlow& live) {
         const Flow& flow = live.graph.flow;
         return names.contains(flow.group) && flow.started_at <= origin.counters.clock;
       })) {
    abandon_steps(state, id, explain_skip(Reason::restored));
  }
  const std::vector<RunId> runs = sorted_ids(state.runs, [&](const LiveRun& live) {
    return live.fire != nullptr && names.contains(live.run.group) &&
           is_of_original(state, live.run);
  });
  for (const RunId id : runs) {
    Fire& fire = *state.runs.at(id).fire;
    fire.may_retry = false;
    if (fire.fan_out != nullptr)
      halt_fan_out(state, *fire.fan_out, RunState::lost, explain_skip(Reason::restored).text);
  }
  for (auto& [id, backfill] : state.unmade_backfills) {
    if (names.contains(backfill.group) && id < origin.counters.next_sequence)
      backfill.unmade.clear();
  }
  for (const RunId id : runs) {
    if (LiveRun* live = state.find_open_run(id)) write_off_run(state, *live);
  }
  for (const std::string_view name : names) {
    for (LiveJob& job : state.find_group(name)->jobs)
      skip_due_times(state, job, Reason::restored, origin.loaded_at);
  }
  state.counters_dirty = true;
}

void count_stray(State& state, JobId id, std::int32_t change) {
  LiveJob* job = state.find_job(id);
  if (job == nullptr) return;
  job->extras.edit().strays += change;
  mark_for_unblocking(state, *job);
}

}  // namespace

void restore_all(State& state, Time since) {
  if (std::exchange(state.origin.is_restored, true)) return;
  jump_counters(state, since);
  // Job ids move by less, since XXL-JOB executors hold them in 32 bits.
  state.counters.next_job += 1'000'000 + std::max(state.now.wall - since, 0ms) / 100ms;
  std::vector<LiveGroup*> groups;
  for (auto& [name, group] : state.groups) groups.push_back(&group);
  write_off(state, groups);
}

bool is_behind(const State& state, const Watermark& watermark) {
  const Counters& loaded = state.origin.counters;
  return !state.origin.is_restored && watermark.leader != state.watermark.leader &&
         (watermark.next_run > loaded.next_run || watermark.next_job > loaded.next_job ||
          watermark.next_sequence > loaded.next_sequence);
}

void check_for_rollback(State& state, LiveExecutor& executor, const Heartbeat& heartbeat,
                        bool is_new) {
  const Origin& origin = state.origin;
  if (std::exchange(executor.has_been_heard, true) || executor.group->restored ||
      heartbeat.installation != state.installation) {
    return;
  }
  // One that this leader has forgotten has this leader's own numbers.
  const bool may_be_ours =
      is_new && heartbeat.sequence < state.counters.next_sequence &&
      (heartbeat.epoch == origin.epoch || heartbeat.epoch == state.announced_epoch);
  if (may_be_ours ||
      (heartbeat.epoch < origin.epoch && heartbeat.sequence < origin.counters.next_sequence)) {
    return;
  }
  jump_counters(state, origin.counters.clock);
  write_off(state, {executor.group});
}

bool may_have_run(const Lane& lane, const Run& run) {
  return lane.restored && run.id < lane.restored->run && due_time_of(run) <= lane.restored->at;
}

void take_strays(State& state, LiveExecutor& executor, const std::vector<RunOfJob>& lasting) {
  if (executor.connected && executor.strays.empty()) return;
  std::map<RunId, JobId> strays;
  for (const auto& [run, id] : lasting) {
    const LiveRun* known = state.find_open_run(run);
    const LiveJob* job = state.find_job(id);
    // Later on, an unknown run is only one whose result has overtaken the heartbeat.
    const bool is_stray =
        executor.connected ? executor.strays.contains(run) : !(known && known->is_on(executor));
    if (is_stray && job != nullptr && job->group == executor.group) strays.emplace(run, id);
  }
  if (strays == executor.strays) return;
  for (const auto& [run, job] : strays) count_stray(state, job, +1);
  for (const auto& [run, job] : std::exchange(executor.strays, strays)) count_stray(state, job, -1);
}

void note_foreign_runs(State& state, LiveExecutor& executor, const std::vector<RunId>& holding) {
  LiveGroup& group = *executor.group;
  if (!group.restored || (executor.connected && executor.foreign_runs.empty())) return;
  std::vector<RunId> foreign;
  std::ranges::copy_if(holding, std::back_inserter(foreign), [&](RunId run) {
    if (executor.connected) return std::ranges::binary_search(executor.foreign_runs, run);
    const LiveRun* known = state.find_open_run(run);
    return run >= state.origin.counters.next_run && !(known && known->is_on(executor));
  });
  std::ranges::sort(foreign);
  if (foreign == executor.foreign_runs) return;
  group.foreign_runs.insert(foreign.begin(), foreign.end());
  for (const RunId run : std::exchange(executor.foreign_runs, foreign))
    group.foreign_runs.erase(group.foreign_runs.find(run));
  membership_changed(state, group);
}

void end_roll_call_if_whole(State& state, LiveGroup& group) {
  const auto is_awaited = [](const auto& entry) {
    const LiveExecutor& executor = entry.second;
    return executor.executor.state != ExecutorState::offline && !executor.connected &&
           executor.capabilities().reports_holdings;
  };
  if (!group.in_roll_call || std::ranges::any_of(group.executors, is_awaited)) return;
  group.in_roll_call = false;
  membership_changed(state, group);
}

}  // namespace rota::core
