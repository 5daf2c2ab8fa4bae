#pragma once

#include <map>
#include <string>
#include <vector>

#include "scheduler/core/scheduler.hpp"

namespace rota::test {

/// What a store holds, in memory: batches go in, and a snapshot comes out.
struct MemoryStore {
  void commit(const Batch& batch) {
    counters = batch.counters;
    for (const std::string& name : batch.deleted_groups) groups.erase(name);
    for (const JobId id : batch.deleted_jobs) {
      jobs.erase(id);
      statuses.erase(id);
    }
    for (const Executor& gone : batch.deleted_executors) executors.erase({gone.group, gone.id});

    for (const Group& group : batch.groups) groups[group.name] = group;
    for (const JobChange& change : batch.jobs) jobs[change.job.id] = change.job;
    for (const JobStatus& status : batch.job_statuses) statuses[status.job] = status;
    for (const Executor& each : batch.executors) executors[{each.group, each.id}] = each;
    for (const Flow& flow : batch.flows) flows[flow.id].flow = flow;
    for (const FlowStep& step : batch.flow_steps) {
      std::vector<FlowStep>& steps = flows[step.flow].steps;
      if (std::ssize(steps) <= step.position) steps.resize(step.position + 1);
      steps[step.position] = step;
    }
    for (const Run& run : batch.new_runs) runs[run.id] = run;
    for (const Run& run : batch.changed_runs) runs.at(run.id) = run;
    for (const LogChunk& chunk : batch.logs) logs[chunk.run] += chunk.text;
    keys.insert(keys.end(), batch.idempotency_keys.begin(), batch.idempotency_keys.end());
    alerts.insert(alerts.end(), batch.alerts.begin(), batch.alerts.end());
  }

  /// What the next leader starts from.
  Snapshot load() {
    Snapshot snapshot{.installation = "test", .epoch = ++epoch, .counters = counters};
    for (const auto& [name, group] : groups) snapshot.groups.push_back(group);
    for (const auto& [id, job] : jobs) {
      snapshot.jobs.push_back(job);
      snapshot.job_statuses.push_back(statuses.at(id));
    }
    for (const auto& [key, executor] : executors) snapshot.executors.push_back(executor);
    for (const auto& [id, run] : runs) {
      if (run.open) snapshot.open_runs.push_back(run);
    }
    for (const auto& [id, graph] : flows) {
      if (graph.flow.state == RunState::running) snapshot.running_flows.push_back(graph);
    }
    snapshot.idempotency_keys = keys;
    return snapshot;
  }

  std::int64_t epoch = 0;
  Counters counters;
  std::map<std::string, Group> groups;
  std::map<JobId, Job> jobs;
  std::map<JobId, JobStatus> statuses;
  std::map<ExecutorKey, Executor> executors;
  std::map<RunId, Run> runs;
  std::map<RunId, FlowGraph> flows;
  std::map<RunId, std::string> logs;
  std::vector<IdempotencyKey> keys;
  std::vector<Alert> alerts;
};

}  // namespace rota::test
