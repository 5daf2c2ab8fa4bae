#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "tests/simulation/due_ledger.hpp"
#include "tests/simulation/world.hpp"
#include "tests/support/memory_store.hpp"

namespace rota::simulation {

/// The name of the job, and of its executor, that no fault is aimed at.
inline constexpr std::string_view canary = "canary";

/// Sees every commit and what really happens on the executors, and throws a Violation when they
/// break a rule.
class Auditor {
 public:
  Auditor(World& world, const Settings& settings) : world_(world), settings_(settings) {}

  const test::MemoryStore& store() const { return store_; }
  Snapshot load() { return store_.load(); }
  DueLedger& ledger() { return ledger_; }
  const std::set<RunId>& open_runs() const { return open_; }
  std::size_t executions() const { return outcomes_.size(); }

  /// Checks the batch and stores it. Nothing in it was decided before `since`.
  Answers commit(const Batch& batch, Tick since);
  /// With nothing uncommitted, the core and the store must agree.
  void compare(const Scheduler& core) const;
  /// Checks what can only be judged once everything has ended.
  void check_history() const;

  void sent(const std::string& executor, const Start& start) const;
  void task_began(const std::string& executor, const Start& start);
  /// Without an outcome, it was killed with its executor.
  void task_ended(RunId run, std::optional<Outcome> outcome);
  void result_acknowledged(const Result& result) const;

  /// An operator has said that this run need not count for `overlap`.
  void released(RunId run) { released_.insert(run); }
  void flow_rerun(RunId flow) { ++reruns_[flow]; }
  void cancel_acknowledged(RunId fire);
  /// Requests are numbered, and have their number as their parameters.
  void fire_acknowledged(RunId fire, std::int64_t request, Time due);
  /// A caller has been told that the fire was still waiting.
  void has_not_begun(RunId fire) const;
  /// A caller has been told that no fire with an id below this waits with the key any more.
  void key_was_free(const JobKey& key, RunId below) const;

 private:
  void check_change(const Run& before, const Run& after) const;
  void check_new(const Run& run);
  void check_outcome(const Run& run) const;
  void check_canary(const Run& run) const;
  void check_waiting(const Scheduler& core) const;
  void check_overlap(const std::string& executor, const Run& run) const;
  bool may_be_overlapped(const Run& run) const;
  bool calm_since(Time due) const;

  void check_graph(const FlowGraph& graph) const;
  void check_flow_changes(const Batch& batch) const;
  void check_step_fire(const Run& first);
  void check_step(const FlowStep& step) const;
  void check_inputs(const Run& run, const Start& start) const;

  FireKind kind_of(const Run& run) const;
  void check_requested(const Run& run) const;
  void check_backlog() const;
  void check_request(const Run& run, const Start& start) const;
  void check_pools(const Batch& batch, const std::vector<RunId>& newly_sent);

  /// Before the batch is stored.
  void note_items(const Batch& batch);
  void check_item(const Run& run, const Start& start);
  void check_fan_out(const FlowStep& step) const;
  void check_join(const FlowGraph& graph, const FlowStep& step, const Run& first);
  void check_new_flow(const Flow& flow) const;
  void check_start(const Batch& batch, const Run& run) const;
  void check_calendar(const Job& job, Time now) const;
  void check_backfills() const;

  struct Request {
    std::int64_t number = 0;
    Time due;
  };

  struct Task {
    std::string executor;
    bool has_timeout = false;
  };

  World& world_;
  Settings settings_;
  test::MemoryStore store_;
  DueLedger ledger_;
  std::set<RunId> open_;
  std::map<RunId, std::vector<RunId>> runs_of_fire_;
  std::map<RunId, Tick> finished_since_;

  std::map<RunId, Task> going_;
  /// Of every task that began.
  std::map<RunId, std::optional<Outcome>> outcomes_;

  /// A change of `overlap` binds the fires that come after it.
  std::map<JobId, RunId> policy_since_;
  std::set<RunId> released_;
  std::set<RunId> cancelled_fires_;
  std::map<RunId, Request> requests_;
  std::set<JobId> has_had_skip_or_replace_;
  std::map<RunId, std::vector<std::string>> pools_of_;
  std::set<std::string> edited_pools_;
  std::map<std::string, std::multiset<Time>> pool_starts_;
  std::map<RunId, int> reruns_;
  std::map<RunId, RunId> fan_out_of_fire_;
  std::map<RunId, std::set<std::int32_t>> succeeded_items_;
  /// By fan-out and index: the first run id after it was known to have succeeded, and its text.
  std::map<std::pair<RunId, std::int32_t>, RunId> done_items_;
  std::map<std::pair<RunId, std::int32_t>, std::string> item_texts_;
  /// For `join: all`, at least the upstream jobs that have ended as asked since each last fired.
  /// By job, and for backfills by date.
  std::map<std::pair<JobId, std::string>, std::set<JobId>> arrived_;
  bool batch_edits_jobs_ = false;
  std::map<std::pair<RunId, JobId>, int> step_fires_;
};

}  // namespace rota::simulation
