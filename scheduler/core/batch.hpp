#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/protocol.hpp"
#include "scheduler/core/alert.hpp"
#include "scheduler/core/apply.hpp"
#include "scheduler/core/backfill.hpp"
#include "scheduler/core/backlog.hpp"
#include "scheduler/core/calendar.hpp"
#include "scheduler/core/executor.hpp"
#include "scheduler/core/flow.hpp"
#include "scheduler/core/group.hpp"
#include "scheduler/core/job.hpp"
#include "scheduler/core/pool.hpp"
#include "scheduler/core/run.hpp"

namespace rota {

/// The numbers that never go back.
struct Counters {
  JobId next_job = 1;
  RunId next_run = 1;
  /// Numbers starts, and also lanes and idempotent calls.
  std::int64_t next_sequence = 1;
  /// The wall clock at the last commit.
  Time clock;
};

/// What one leader leaves for the next, and seldom changes.
struct LeaderNotes {
  /// See Scheduler::announced_epoch().
  std::int64_t epoch_jump = 0;
  /// See Zone::fingerprint().
  std::int64_t zone_rules = 0;
};

struct JobChange {
  Job job;
  /// Who made it, for the revision.
  std::string actor;
  /// False when only the names of upstream jobs changed, which makes no revision.
  bool new_revision = true;
};

/// What to add to a group's chart counters for one minute.
struct Tally {
  std::string group;
  Time minute;
  /// A late result takes one from `lost`, so these may be negative.
  OutcomeCounts counts;
  /// Scheduled fires that were handed to an executor, and how late.
  std::int64_t started = 0;
  Duration lateness_sum{};
  Duration lateness_max{};
};

/// Everything that the core decided between two commits. It is stored whole or not at all, and
/// the deletions are applied before the rest.
struct Batch {
  std::int64_t number = 0;
  Counters counters;

  std::vector<std::string> deleted_groups;
  /// Their runs stay until retention takes them.
  std::vector<JobId> deleted_jobs;
  /// Only `group` and `id` are set.
  std::vector<Executor> deleted_executors;
  std::vector<std::string> deleted_pools;
  std::vector<std::string> deleted_calendars;
  /// They are empty.
  std::vector<LaneId> deleted_lanes;

  // A key may appear more than once in these, and then the last one holds. Names may pass from
  // one job to another, so that they are unique only once all of `jobs` is applied.
  std::vector<Group> groups;
  std::vector<JobChange> jobs;
  std::vector<Executor> executors;
  std::vector<Flow> flows;
  std::vector<FlowStep> flow_steps;
  /// The graphs of the flows that start here, and the ended flows that are rerun, as they were.
  /// The store writes those that it does not have.
  std::vector<std::shared_ptr<const FlowShape>> flow_shapes;
  std::vector<FlowGraph> reopened_flows;
  std::vector<FlowReset> flow_resets;
  std::vector<ItemResult> item_results;
  std::vector<StoredCalendar> calendars;
  std::vector<Backfill> backfills;

  /// Each job appears at most once. A new job always has one.
  std::vector<JobStatus> job_statuses;
  /// In order of id. Each run appears at most once in the two lists.
  std::vector<Run> new_runs;
  /// A change never touches `job`, `fire`, `previous`, `number`, `attempt` or `trigger`.
  std::vector<Run> changed_runs;
  /// Never overlapping what is stored.
  std::vector<LogChunk> logs;
  std::vector<OutputPiece> outputs;

  /// Each appears at most once in its list.
  std::vector<StoredPool> pools;
  std::vector<Lane> lanes;
  /// They apply after `lanes`, in order.
  std::vector<LaneChange> lane_changes;
  std::vector<LaneCancellation> lane_cancellations;

  std::vector<IdempotentCall> idempotent_calls;
  std::vector<MembershipChange> membership_changes;
  std::vector<Alert> alerts;
  std::vector<Tally> tallies;

  Staging staging;
  std::optional<LeaderNotes> notes;

  Questions questions;
  /// It changes nothing that must last, so it need not be synced to disk.
  bool only_asks = false;
};

/// The stored state that a core starts from.
struct Snapshot {
  std::string installation;
  /// Higher than that of any earlier leader.
  std::int64_t epoch = 1;
  Counters counters;
  Time created_at;
  LeaderNotes notes;
  /// The rules by which the jobs have just been read, if those are not the ones in `notes`.
  std::optional<std::int64_t> new_zone_rules;
  /// Set if the database is a backup, taken then, that has not been committed to since.
  std::optional<Time> backed_up_at;

  std::vector<Group> groups;
  /// Stand-ins, not yet stored, for groups that jobs name and the database lacks.
  std::vector<Group> remade_groups;
  /// In order of id, with `job_statuses` parallel to it.
  std::vector<Job> jobs;
  std::vector<JobStatus> job_statuses;
  std::vector<Executor> executors;
  std::vector<StoredPool> pools;
  std::vector<StoredCalendar> calendars;
  /// Those that have due times without a fire.
  std::vector<Backfill> unmade_backfills;
  /// In order of id. The runs in lanes are left out.
  std::vector<Run> open_runs;
  /// Those that are not cancelled, in order of id.
  std::vector<Lane> lanes;
  /// In order of id, and apart from them those whose graphs cannot be read.
  std::vector<FlowGraph> running_flows;
  std::vector<Flow> damaged_flows;
  StagedApply staged;
};

}  // namespace rota
