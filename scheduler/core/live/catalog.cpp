#include "scheduler/core/live/catalog.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "common/phrases.hpp"
#include "scheduler/core/live/agenda.hpp"
#include "scheduler/core/live/alerting.hpp"
#include "scheduler/core/live/dispatch.hpp"
#include "scheduler/core/live/fires.hpp"
#include "scheduler/core/live/journal.hpp"
#include "scheduler/core/live/membership.hpp"
#include "scheduler/core/live/outcomes.hpp"
#include "scheduler/core/live/routing.hpp"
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
  for (const Upstream& upstream : job.spec().options->after) {
    if (LiveJob* parent = state.find_job(upstream.job))
      parent->extras.edit().dependants.erase(job.job.id);
  }
}

/// The job's pending runs that `matches` takes.
template <class Match>
std::vector<LiveRun*> pending_runs(LiveJob& job, Match matches) {
  std::vector<LiveRun*> runs;
  for (const Fire* fire : open_fires(job)) {
    for (LiveRun* live : fire->runs) {
      if (live->run.state == RunState::pending && matches(*live)) runs.push_back(live);
    }
  }
  return runs;
}

/// Skips the waiting runs that the job's new revision no longer wants.
void skip_outdated_runs(State& state, LiveJob& job, const JobSpec& before) {
  const JobSpec& spec = job.spec();
  const bool paused = spec.paused && !before.paused;
  const bool rescheduled = !(spec.schedule == before.schedule);
  const auto outdated = [&](const LiveRun& live) {
    const Run& run = live.run;
    if (run.group != spec.group) return true;
    if (paused &&
        (run.attempt > 1 || run.trigger == Trigger::schedule || run.trigger == Trigger::flow)) {
      return true;
    }
    return rescheduled && run.trigger == Trigger::schedule && !live.fire->started();
  };
  for (LiveRun* live : pending_runs(job, outdated)) {
    skip_run(state, *live, paused ? Reason::paused : Reason::job_changed);
  }
}

void rename_in_dependants(State& state, const LiveJob& renamed) {
  for (const JobId id : renamed.extras->dependants) {
    LiveJob& dependant = state.jobs.at(id);
    auto spec = std::make_shared<JobSpec>(dependant.spec());
    Upstream& entry =
        *std::ranges::find(spec->options.edit().after, renamed.job.id, &Upstream::job);
    entry.group = renamed.spec().group;
    entry.name = renamed.spec().name;
    give_up_name(dependant);
    dependant.job.spec = std::move(spec);
    join_group(state, dependant);
    state.batch.jobs.push_back({.job = dependant.job, .new_revision = false});
  }
}

void revise_job(State& state, LiveJob& job, const Job& revised) {
  const std::shared_ptr<const JobSpec> before = job.job.spec;
  const JobSpec& spec = *revised.spec;
  const bool afresh = spec.paused != before->paused || !(spec.schedule == before->schedule);
  if (afresh) skip_due_times(state, job, spec.paused ? Reason::paused : Reason::job_changed);
  if (std::exchange(job.set_aside, false)) set_next_due(state, job, job.status.next_due);

  unlink_upstream(state, job);
  give_up_name(job);
  job.job = revised;
  join_group(state, job);
  skip_outdated_runs(state, job, *before);
  if (afresh) {
    end_stretch(state, job);
    schedule_afresh(state, job, false);
  }
  if (spec.overlap != before->overlap || spec.overlap_scope != before->overlap_scope) {
    requeue_waiting_fires(state, job);
  }
  // The route, the labels or the task may have changed under the runs that wait in some line.
  const auto in_line = [](const LiveRun& live) { return live.Link<InLine>::is_linked(); };
  for (LiveRun* live : pending_runs(job, in_line)) {
    unlink<InLine>(*live);
    job.blocked.push_back(*live);
  }
  mark_for_admission(state, job);
}

void remove_job(State& state, LiveJob& job) {
  for (Fire* fire : open_fires(job))
    cancel_fire(state, *fire, {"job_deleted", "The job was deleted"});
  end_stretch(state, job);
  cancel_alert_check(state, job);
  unlink_upstream(state, job);
  give_up_name(job);
  state.batch.deleted_jobs.push_back(job.job.id);
  state.jobs.erase(JobId{job.job.id});
}

}  // namespace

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
  group.created_at = is_new ? state.now.wall : stored.created_at;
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
    for (LiveJob& job : live.jobs) plan_alert_check(state, job);
  }
  return live;
}

void delete_group(State& state, LiveGroup& group) {
  for (auto& [id, executor] : group.executors)
    disconnect(state, executor, phrases::group_deleted());
  while (!group.executors.empty()) forget_executor(state, group.executors.begin()->second);
  settle(state);  // The agenda may point at it.
  state.batch.deleted_groups.push_back(group.group.name);
  state.groups.erase(state.batch.deleted_groups.back());
}

LiveJob& enter_job(State& state, Job job) {
  LiveJob& live = state.jobs[job.id];
  live.status.job = job.id;
  live.job = std::move(job);
  join_group(state, live);
  return live;
}

void set_aside(State& state, LiveJob& job) {
  job.set_aside = true;
  cancel_alert_check(state, job);
  alert_set_aside(state, job);
}

void link_upstream(State& state, const LiveJob& job) {
  for (const Upstream& upstream : job.spec().options->after) {
    state.jobs.at(upstream.job).extras.edit().dependants.insert(job.job.id);
  }
}

std::vector<Applied> preview_plan(const State& state, Plan& plan) {
  std::vector<Applied> changes;
  changes.reserve(plan.jobs.size() + plan.deletions.size());
  for (PlannedJob& planned : plan.jobs) {
    Applied& change = changes.emplace_back();
    Job job{.id = planned.id, .created_at = state.now.wall};
    if (planned.existing != nullptr) change.before = job = planned.existing->job;
    if (!job.spec || *job.spec != planned.draft.spec) {
      ++job.revision;
      job.updated_at = state.now.wall;
      job.spec = std::make_shared<const JobSpec>(std::move(planned.draft.spec));
    }
    change.after = std::move(job);
  }
  std::vector<JobId> deletions(plan.deletions.begin(), plan.deletions.end());
  std::ranges::sort(deletions);
  for (const JobId id : deletions) changes.push_back({.before = state.jobs.at(id).job});
  return changes;
}

void carry_out(State& state, const std::vector<Applied>& changes, const std::string& actor) {
  std::vector<std::pair<LiveJob*, bool>> changed_and_renamed;
  for (const auto& [before, after] : changes) {
    if (!after) {
      remove_job(state, state.jobs.at(before->id));
    } else if (!before) {
      LiveJob& job = enter_job(state, *after);
      state.counters.next_job = std::max(state.counters.next_job, after->id + 1);
      schedule_afresh(state, job, true);
      changed_and_renamed.emplace_back(&job, false);
    } else if (before->spec != after->spec) {
      LiveJob& job = state.jobs.at(after->id);
      revise_job(state, job, *after);
      changed_and_renamed.emplace_back(&job, before->spec->name != after->spec->name ||
                                                 before->spec->group != after->spec->group);
    }
  }
  // Only now does every upstream job exist.
  for (const auto& [job, renamed] : changed_and_renamed) {
    link_upstream(state, *job);
    plan_alert_check(state, *job);
    state.batch.jobs.push_back({job->job, actor});
    if (renamed) rename_in_dependants(state, *job);
  }
}

}  // namespace rota::core
