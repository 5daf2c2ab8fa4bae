#include "scheduler/core/scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/error.hpp"
#include "common/phrases.hpp"
#include "scheduler/core/live/admission.hpp"
#include "scheduler/core/live/agenda.hpp"
#include "scheduler/core/live/alerting.hpp"
#include "scheduler/core/live/backfills.hpp"
#include "scheduler/core/live/calendars.hpp"
#include "scheduler/core/live/catalog.hpp"
#include "scheduler/core/live/expiry.hpp"
#include "scheduler/core/live/fires.hpp"
#include "scheduler/core/live/flow_turns.hpp"
#include "scheduler/core/live/flows.hpp"
#include "scheduler/core/live/journal.hpp"
#include "scheduler/core/live/lanes.hpp"
#include "scheduler/core/live/maintenance.hpp"
#include "scheduler/core/live/membership.hpp"
#include "scheduler/core/live/orders.hpp"
#include "scheduler/core/live/outcomes.hpp"
#include "scheduler/core/live/paging.hpp"
#include "scheduler/core/live/phases.hpp"
#include "scheduler/core/live/pools.hpp"
#include "scheduler/core/live/recovery.hpp"
#include "scheduler/core/live/repairs.hpp"
#include "scheduler/core/live/restores.hpp"
#include "scheduler/core/live/rollout.hpp"
#include "scheduler/core/live/shares.hpp"
#include "scheduler/core/live/step_outputs.hpp"
#include "scheduler/core/live/timetable.hpp"
#include "scheduler/core/live/triggers.hpp"

