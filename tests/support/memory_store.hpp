#pragma once

#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "scheduler/core/scheduler.hpp"

namespace rota::test {

/// What a store holds, in memory: batches go in, and a snapshot comes out.
struct MemoryStore {
  Answers commit(const Batch& batch) {
    counters = batch.counters;
    notes = batch.notes.value_or(notes);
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
    for (const auto& shape : batch.flow_shapes) shapes.emplace(shape->id, shape);
    for (const Flow& flow : batch.flows) {
      if (!flows.contains(flow.id)) flows[flow.id] = FlowGraph::of(flow, shapes.at(flow.shape));
      flows[flow.id].flow = flow;
    }
    for (const FlowStep& step : batch.flow_steps) flows.at(step.flow).at(step.position) = step;
    for (const FlowReset& reset : batch.flow_resets) flows.at(reset.flow).apply(reset);
    for (const ItemResult& each : batch.item_results) items[{each.fan_out, each.index}] = each;
    for (const OutputPiece& piece : batch.outputs) outputs[piece.run] += piece.text;
    for (const Backfill& backfill : batch.backfills) backfills[backfill.ref.id] = backfill;
    for (const std::string& name : batch.deleted_calendars) calendars.erase(name);
    for (const StoredCalendar& each : batch.calendars) calendars[each.calendar.name] = each;
    if (batch.staging.clears) staged = {};
    staged.changes.insert(staged.changes.end(), batch.staging.adds.begin(),
                          batch.staging.adds.end());
    if (batch.staging.accepted_by) staged.accepted_by = batch.staging.accepted_by;
    for (const Run& run : batch.new_runs) runs[run.id] = run;
    for (const Run& run : batch.changed_runs) runs.at(run.id) = run;
    for (const LogChunk& chunk : batch.logs) logs[chunk.run] += chunk.text;
    for (const IdempotentCall& call : batch.idempotent_calls) idempotent_calls[call.name] = call;
    for (const std::string& name : batch.deleted_pools) pools.erase(name);
    for (const StoredPool& stored : batch.pools) pools[stored.pool.name] = stored;
    alerts.insert(alerts.end(), batch.alerts.begin(), batch.alerts.end());
    commit_lanes(batch);
    return answer(batch.questions);
  }

  void commit_lanes(const Batch& batch) {
    for (const LaneId id : batch.deleted_lanes) lanes.erase(id);
    for (const Lane& lane : batch.lanes) lanes[lane.id] = lane;
    for (const LaneChange& change : batch.lane_changes) {
      std::set<Position>& order = orders[{change.lane, change.order}];
      const bool changed =
          change.enters ? order.insert(change.position).second : order.erase(change.position) > 0;
      if (!changed) throw std::logic_error("a change of a lane does not fit what is stored");
    }
    for (const Run& run : batch.new_runs) {
      if (!run.details->key.empty() && run.id == run.fire)
        newest_by_key[{run.job, run.details->key}] = run.id;
    }
    for (const LaneCancellation& cancellation : batch.lane_cancellations) {
      for (const Position& position : orders[{cancellation.lane, LaneOrder::by_due_time}]) {
        apply_cancellation(runs.at(position.run), cancellation);
      }
      lanes.erase(cancellation.lane);
    }
  }

  Answers answer(const Questions& questions) {
    Answers answers;
    const auto give = [&](const Run& run) {
      if (run.lane != 0) answers.runs.push_back(run);
    };
    for (const LaneRead& read : questions.reads) {
      const std::set<Position>& order = orders[{read.lane, read.order}];
      auto next = order.lower_bound(read.from);
      for (std::size_t left = read.limit; left > 0 && next != order.end() && next->at <= read.until;
           --left) {
        give(runs.at(next++->run));
      }
      answers.read_ends.push_back(
          {read.lane, read.order, next == order.end() ? std::nullopt : std::optional(*next)});
    }
    for (const RunId fire : questions.fires) {
      for (auto run = runs.lower_bound(fire); run != runs.end(); ++run) {
        if (run->second.fire == fire) give(run->second);
      }
    }
    for (const JobKey& key : questions.keys) {
      if (newest_by_key.contains(key)) give(runs.at(newest_by_key.at(key)));
    }
    for (const JobKey& name : questions.idempotency_keys) {
      if (idempotent_calls.contains(name))
        answers.idempotent_calls.push_back(idempotent_calls.at(name));
    }
    for (const ItemRead& read : questions.items) answers.items.push_back(read_items(read));
    return answers;
  }

