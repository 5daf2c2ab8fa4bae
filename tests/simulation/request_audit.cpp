// The Auditor's checks of requested work and of pools.

#include <algorithm>

#include "tests/simulation/auditor.hpp"

namespace rota::simulation {
namespace {

/// By what is stored: a fire that was recalled or split, or that has a flow, has started.
bool is_waiting(const Run& run) {
  return run.state == RunState::pending && run.id == run.fire && run.flow == 0 &&
         run.choice != Choice::next && (run.route != Route::broadcast || run.executor.empty());
}

}  // namespace

FireKind Auditor::kind_of(const Run& run) const {
  if (run.trigger == Trigger::flow) {
    const Run& root = store_.runs.at(run.flow);
    // Which steps came after a rerun is not known here, and a scheduled one is held to least.
    return root.trigger == Trigger::flow ? FireKind::scheduled : kind_of(root);
  }
  if (run.trigger == Trigger::schedule) return FireKind::scheduled;
  return run.trigger == Trigger::manual ? FireKind::triggered : FireKind::replayed;
}

void Auditor::check_requested(const Run& run) const {
  const FireKind kind = kind_of(run);
  if (kind == FireKind::scheduled || run.attempt > 1) return;
  // A batch that deletes a job does not show its last edits.
  const bool meets_overlap =
      kind == FireKind::triggered &&
      (has_had_skip_or_replace_.contains(run.job) || !store_.jobs.contains(run.job));
  const std::string& code = run.details->message_code;
  bool asked = true;
  if (run.state == RunState::cancelled) {
    asked =
        code == "cancelled_by" || code == "job_deleted" || (code == "replaced" && meets_overlap);
  } else if (run.state == RunState::skipped) {
    asked = run.reason == Reason::upstream || (run.reason == Reason::overlap && meets_overlap) ||
            (run.reason == Reason::expired && run.details->expires_at &&
             run.details->expires_at <= run.finished_at) ||
            (run.reason == Reason::no_executor && !run.details->executors.empty());
  }
  require(asked, Rule::accepted_work_runs, "run {} was dropped: {}", run.id, run.message);
}

void Auditor::check_backlog() const {
  std::map<LaneId, std::int64_t> counts;
  std::set<JobKey> keys;
  for (const RunId id : open_) {
    const Run& run = store_.runs.at(id);
    require(!is_waiting(run) || run.details->key.empty() ||
                keys.insert({run.job, run.details->key}).second,
            Rule::keys, "run {} waits with the key of another", id);
    if (run.lane == 0) continue;
    ++counts[run.lane];
    const auto lane = store_.lanes.find(run.lane);
    const Position position{due_time_of(run), id};
    require(
        lane != store_.lanes.end() && lane->second.head <= position &&
            store_.orders.at({run.lane, LaneOrder::by_due_time}).contains(position) &&
            (!run.details->expires_at ||
             (lane->second.first_expiry && lane->second.first_expiry <= run.details->expires_at)),
        Rule::accepted_work_runs, "run {} could not be found in its lane", id);
  }
  for (const auto& [id, lane] : store_.lanes) {
    require(lane.count == counts[id], Rule::accepted_work_runs, "lane {} miscounts its fires", id);
  }
}

void Auditor::fire_acknowledged(RunId fire, std::int64_t request, Time due) {
  require(store_.runs.contains(fire), Rule::acknowledged_is_stored,
          "run {} was acknowledged, but is not stored", fire);
  requests_[fire] = {request, due};
}

void Auditor::check_request(const Run& run, const Start& start) const {
  const auto request = requests_.find(run.fire);
  if (request == requests_.end()) return;
  // A crash may have taken the answer to a later replacement, but not the replacement.
  const std::int64_t params = std::stoll(start.params);
  require(params >= request->second.number, Rule::keys,
          "run {} began with parameters that were replaced", run.id);
  require(params > request->second.number || run.started_at >= request->second.due ||
              world_.clock_has_stepped,
          Rule::accepted_work_runs, "run {} began early", run.id);
}

void Auditor::key_was_free(const JobKey& key, RunId below) const {
  for (const RunId id : open_) {
    const Run& run = store_.runs.at(id);
    require(id >= below || !is_waiting(run) || run.job != key.job || run.details->key != key.key,
            Rule::keys, "run {} waits, though its key was said to be free", id);
  }
}

void Auditor::has_not_begun(RunId fire) const {
  require(!outcomes_.contains(fire), Rule::keys, "run {} had begun when it was said to be waiting",
          fire);
}

void Auditor::check_pools(const Batch& batch, const std::vector<RunId>& newly_sent) {
  std::set<std::string> entered;
  for (const RunId id : newly_sent) {
    const Run& run = store_.runs.at(id);
    const auto job = store_.jobs.find(run.job);
    pools_of_[id] = job != store_.jobs.end() && job->second.revision == run.revision
                        ? job->second.spec->options->pools
                        : std::vector<std::string>();
    for (const std::string& name : pools_of_[id]) {
      entered.insert(name);
      if (!world_.clock_has_stepped) pool_starts_[name].insert(*run.started_at);
    }
  }
  for (const std::string& name : entered) {
    const Pool& pool = store_.pools.at(name).pool;
    // The batch may have sent runs before it lowered a bound.
    if (edited_pools_.erase(name) > 0) {
      pool_starts_[name].clear();
      continue;
    }
    const auto holds = [&](RunId id) {
      const Run& run = store_.runs.at(id);
      return (run.state == RunState::running || run.details->held) &&
             std::ranges::count(pools_of_[id], name) > 0;
    };
    require(!pool.slots || std::ranges::count_if(open_, holds) <= *pool.slots, Rule::pools,
            "the pool {} has too many runs after batch {}", name, batch.number);
    const std::multiset<Time>& starts = pool_starts_[name];
    if (!pool.rate || starts.empty()) continue;
    require(std::distance(starts.upper_bound(*starts.rbegin() - pool.rate->per), starts.end()) <=
                pool.rate->count,
            Rule::pools, "the pool {} starts runs too fast", name);
  }
}

}  // namespace rota::simulation