namespace rota {
namespace {

core::LiveJob& require_job(core::State& state, JobId id) {
  if (core::LiveJob* job = state.find_job(id)) return *job;
  throw Error(Cause::not_found, phrases::job_not_found(id));
}

core::LiveGroup& require_group(core::State& state, std::string_view name) {
  if (core::LiveGroup* group = state.find_group(name)) return *group;
  throw Error(Cause::not_found, phrases::group_not_found(name));
}

core::LiveExecutor& require_executor(core::State& state, const ExecutorKey& key) {
  if (core::LiveExecutor* executor = state.find_executor(key.group, key.id)) return *executor;
  throw Error(Cause::not_found, Phrase("no_such_executor", "group {group} has no executor \"{id}\"",
                                       key.group, key.id));
}

core::LivePool& require_pool(core::State& state, std::string_view name) {
  if (core::LivePool* pool = state.find_pool(name)) return *pool;
  throw Error(Cause::not_found, pool_not_found(name));
}

core::LiveCalendar& require_calendar(core::State& state, std::string_view name) {
  const auto found = state.calendars.find(name);
  if (found == state.calendars.end()) throw Error(Cause::not_found, calendar_not_found(name));
  return found->second;
}

/// Makes a change that is small enough for one turn.
void edit(core::State& state, Proposal& proposal, core::Planner::Target target) {
  require_no_rollout(state);
  core::Planner planner(state, proposal, target);
  core::check_at_once(state, planner);
  accept_plan(state, proposal, planner);
  settle(state);
}

const Job& put_job(core::State& state, core::LiveJob* existing, JobDraft draft,
                   const std::string& actor) {
  Proposal proposal{{.actor = actor}};
  proposal.request.jobs.push_back(std::move(draft));
  edit(state, proposal, {.replaced = existing});
  return state.jobs.at(proposal.applied.front().after->id).job;
}

}  // namespace

Scheduler::Scheduler(Settings settings, Snapshot snapshot, Now now)
    : state_(std::make_unique<core::State>()) {
  state_->random.seed(settings.seed);
  state_->pace.fixed_rows = settings.rows_in_batch;
  state_->settings = std::move(settings);
  state_->now = now;
  try {
    recover_from(*state_, std::move(snapshot));
  } catch (const std::exception& error) {
    throw LoadFault(error.what(), state_->job_in_hand);
  }
}

Scheduler::~Scheduler() = default;

void Scheduler::set_time(Now now) {
  state_->now = now;
  follow_clock(*state_);
}

Now Scheduler::now() const { return state_->now; }

void Scheduler::excuse_silence(Duration stopped) {
  for (auto& [name, group] : state_->groups) {
    for (auto& [id, executor] : group.executors) {
      executor.last_seen += stopped;
      await_results(*state_, executor, state_->now.steady + stopped);
    }
  }
}

void Scheduler::advance(std::size_t max_fires) {
  core::State& state = *state_;
  if (state.now.steady >= state.next_silence_check) check_silence(state);
  resume_with_new_shares(state);
  if (state.rollout || !state.unmade_backfills.empty()) state.wants_batch = true;
  const auto has_come = [&](std::optional<Time> at) { return at && *at <= state.now.wall; };
  if (has_come(state.next_maintenance_check)) end_due_maintenance(state);
  if (has_come(state.next_calendar_check)) check_calendars(state);
  time_out_flows(state);
  settle(state);
  while (!state.deadlines.empty() && state.deadlines.begin()->first <= state.now.steady) {
    meet_deadline(state, state.runs.at(state.deadlines.begin()->second));
    settle(state);
  }
  for (std::size_t fired = 0; fired < max_fires && fire_next_due(state); ++fired) settle(state);
  expire_due_runs(state);
  run_backlog_timers(state);
  run_pool_timers(state);
  settle(state);
  run_alert_checks(state);
  state.job_in_hand = 0;
}

Tick Scheduler::next_wake() const {
  const core::State& state = *state_;
  Tick wake = state.next_silence_check;
  const auto wake_by = [&](Time at) {
    wake = std::min(wake, state.now.steady + (at - state.now.wall));
  };
  if (!state.deadlines.empty()) wake = std::min(wake, state.deadlines.begin()->first);
  if (state.shares.renewed) wake = state.now.steady;
  if (!state.timetables.empty()) wake_by(state.timetables.begin()->first.at);
  if (!state.backlog_timers.empty()) wake_by(state.backlog_timers.begin()->at);
  if (!state.expiries.empty()) wake_by(state.expiries.begin()->first);
  if (!state.pool_timers.empty()) wake = std::min(wake, state.pool_timers.begin()->first);
  if (!state.alert_checks.empty()) wake_by(state.alert_checks.begin()->at);
  if (!state.flow_deadlines.empty()) wake_by(state.flow_deadlines.begin()->first);
  for (const auto& check : {state.next_maintenance_check, state.next_calendar_check}) {
    if (check) wake_by(*check);
  }
  return std::max(wake, state.now.steady);
}

void Scheduler::wind_down() {
  core::wind_down(*state_);
  settle(*state_);
}

std::size_t Scheduler::uncommitted() const { return uncommitted_rows(*state_); }

Batch Scheduler::take_batch() { return core::take_batch(*state_); }

void Scheduler::committed(Answers answers, bool has_room) {
  state_->committed_batch = state_->batch.number - 1;
  if (const auto taken = std::exchange(state_->uncommitted_watermark, std::nullopt))
    std::tie(state_->watermark, state_->announced_epoch) = *taken;
  release_orders(*state_);
  take_answers(*state_, std::move(answers));
  clear_dropped_proposal(*state_);
  if (has_room) continue_rollout(*state_);
  if (has_room) continue_backfills(*state_);
  settle(*state_);
}

const Group* Scheduler::find_group(std::string_view name) const {
  const core::LiveGroup* group = state_->find_group(name);
  return group != nullptr ? &group->group : nullptr;
}

std::vector<Group> Scheduler::groups() const {
  std::vector<Group> groups;
  for (const auto& [name, group] : state_->groups) groups.push_back(group.group);
  return groups;
}

std::size_t Scheduler::job_count(std::string_view group) const {
  return require_group(*state_, group).jobs_by_name.size();
}

const Group& Scheduler::put_group(Group group) {
  check_group(*state_, group);
  const core::LiveGroup& live = core::put_group(*state_, std::move(group));
  settle(*state_);
  return live.group;
}

const Group& Scheduler::set_maintenance(std::string_view name, std::optional<Time> until) {
  core::LiveGroup& group = require_group(*state_, name);
  if (until && *until <= state_->now.wall)
    throw Error(Cause::invalid, Phrase("in_past", "must be in the future"), "until");
  core::set_maintenance(*state_, group, until);
  settle(*state_);
  return group.group;
}

void Scheduler::delete_group(std::string_view name) {
  require_no_rollout(*state_);
  if (const std::size_t jobs = job_count(name); jobs > 0) {
    throw Error(
        Cause::conflict,
        Phrase("group_has_jobs",
               "group {group} still has {count} job(s); delete or move them first", name, jobs));
  }
  core::delete_group(*state_, require_group(*state_, name));
}

const Job* Scheduler::find_job(JobId id) const {
  const core::LiveJob* job = state_->find_job(id);
  return job != nullptr ? &job->job : nullptr;
}

const Job* Scheduler::find_job(std::string_view group, std::string_view name) const {
  const core::LiveJob* job = state_->find_job(group, name);
  return job != nullptr ? &job->job : nullptr;
}

const Job& Scheduler::job(JobId id) const { return require_job(*state_, id).job; }

const JobStatus& Scheduler::job_status(JobId id) const { return require_job(*state_, id).status; }

std::vector<Job> Scheduler::jobs_in(std::string_view group) const {
  std::vector<Job> jobs;
  jobs.reserve(job_count(group));
  for (const core::LiveJob& job : require_group(*state_, group).jobs) jobs.push_back(job.job);
  if (!std::ranges::is_sorted(jobs, {}, &Job::id)) std::ranges::sort(jobs, {}, &Job::id);
  return jobs;
}

const Job& Scheduler::create_job(JobDraft draft, const std::string& actor) {
  return put_job(*state_, nullptr, std::move(draft), actor);
}

const Job& Scheduler::replace_job(JobId id, JobDraft draft, std::optional<std::int32_t> if_revision,
                                  const std::string& actor) {
  core::LiveJob& job = require_job(*state_, id);
  if (if_revision && *if_revision != job.job.revision) {
    throw Error(Cause::stale,
                Phrase("stale_revision",
                       "the job is at revision {revision}, not {expected}: someone changed it; "
                       "read it again and redo the edit",
                       job.job.revision, *if_revision));
  }
  return put_job(*state_, &job, std::move(draft), actor);
}

const Job& Scheduler::set_paused(JobId id, bool paused, const std::string& actor) {
  core::LiveJob& job = require_job(*state_, id);
  if (job.spec().options->damage) {
    throw Error(Cause::conflict,
                Phrase("job_broken", "the job is broken, and does not run; edit it or delete it"));
  }
  JobDraft draft{.spec = job.spec(), .paused_given = true};
  draft.spec.paused = paused;
  return put_job(*state_, &job, std::move(draft), actor);
}

void Scheduler::delete_job(JobId id) {
  Proposal proposal;
  edit(*state_, proposal, {.deleted = &require_job(*state_, id)});
}

void Scheduler::apply(Proposal& proposal) {
  accept_plan(*state_, proposal, *proposal.planner);
  settle(*state_);
}

bool Scheduler::look_up(Lookup& lookup) {
  if (lookup.proposal) return is_edits_turn(*state_, lookup);
  return (!lookup.edits || is_edits_turn(*state_, lookup)) && core::look_up(*state_, lookup);
}

Triggered Scheduler::trigger(TriggerCall call) {
  Triggered triggered = trigger_jobs(*state_, std::move(call));
  settle(*state_);
  return triggered;
}

std::vector<RunId> Scheduler::cancel_waiting(const std::vector<JobKey>& keys,
                                             const std::string& actor) {
  for (const JobKey& key : keys) require_job(*state_, key.job);
  const Phrase message = cancelled_by(actor);
  std::vector<RunId> cancelled;
  for (const JobKey& key : keys) {
    core::Fire* fire = find_waiting(state_->jobs.at(key.job), key.key);
    cancelled.push_back(fire != nullptr ? fire->first().run.id : 0);
    if (fire != nullptr) cancel_fire(*state_, *fire, message);
  }
  settle(*state_);
  return cancelled;
}

std::optional<Run> Scheduler::rerun(const Rerun& rerun, const std::string& actor, bool may_wait) {
  const Run& run = rerun.run;
  core::LiveJob& job = require_job(*state_, run.job);
  if (!is_finished(run.state))
    throw Error(Cause::conflict,
                Phrase("run_unfinished", "run {run} has not finished yet", run.id));
  if (run.details->unreadable || (run.flow != 0 && !rerun.flow)) {
    throw Error(
        Cause::conflict,
        Phrase("rerun_of_unreadable",
               "the parameters of run {run} cannot be read; trigger the job instead", run.id));
  }
  const RunId id = rerun.flow ? rerun_step(*state_, *rerun.flow, run, actor, may_wait)
                              : rerun_of(*state_, job, run, actor);
  settle(*state_);
  return show_run(id);
}

DueTimeRule Scheduler::due_time_rule(JobId id) const {
  const core::LiveJob& job = require_job(*state_, id);
  return {job.spec().schedule,
          job.calendar() != nullptr ? std::optional(*job.calendar()) : std::nullopt,
          job.spec().paused ? job.status.marks->held_due : job.status.next_due};
}

BackfillId Scheduler::backfill(Backfill backfill) {
  core::LiveJob& job = require_job(*state_, backfill.job);
  const BackfillId id = start_backfill(*state_, job, std::move(backfill));
  settle(*state_);
  return id;
}

std::set<std::shared_ptr<const FlowShape>> Scheduler::shapes_in_backfill(BackfillId id) const {
  std::set<std::shared_ptr<const FlowShape>> shapes;
  for (const auto& [flow, live] : state_->flows) {
    if (live.graph.flow.backfill.id == id) shapes.insert(live.graph.shape);
  }
  return shapes;
}

void Scheduler::cancel_backfill(const Backfill& backfill, const std::string& actor) {
  if (!core::cancel_backfill(*state_, backfill.job, backfill.ref.id, actor)) {
    throw Error(Cause::conflict,
                Phrase("backfill_ended", "backfill {backfill} has already ended", backfill.ref.id));
  }
  settle(*state_);
}

void Scheduler::repair(const Backfill& backfill, const BackfillRepair& date,
                       const std::string& actor) {
  repair_backfill_date(*state_, require_job(*state_, backfill.job), backfill.ref, date, actor);
  settle(*state_);
}

const Calendar* Scheduler::find_calendar(std::string_view name) const {
  return state_->find_calendar(name);
}

CalendarStatus Scheduler::calendar_status(std::string_view name) const {
  return status_of(*state_, require_calendar(*state_, name));
}

std::vector<std::string> Scheduler::calendar_names() const {
  std::vector<std::string> names;
  for (const auto& [name, calendar] : state_->calendars) names.push_back(name);
  return names;
}

std::vector<std::string> Scheduler::calendars_running_out() const {
  std::vector<std::string> names;
  for (const auto& [name, live] : state_->calendars) {
    const std::optional<Time> from = live.stored.calendar.running_out_from();
    if (!live.jobs.empty() && from && *from <= state_->now.wall) names.push_back(name);
  }
  return names;
}

void Scheduler::put_calendar(Calendar calendar) {
  Proposal proposal{{.calendars = {std::move(calendar)}}};
  edit(*state_, proposal, {});
}

void Scheduler::delete_calendar(std::string_view name) {
  require_no_rollout(*state_);
  const std::set<JobId>& users = require_calendar(*state_, name).jobs;
  if (!users.empty()) {
    const JobSpec& user = *job(*users.begin()).spec;
    throw Error(
        Cause::conflict,
        Phrase("calendar_in_use",
               "{count} job(s) use the calendar, such as {group}/{job}; take it out of their "
               "schedules first",
               users.size(), user.group, user.name));
  }
  state_->calendars.erase(state_->batch.deleted_calendars.emplace_back(name));
}

std::optional<Run> Scheduler::show_run(RunId id) const {
  const auto found = state_->runs.find(id);
  if (found == state_->runs.end()) return std::nullopt;
  const core::LiveRun& live = found->second;
  Run run = live.run;
  if (live.fire != nullptr && live.fire->lane != nullptr)
    explain_waiting(run, live.fire->lane->lane, state_->now.wall);
  return run;
}

const Run* Scheduler::find_run(RunId id) const {
  const core::LiveRun* live = state_->find_open_run(id);
  return live != nullptr ? &live->run : nullptr;
}

void Scheduler::cancel(RunId fire, const std::string& actor) {
  core::Fire* live = find_fire(*state_, fire);
  if (live == nullptr)
    throw Error(Cause::conflict, Phrase("run_finished", "run {run} has already finished", fire));
  cancel_fire(*state_, *live, cancelled_by(actor));
  settle(*state_);
}

void Scheduler::cancel(const Run& run, const std::string& actor) {
  core::LiveRun* live = state_->find_open_run(run.id);
  const bool is_stopped = live != nullptr && stop_lost(*state_, *live);
  if (!is_stopped || find_fire(*state_, run.fire) != nullptr) return cancel(run.fire, actor);
  settle(*state_);
}

Run Scheduler::release(RunId id) {
  core::LiveRun* live = state_->find_open_run(id);
  if (live == nullptr || !live->run.details->held) {
    throw Error(Cause::conflict, Phrase("run_not_held",
                                        "run {run} is not held: only a lost or cancelled run "
                                        "that may still be going can be released",
                                        id));
  }
  release_hold(*state_, *live);
  settle(*state_);
  return live->run;
}

void Scheduler::raise_run_ids(RunId floor) {
  state_->counters.next_run = std::max(state_->counters.next_run, floor + 1);
  state_->counters_dirty = true;
}

BacklogStatus Scheduler::backlog(JobId id) const {
  return status_of(*state_, require_job(*state_, id));
}

std::vector<BacklogStatus> Scheduler::backlogs() const {
  std::vector<BacklogStatus> statuses;
  for (const JobId id : state_->jobs_with_backlog) {
    if (const BacklogStatus status = backlog(id); status.waiting > 0) statuses.push_back(status);
  }
  return statuses;
}

std::pair<std::int64_t, std::int64_t> Scheduler::waiting_in(std::string_view group) const {
  const core::LiveGroup& live = require_group(*state_, group);
  return {live.backlog_count, live.backlog_bytes};
}

std::int64_t Scheduler::cancel_backlog(JobId id, const std::string& actor) {
  const std::int64_t count = core::cancel_backlog(*state_, require_job(*state_, id), actor);
  settle(*state_);
  return count;
}

const Pool* Scheduler::find_pool(std::string_view name) const {
  const core::LivePool* pool = state_->find_pool(name);
  return pool != nullptr ? &pool->pool : nullptr;
}

std::vector<PoolStatus> Scheduler::pools() const {
  std::vector<PoolStatus> statuses;
  for (const auto& [name, pool] : state_->pools) statuses.push_back(status_of(*state_, pool));
  return statuses;
}

PoolStatus Scheduler::pool_status(std::string_view name) const {
  return status_of(*state_, require_pool(*state_, name));
}

PoolUsers Scheduler::pool_users(std::string_view name, std::size_t most,
                                const PoolUsers::InGroup& wanted) const {
  return users_of(*state_, require_pool(*state_, name), most, wanted);
}

const Pool& Scheduler::put_pool(Pool pool) {
  const std::string name = pool.name;
  Proposal proposal{{.pools = {std::move(pool)}}};
  edit(*state_, proposal, {});
  return state_->find_pool(name)->pool;
}

void Scheduler::delete_pool(std::string_view name) {
  require_no_rollout(*state_);
  core::LivePool& pool = require_pool(*state_, name);
  if (!pool.jobs.empty()) {
    const JobSpec& user = *job(*pool.jobs.begin()).spec;
    throw Error(
        Cause::conflict,
        Phrase(
            "pool_in_use",
            "{count} job(s) use the pool, such as {group}/{job}; take it out of their pools first",
            pool.jobs.size(), user.group, user.name));
  }
  core::delete_pool(*state_, pool);
}

const FlowGraph* Scheduler::find_flow(RunId id) const {
  const auto found = state_->flows.find(id);
  return found != state_->flows.end() ? &found->second.graph : nullptr;
}

void Scheduler::cancel_flow(RunId id, const std::string& actor) {
  if (find_flow(id) == nullptr) {
    throw Error(Cause::conflict, Phrase("flow_ended", "flow {flow} has already ended", id));
  }
  core::cancel_flow(*state_, state_->flows.at(id), actor);
  settle(*state_);
}

void Scheduler::rerun_flow(const FlowGraph& stored, const std::string& actor, const Run* root) {
  std::optional<RunDetails> overrides;
  if (root != nullptr) overrides = core::overrides_of(*root);
  core::rerun_flow(*state_, stored, std::move(overrides), actor);
  settle(*state_);
}

void Scheduler::heartbeat(const Heartbeat& heartbeat, Protocol protocol, std::string_view address) {
  take_heartbeat(*state_, require_group(*state_, heartbeat.group), heartbeat, protocol, address);
  settle(*state_);
}

void Scheduler::disconnect(const ExecutorKey& key, const Phrase& cause) {
  if (core::LiveExecutor* executor = state_->find_executor(key.group, key.id)) {
    core::disconnect(*state_, *executor, cause);
    settle(*state_);
  }
}

void Scheduler::report(Report report) {
  std::size_t done = 0;
  take_report(*state_, report, done, false);
  settle(*state_);
}

bool Scheduler::report_part(Report& report, std::size_t& done) {
  const bool is_all = take_report(*state_, report, done, true);
  settle(*state_);
  return is_all;
}

std::vector<ExecutorKey> Scheduler::take_ready(Protocol protocol) {
  const auto ready = std::exchange(state_->ready[static_cast<std::size_t>(protocol)], {});
  return {ready.begin(), ready.end()};
}

Orders Scheduler::take_orders(const ExecutorKey& key, std::size_t max_starts) {
  core::LiveExecutor* executor = state_->find_executor(key.group, key.id);
  if (executor == nullptr || !executor->connected) {
    return {.installation = state_->installation, .epoch = state_->announced_epoch};
  }
  return core::take_orders(*state_, *executor, max_starts);
}

StoredInputs Scheduler::stored_inputs(RunId id) const {
  const core::LiveRun* live = state_->find_open_run(id);
  return live != nullptr ? stored_inputs_of(*live) : StoredInputs();
}

std::vector<Assigned> Scheduler::assigned_to(const ExecutorKey& key) const {
  std::vector<Assigned> assigned;
  if (const core::LiveExecutor* executor = state_->find_executor(key.group, key.id)) {
    for (const core::LiveRun& live : executor->runs) {
      assigned.push_back({live.run.id, live.run.job, live.run.sequence, !live.is_unsent()});
    }
  }
  return assigned;
}

const Executor* Scheduler::find_executor(const ExecutorKey& key) const {
  const core::LiveExecutor* executor = state_->find_executor(key.group, key.id);
  return executor != nullptr ? &executor->executor : nullptr;
}

std::vector<ExecutorStatus> Scheduler::executors(std::string_view group) const {
  std::vector<ExecutorStatus> statuses;
  for (const auto& [name, each] : state_->groups) {
    if (!group.empty() && name != group) continue;
    for (const auto& [id, live] : each.executors) {
      statuses.push_back({live.executor, live.used[0] + live.used[1],
                          std::ssize(live.waiting[0]) + std::ssize(live.waiting[1]), live.started});
      statuses.back().executor.state = live.shown_state();
    }
  }
  return statuses;
}

void Scheduler::set_drained(const ExecutorKey& key, bool drained) {
  core::set_drained(*state_, require_executor(*state_, key), drained);
  settle(*state_);
}

void Scheduler::delete_executor(const ExecutorKey& key) {
  core::LiveExecutor& executor = require_executor(*state_, key);
  if (executor.executor.state != ExecutorState::offline) {
    throw Error(Cause::conflict, Phrase("executor_not_offline",
                                        "executor {id} is not offline; stop it first", key.id));
  }
  forget_executor(*state_, executor);
  settle(*state_);
}

const Watermark& Scheduler::watermark() const { return state_->watermark; }

bool Scheduler::is_behind(const Watermark& watermark) const {
  return core::is_behind(*state_, watermark);
}

void Scheduler::note_rollback() {
  restore_all(*state_, state_->origin.counters.clock);
  settle(*state_);
}

bool Scheduler::is_restored(std::string_view group) const {
  return require_group(*state_, group).restored;
}

JobId Scheduler::job_in_hand() const { return state_->job_in_hand; }

void Scheduler::check_phases() const { core::check_phases(*state_); }

Metrics Scheduler::metrics() const {
  Metrics metrics = state_->metrics;
  metrics.jobs = std::ssize(state_->jobs);
  for (const BacklogStatus& status : backlogs()) {
    metrics.backlog += status.waiting;
    metrics.backlog_bytes += status.bytes;
    if (!status.oldest || job(status.job).spec->paused) continue;
    metrics.backlog_age = std::max(metrics.backlog_age, state_->now.wall - *status.oldest);
  }
  for (const auto& [name, pool] : state_->pools)
    metrics.pool_slots_used += std::ssize(pool.holders);
  for (const auto& [name, group] : state_->groups)
    metrics.pool_waiters += std::ssize(group.waiting_for_pools);
  for (const auto& [name, group] : state_->groups) {
    for (const auto& [id, live] : group.executors) {
      ++metrics.executors[static_cast<std::size_t>(live.shown_state())];
    }
  }
  return metrics;
}

const std::string& Scheduler::installation() const { return state_->installation; }

std::int64_t Scheduler::epoch() const { return state_->epoch; }

std::int64_t Scheduler::announced_epoch() const { return state_->announced_epoch; }

}  // namespace rota