  std::string output_of(const StoredOutput& output) const {
    if (!output.of_items) return outputs.at(output.source);
    std::string text;
    for (auto item = items.lower_bound({output.source, 0});
         item != items.end() && item->first.first == output.source; ++item) {
      const ItemResult& result = item->second;
      const std::string& part = result.output_size > 0 ? outputs.at(result.run) : result.output;
      if (!part.empty()) text.append(text.empty() ? "" : "\n").append(part);
    }
    return text;
  }

  ItemAnswer read_items(const ItemRead& read) const {
    ItemAnswer answer{read.fire};
    if (read.list) {
      const std::string text = output_of(*read.list);
      answer.part.text = text.substr(read.from.offset, std::min(read.most_bytes, bytes_in_answer));
      const std::int64_t end = read.from.offset + std::ssize(answer.part.text);
      if (end < std::ssize(text)) answer.part.next = {.offset = end};
      return answer;
    }
    for (auto item = items.lower_bound({read.fan_out, read.from.item});
         item != items.end() && item->first.first == read.fan_out && answer.unsuccessful.size() < 2;
         ++item) {
      if (item->second.state != RunState::succeeded) answer.unsuccessful.push_back(item->second);
    }
    return answer;
  }

  /// As a query would give it.
  Run shown(RunId id, Time now) const {
    Run run = runs.at(id);
    if (run.lane != 0) explain_waiting(run, lanes.at(run.lane), now);
    return run;
  }

  Rerun to_rerun(RunId id) const {
    const Run& run = runs.at(id);
    return {run, run.flow != 0 ? std::make_shared<FlowGraph>(flows.at(run.flow)) : nullptr};
  }

  /// What the next leader starts from.
  Snapshot load() {
    Snapshot snapshot{.installation = "test",
                      .epoch = ++epoch,
                      .counters = counters,
                      .created_at = created_at,
                      .notes = notes};
    for (const auto& [name, group] : groups) snapshot.groups.push_back(group);
    for (const auto& [id, job] : jobs) {
      snapshot.jobs.push_back(job);
      snapshot.job_statuses.push_back(statuses.at(id));
    }
    for (const auto& [key, executor] : executors) snapshot.executors.push_back(executor);
    for (const auto& [id, run] : runs) {
      if (!run.open || run.lane != 0) continue;
      snapshot.open_runs.push_back(run);
    }
    for (const auto& [id, graph] : flows) {
      if (graph.flow.state == RunState::running) snapshot.running_flows.push_back(graph);
    }
    for (const auto& [id, lane] : lanes) snapshot.lanes.push_back(lane);
    for (const auto& [name, stored] : pools) snapshot.pools.push_back(stored);
    for (const auto& [name, stored] : calendars) snapshot.calendars.push_back(stored);
    for (const auto& [id, backfill] : backfills) {
      if (!backfill.unmade.empty()) snapshot.unmade_backfills.push_back(backfill);
    }
    snapshot.staged = staged;
    return snapshot;
  }

  std::int64_t epoch = 0;
  Counters counters;
  Time created_at = parse_time("2027-01-01T00:00:00Z");
  LeaderNotes notes;
  std::map<std::string, Group> groups;
  std::map<JobId, Job> jobs;
  std::map<JobId, JobStatus> statuses;
  std::map<ExecutorKey, Executor> executors;
  std::map<RunId, Run> runs;
  std::map<RunId, FlowGraph> flows;
  std::map<std::int64_t, std::shared_ptr<const FlowShape>> shapes;
  StagedApply staged;
  std::map<RunId, std::string> logs;
  std::map<std::string, StoredPool> pools;
  std::map<LaneId, Lane> lanes;
  std::map<std::pair<LaneId, LaneOrder>, std::set<Position>> orders;
  std::map<JobKey, RunId> newest_by_key;
  std::map<JobKey, IdempotentCall> idempotent_calls;
  std::vector<Alert> alerts;
  std::map<std::pair<RunId, std::int32_t>, ItemResult> items;
  std::map<RunId, std::string> outputs;
  std::map<BackfillId, Backfill> backfills;
  std::map<std::string, StoredCalendar> calendars;
  /// Few, so that short lists take several reads.
  std::size_t bytes_in_answer = 3000;
};

}  // namespace rota::test
