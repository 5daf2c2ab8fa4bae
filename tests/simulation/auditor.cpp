#include "tests/simulation/auditor.hpp"

#include <algorithm>
#include <deque>
#include <tuple>

namespace rota::simulation {
namespace {

constexpr Duration canary_allowance = 250ms;
/// How long after the scheduler's own trouble the canary may still be catching up.
constexpr Duration recovery_time = 6s;

auto stored_fields(const Run& run) {
  return std::tie(run.state, run.reason, run.executor, run.sequence, run.scheduled_at,
                  run.started_at, run.finished_at, run.message, run.flow, run.shard_total,
                  run.log_size, run.route, run.details, run.lane);
}

}  // namespace

Answers Auditor::commit(const Batch& batch, Tick since) {
  ledger_.check(store_, batch);
  check_flow_changes(batch);
  note_items(batch);
  batch_edits_jobs_ = !batch.jobs.empty() || !batch.deleted_jobs.empty();
  for (const Run& run : batch.changed_runs) check_change(store_.runs.at(run.id), run);
  for (const Run& run : batch.new_runs) {
    require(store_.runs.empty() || run.id > store_.runs.rbegin()->first, Rule::history,
            "the id {} is reused", run.id);
  }
  for (const JobChange& change : batch.jobs) {
    const auto old = store_.jobs.find(change.job.id);
    const auto policy = [](const Job& job) {
      return std::tuple(job.spec->overlap, job.spec->overlap_scope, job.spec->concurrency);
    };
    const Overlap overlap = change.job.spec->overlap;
    if (overlap == Overlap::skip || overlap == Overlap::replace)
      has_had_skip_or_replace_.insert(change.job.id);
    if (old == store_.jobs.end() ? change.job.revision > 1
                                 : policy(old->second) != policy(change.job)) {
      policy_since_[change.job.id] = batch.counters.next_run;
    }
  }

  std::set<RunId> new_flows;
  for (const Flow& flow : batch.flows) {
    if (!store_.flows.contains(flow.id)) new_flows.insert(flow.id);
  }

  std::vector<RunId> newly_sent;
  for (const std::vector<Run>* runs : {&batch.new_runs, &batch.changed_runs}) {
    for (const Run& run : *runs) {
      const bool known =
          store_.runs.contains(run.id) && store_.runs.at(run.id).sequence == run.sequence;
      if (run.state == RunState::running && !known) newly_sent.push_back(run.id);
    }
  }
  for (const StoredPool& each : batch.pools) {
    const auto old = store_.pools.find(each.pool.name);
    if (old == store_.pools.end() || old->second.pool != each.pool)
      edited_pools_.insert(each.pool.name);
  }

  Answers answers = store_.commit(batch);
  if (!batch.lane_cancellations.empty())
    std::erase_if(open_, [&](RunId id) { return !store_.runs.at(id).open; });
  if (!batch_edits_jobs_) {
    for (const RunId id : new_flows) {
      check_graph(store_.flows.at(id));
      check_new_flow(store_.flows.at(id).flow);
    }
  }
  for (const Run& run : batch.new_runs) check_new(run);
  for (const std::vector<Run>* runs : {&batch.new_runs, &batch.changed_runs}) {
    for (const Run& run : *runs) {
      world_.trace("  run {} job {} fire {} flow {} due {} x{} {} {} on '{}' seq {}{}{}: {}",
                   run.id, run.job, run.fire, run.flow, format_time(run.scheduled_at),
                   run.details->count, name_of(run.state), name_of(run.reason), run.executor,
                   run.sequence, run.details->held ? " held" : "", run.open ? "" : " closed",
                   run.message);
      store_.runs.at(run.id).open ? void(open_.insert(run.id)) : void(open_.erase(run.id));
      if (is_finished(run.state)) finished_since_.emplace(run.id, since);
      check_outcome(run);
      check_requested(run);
      if (since > world_.disturbed_until + recovery_time) check_canary(run);
    }
  }
  for (const FlowStep& step : batch.flow_steps) {
    check_step(store_.flows.at(step.flow).steps.at(step.position));
  }
  check_backlog();
  check_pools(batch, newly_sent);
  for (const RunId id : newly_sent) check_start(batch, store_.runs.at(id));
  return answers;
}

void Auditor::check_change(const Run& before, const Run& after) const {
  const bool late_result = before.state == RunState::lost && after.state >= RunState::succeeded &&
                           after.state <= RunState::timed_out;
  require(!is_finished(before.state) || after.state == before.state || late_result,
          Rule::finished_stays_finished, "run {} went from {} to {}", after.id,
          name_of(before.state), name_of(after.state));
  require(before.open || !after.open, Rule::finished_stays_finished, "run {} reopened", after.id);
  if (!outcomes_.contains(after.id)) return;
  require(after.scheduled_at == before.scheduled_at && after.executor == before.executor &&
              after.state != RunState::pending,
          Rule::starts_at_most_once, "run {} has begun, yet was handed on", after.id);
}

void Auditor::check_new(const Run& run) {
  require(!cancelled_fires_.contains(run.fire), Rule::finished_stays_finished,
          "run {} belongs to a cancelled fire", run.id);
  const Run* previous = run.previous != 0 ? &store_.runs.at(run.previous) : nullptr;
  require(previous != nullptr ? previous->job == run.job && previous->number + 1 == run.number
                              : run.number == 1,
          Rule::history, "run {} breaks its job's chain", run.id);
  std::vector<RunId>& siblings = runs_of_fire_[run.fire];
  int attempts = 0;
  for (const RunId id : siblings) {
    const Run& earlier = store_.runs.at(id);
    if (earlier.shard_index != run.shard_index) continue;
    ++attempts;
    require(is_finished(earlier.state), Rule::starts_at_most_once,
            "run {} retries run {}, which has not ended", run.id, id);
  }
  require(run.attempt == attempts + 1, Rule::starts_at_most_once, "run {} repeats an attempt",
          run.id);
  siblings.push_back(run.id);
  if (run.flow != 0 && run.id == run.fire) check_step_fire(run);
}

void Auditor::check_outcome(const Run& run) const {
  const auto task = outcomes_.find(run.id);
  const bool began = task != outcomes_.end();
  require(run.state != RunState::succeeded || (began && task->second == Outcome::succeeded) ||
              run.details->message_code == "no_items",
          Rule::history, "run {} is said to have succeeded", run.id);
  require(run.state != RunState::skipped || !began, Rule::history,
          "run {} is said to be skipped, but it began", run.id);
  require(run.open || is_finished(run.state), Rule::liveness, "run {} closed unfinished", run.id);
  const bool needs_reason =
      (run.state == RunState::pending && run.lane == 0) || run.state == RunState::skipped;
  require(!needs_reason || (run.reason != Reason::none && !run.message.empty()), Rule::history,
          "run {} does not say why it is {}", run.id, name_of(run.state));
}

bool Auditor::calm_since(Time due) const {
  return world_.steady() - (world_.wall() - due) > world_.disturbed_until + recovery_time;
}

void Auditor::check_canary(const Run& run) const {
  const auto job = store_.jobs.find(run.job);
  if (job == store_.jobs.end() || job->second.spec->name != canary) return;
  const bool excused = run.reason == Reason::overload || run.reason == Reason::paused ||
                       !calm_since(run.scheduled_at);
  require(excused || run.state == RunState::running || run.state == RunState::succeeded,
          Rule::no_job_delays_another, "the canary's run {} is {}", run.id, name_of(run.state));
}

void Auditor::compare(const Scheduler& core) const {
  constexpr Rule rule = Rule::acknowledged_is_stored;
  Metrics levels;
  for (const RunId id : open_) {
    const Run& stored = store_.runs.at(id);
    const Run* live = core.find_run(id);
    require(live != nullptr || stored.lane != 0, Rule::liveness,
            "run {} is open, but the core does not know it", id);
    require(live == nullptr || stored_fields(*live) == stored_fields(stored), rule,
            "run {} changed unstored", id);
    levels.pending += stored.state == RunState::pending ? 1 : 0;
    levels.running += stored.state == RunState::running ? 1 : 0;
  }
  for (const auto& [id, job] : store_.jobs) {
    const JobStatus& stored = store_.statuses.at(id);
    require(core.find_job(id) != nullptr && core.job(id).spec == job.spec, rule,
            "job {} changed unstored", id);
    const JobStatus& live = core.job_status(id);
    require(live.next_due == stored.next_due && live.counts == stored.counts &&
                live.last_run == stored.last_run && live.trouble == stored.trouble &&
                live.marks == stored.marks,
            rule, "the status of job {} changed unstored", id);
    check_calendar(job, core.now().wall);
  }
  check_waiting(core);
  const Metrics metrics = core.metrics();
  require(metrics.pending == levels.pending && metrics.running == levels.running &&
              metrics.jobs == std::ssize(store_.jobs),
          Rule::history, "the metrics disagree with the store");
}

// Later events would get a forgotten run going, and so hide it from the check of liveness.
void Auditor::check_waiting(const Scheduler& core) const {
  if (world_.steady() <= world_.disturbed_until + recovery_time ||
      core.next_wake() <= world_.steady())
    return;
  std::map<JobId, std::vector<const Run*>> active;
  std::deque<Run> shown;
  for (const RunId id : open_) {
    const Run& run = shown.emplace_back(store_.shown(id, core.now().wall));
    const bool is_idle = run.reason == Reason::delayed ||
                         (run.reason == Reason::paused && !fan_out_of_fire_.contains(run.fire));
    if ((!is_finished(run.state) && !is_idle) || run.details->held) active[run.job].push_back(&run);
  }
  for (const auto& [job, runs] : active) {
    const auto waits_for_another = [](const Run* run) { return run->reason == Reason::overlap; };
    require(!std::ranges::all_of(runs, waits_for_another), Rule::liveness,
            "the runs of job {} wait for each other", job);
    const Run& run = *runs.front();
    const bool lacks_executor = run.reason == Reason::no_slot || run.reason == Reason::no_executor;
    if (runs.size() > 1 || !lacks_executor || run.choice != Choice::first ||
        !run.details->executors.empty() || store_.jobs.at(job).spec->name == canary) {
      continue;
    }
    for (const ExecutorStatus& each : core.executors(run.group)) {
      const Executor& executor = each.executor;
      const auto has_run = [&, id = job](const Assigned& other) { return other.job == id; };
      const bool could_start =
          executor.state == ExecutorState::online && each.running < executor.profile->slots &&
          (run.executor.empty() || run.executor == executor.id) &&
          std::ranges::none_of(core.assigned_to({run.group, executor.id}), has_run);
      require(!could_start, Rule::liveness, "run {} waits, but {} has room", run.id, executor.id);
    }
  }
}

void Auditor::check_history() const {
  check_backfills();
  std::map<JobId, OutcomeCounts> counts;
  for (const auto& [id, run] : store_.runs) counts[run.job][run.state] += run.details->count;
  for (const auto& [id, status] : store_.statuses) {
    require(status.counts == counts[id], Rule::history, "job {} has the wrong counters", id);
  }
  for (const auto& [id, log] : store_.logs) {
    require(log == fmt::format("log of {}", id), Rule::history, "run {} has the wrong log", id);
  }
}

void Auditor::sent(const std::string& executor, const Start& start) const {
  const auto stored = store_.runs.find(start.run);
  require(stored != store_.runs.end() && stored->second.state == RunState::running &&
              stored->second.executor == executor && stored->second.sequence == start.sequence,
          Rule::starts_at_most_once, "run {} was sent to {} uncommitted", start.run, executor);
}

void Auditor::task_began(const std::string& executor, const Start& start) {
  world_.trace("{} begins run {}", executor, start.run);
  require(outcomes_.emplace(start.run, std::nullopt).second, Rule::starts_at_most_once,
          "run {} began again, on {}", start.run, executor);
  const Run& run = store_.runs.at(start.run);
  check_outcome(run);
  check_overlap(executor, run);
  check_inputs(run, start);
  check_item(run, start);
  check_request(run, start);
  going_[start.run] = {executor, start.timeout > 0ms};
  if (start.job_name != canary || !calm_since(start.scheduled_at)) return;
  require(world_.wall() - start.scheduled_at <= canary_allowance, Rule::no_job_delays_another,
          "the canary's run {} began late", start.run);
}

void Auditor::task_ended(RunId run, std::optional<Outcome> outcome) {
  world_.trace("run {} ends: {}", run, outcome ? name_of(*outcome) : "killed");
  going_.erase(run);
  outcomes_.at(run) = outcome;
}

/// The exceptions that docs/guarantees.md lists.
bool Auditor::may_be_overlapped(const Run& run) const {
  if (!is_finished(run.state)) return false;
  const auto task = going_.find(run.id);
  const bool has_timeout = task != going_.end() ? task->second.has_timeout : true;
  return released_.contains(run.id) || (has_timeout && run.state != RunState::cancelled) ||
         world_.steady() >= finished_since_.at(run.id) + settings_.lost_hold;
}

void Auditor::check_overlap(const std::string& executor, const Run& run) const {
  const auto job = store_.jobs.find(run.job);
  if (job == store_.jobs.end() || job->second.spec->overlap == Overlap::allow) return;
  const auto since = policy_since_.find(run.job);
  std::set<RunId> fires;
  for (const auto& [id, task] : going_) {
    const Run& other = store_.runs.at(id);
    if (other.job != run.job || other.fire == run.fire) continue;
    if (job->second.spec->overlap_scope == OverlapScope::executor && task.executor != executor) {
      continue;
    }
    if (since != policy_since_.end() && std::min(run.fire, other.fire) < since->second) continue;
    // A start that was held up can arrive after its own run was given up on.
    if (!may_be_overlapped(other) && !may_be_overlapped(run)) fires.insert(other.fire);
    require(std::ssize(fires) < job->second.spec->concurrency, Rule::overlap,
            "run {} began on {} while run {} was going on {}", run.id, executor, id, task.executor);
  }
}

void Auditor::result_acknowledged(const Result& result) const {
  if (result.outcome == Outcome::refused) return;
  const RunState state = store_.runs.at(result.run).state;
  const RunState reported = result.outcome == Outcome::succeeded ? RunState::succeeded
                            : result.outcome == Outcome::failed  ? RunState::failed
                                                                 : state;
  // The scheduler may have ended it first.
  require(is_finished(state) &&
              (state == reported || state == RunState::cancelled || state == RunState::timed_out),
          Rule::acknowledged_is_stored, "run {}'s result was acknowledged, but it is {}",
          result.run, name_of(state));
}

void Auditor::cancel_acknowledged(RunId fire) {
  cancelled_fires_.insert(fire);
  for (const RunId id : runs_of_fire_.at(fire)) {
    require(is_finished(store_.runs.at(id).state), Rule::acknowledged_is_stored,
            "run {} goes on after its cancellation was acknowledged", id);
  }
}

}  // namespace rota::simulation
