#include "scheduler/core/live/catalog.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "common/phrases.hpp"
#include "scheduler/core/live/admission.hpp"
#include "scheduler/core/live/agenda.hpp"
#include "scheduler/core/live/alerting.hpp"
#include "scheduler/core/live/calendars.hpp"
#include "scheduler/core/live/dispatch.hpp"
#include "scheduler/core/live/fan_outs.hpp"
#include "scheduler/core/live/fires.hpp"
#include "scheduler/core/live/flow_turns.hpp"
#include "scheduler/core/live/journal.hpp"
#include "scheduler/core/live/lanes.hpp"
#include "scheduler/core/live/lines.hpp"
#include "scheduler/core/live/membership.hpp"
#include "scheduler/core/live/outcomes.hpp"
#include "scheduler/core/live/pools.hpp"
#include "scheduler/core/live/rollout.hpp"
#include "scheduler/core/live/routing.hpp"
#include "scheduler/core/live/shapes.hpp"
#include "scheduler/core/live/skips.hpp"
#include "scheduler/core/live/timetable.hpp"

namespace rota::core {
namespace {

void join_group(State& state, LiveJob& job) {
  LiveGroup& group = *state.find_group(job.spec().group);
  if (std::exchange(job.group, &group) != &group) {
    unlink<InGroup>(job);
    group.jobs.push_back(job);
  }
  group.jobs_by_name.emplace(job.spec().name, &job);
  group.jobs_changed = true;
  job.routing_version = 0;
}

void give_up_name(LiveJob& job) {
  job.group->jobs_by_name.erase(job.spec().name);
  job.group->jobs_changed = true;
}

void unlink_upstream(State& state, const LiveJob& job) {
  if (!job.spec().options->after.empty() || !job.extras->dependants.empty()) outdate_shapes(state);
  for (const Upstream& upstream : job.spec().options->after) {
    if (LiveJob* parent = state.find_job(upstream.job))
      parent->extras.edit().dependants.erase(job.job.id);
  }
}

/// The job's pending runs that `matches` takes.
template <class Match>
std::vector<LiveRun*> pending_runs(LiveJob& job, Match matches) {
  std::vector<LiveRun*> runs;
  const auto add = [&](const Fire& fire) {
    for (LiveRun* live : fire.runs) {
      if (live->run.state == RunState::pending && matches(*live)) runs.push_back(live);
    }
  };
  for (const Fire* fire : open_fires(job)) {
    add(*fire);
    if (fire->fan_out != nullptr) std::ranges::for_each(fire->fan_out->items, add);
  }
  return runs;
}

/// Skips the waiting runs that the job's new revision no longer wants.
void skip_outdated_runs(State& state, LiveJob& job, const JobSpec& before) {
  const JobSpec& spec = job.spec();
  const bool paused = spec.paused && !before.paused;
  const bool rescheduled = !spec.schedule.has_due_times_of(before.schedule);
  const auto outdated = [&](const LiveRun& live) {
    const Run& run = live.run;
    if (live.fire->fan_out != nullptr) return false;
    if (live.fire->is_requested()) return paused && run.attempt > 1;
    if (paused || run.group != spec.group) return true;
    return rescheduled && run.trigger == Trigger::schedule && !live.fire->started();
  };
  for (LiveRun* live : pending_runs(job, outdated)) {
    if (shelve_retry(state, *live->fire, false)) continue;
    skip_run(state, *live, paused ? Reason::paused : Reason::job_changed);
  }
}

void revise_job(State& state, LiveJob& job, const Job& revised) {
  const std::shared_ptr<const JobSpec> before = job.job.spec;
  const JobSpec& spec = *revised.spec;
  const bool afresh =
      spec.paused != before->paused || !spec.schedule.has_due_times_of(before->schedule);
  if (afresh)
    skip_due_times(state, job, spec.paused ? Reason::paused : Reason::job_changed, state.now.wall);

  const std::optional<Time> planned =
      before->paused ? job.status.marks->held_due : job.status.next_due;
  LiveGroup& former_group = *job.group;
  leave_calendar(state, job);
  unlink_upstream(state, job);
  leave_pools(state, job);
  give_up_name(job);
  job.job = revised;
  join_group(state, job);
  join_pools(state, job);
  join_calendar(state, job);
  revise_backlog(state, job, former_group);
  revise_fan_outs(state, job);
  const bool new_turns = spec.overlap != before->overlap ||
                         spec.overlap_scope != before->overlap_scope ||
                         spec.concurrency != before->concurrency ||
                         spec.options->flow_concurrency != before->options->flow_concurrency;
  if (new_turns || (spec.paused && !before->paused))
    take_back_into_backlog(state, job, before->paused);
  skip_outdated_runs(state, job, *before);
  if (afresh) {
    end_stretch(state, job);
    reschedule(state, job, *before, planned);
  } else if (job.group != &former_group || spec.schedule.jitter() != before->schedule.jitter()) {
    set_next_due(state, job, job.status.next_due);
  }
  if (job.set_aside) take_up_again(state, job);
  if (new_turns) requeue_waiting_fires(state, job);
  // Whatever routes, ranks or expires the waiting runs may have changed under them.
  for (LiveRun* live : pending_runs(job, [](const LiveRun&) { return true; })) {
    if (spec.options->expires_after != before->options->expires_after) touch(state, *live);
    if (!live->in_line()) continue;
    leave_line(state, *live);
    live->rank = rank_of(job, live->run);
    join_line(state, job.blocked, *live);
  }
  mark_for_unblocking(state, job);
}

}  // namespace

void remove_job(State& state, LiveJob& job) {
  release_queued_flows(state, job, true);
  cancel_backlog(state, job, {});
  for (Fire* fire : open_fires(job)) cancel_fire(state, *fire, LaneCancellation().message());
  drop_backlog(state, job);
  leave_calendar(state, job);
  leave_pools(state, job);
  end_stretch(state, job);
  cancel_alert_check(state, job);
  unlink_upstream(state, job);
  give_up_name(job);
  state.batch.deleted_jobs.push_back(job.job.id);
  state.jobs.erase(JobId{job.job.id});
}

void check_group(State& state, const Group& group) {
  if (group.token.empty() && state.find_group(group.name) == nullptr) {
    throw Error(Cause::invalid, Phrase("required_for_new_group", "is required for a new group"),
                "token");
  }
}

LiveGroup& put_group(State& state, Group group) {
  const auto [entry, is_new] = state.groups.try_emplace(group.name);
  LiveGroup& live = entry->second;
  const Group& stored = live.group;
  live.open_runs = &state.open_runs_by_group[group.name];
  group.max_waiting = group.max_waiting.value_or(stored.waiting_limit());
  group.max_waiting_bytes = group.max_waiting_bytes.value_or(stored.waiting_bytes_limit());
  group.created_at = is_new ? state.now.wall : stored.created_at;
  group.maintenance_until = stored.maintenance_until;
  if (group.token.empty()) group.token = stored.token;
  if (group.token == stored.token && group.previous_token.empty()) {
    group.previous_token = stored.previous_token;
    group.previous_token_until = stored.previous_token_until;
  }
  if (group == stored) return live;

  const bool new_rules = group.alerts != stored.alerts;
  if (group.ring != stored.ring) membership_changed(state, live);
  live.group = std::move(group);
  state.batch.groups.push_back(live.group);
  if (new_rules) {
    for (LiveJob& job : live.jobs) {
      plan_alert_check(state, job);
      if (job.backlog) mark_for_admission(state, job);
    }
  }
  return live;
}

void delete_group(State& state, LiveGroup& group) {
  for (auto& [id, executor] : group.executors)
    disconnect(state, executor, phrases::group_deleted());
  while (!group.executors.empty()) forget_executor(state, group.executors.begin()->second);
  // A later group of this name is not the one that was let in.
  for (auto& [name, live] : state.pools) {
    Pool pool = live.pool;
    if (pool.groups && std::erase(*pool.groups, group.group.name) > 0)
      put_pool(state, std::move(pool));
  }
  settle(state);  // The agenda may point at it.
  unlist_timetable(state, group);
  state.batch.deleted_groups.push_back(group.group.name);
  state.groups.erase(state.batch.deleted_groups.back());
}

LiveJob& enter_job(State& state, Job job) {
  LiveJob& live = state.jobs[job.id];
  live.status.job = job.id;
  live.job = std::move(job);
  join_group(state, live);
  join_pools(state, live);
  join_calendar(state, live);
  return live;
}

void set_aside(State& state, LiveJob& job, Phrase cause) {
  job.set_aside = true;
  cancel_alert_check(state, job);
  if (std::exchange(job.status.trouble.edit().broken, cause) == cause) return;
  touch(state, job);
  alert_broken(state, job, std::move(cause.text));
}

void take_up_again(State& state, LiveJob& job) {
  job.set_aside = false;
  job.status.trouble.edit().broken.reset();
  // Without its schedule it could not be given a next due time.
  job.status.next_due ? set_next_due(state, job, job.status.next_due)
                      : schedule_afresh(state, job, false);
}

void link_upstream(State& state, const LiveJob& job) {
  for (const Upstream& upstream : job.spec().options->after) {
    state.jobs.at(upstream.job).extras.edit().dependants.insert(job.job.id);
    outdate_shapes(state);
  }
}

void put_revision(State& state, const Job& job, const std::string& actor) {
  LiveJob* live = state.find_job(job.id);
  const std::shared_ptr<const JobSpec> before = live != nullptr ? live->job.spec : nullptr;
  const JobSpec& spec = *job.spec;
  if (before) {
    revise_job(state, *live, job);
  } else {
    live = &enter_job(state, job);
    schedule_afresh(state, *live, true);
  }
  // Its one time may have passed since a large apply was checked.
  if (spec.schedule.kind() == Schedule::Kind::at && !spec.paused && !live->status.next_due &&
      !(before && before->schedule.has_due_times_of(spec.schedule))) {
    const Time after = job.updated_at - (before ? 0ms : spec.misfire_grace);
    set_next_due(state, *live, live->due_time_after(after, after));
  }
  link_upstream(state, *live);
  plan_alert_check(state, *live);
  state.batch.jobs.push_back({job, actor});
  if (!before || (before->name == spec.name && before->group == spec.group)) return;
  for (const JobId dependant : live->extras->dependants) refresh_names_later(state, dependant);
}

bool has_stale_names(const State& state, const LiveJob& job) {
  return std::ranges::any_of(job.spec().options->after, [&](const Upstream& upstream) {
    const JobSpec& spec = state.jobs.at(upstream.job).spec();
    return upstream.name != spec.name || upstream.group != spec.group;
  });
}

void refresh_upstream_names(State& state, LiveJob& job) {
  auto spec = std::make_shared<JobSpec>(job.spec());
  for (Upstream& upstream : spec->options.edit().after) {
    const JobSpec& present = state.jobs.at(upstream.job).spec();
    upstream.group = present.group;
    upstream.name = present.name;
  }
  give_up_name(job);
  job.job.spec = std::move(spec);
  join_group(state, job);
  state.batch.jobs.push_back({.job = job.job, .new_revision = false});
}

}  // namespace rota::core
