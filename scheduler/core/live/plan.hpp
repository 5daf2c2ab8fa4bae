#pragma once

// Checks a set of job changes as a whole, before any of them is made.

#include <unordered_set>

#include "scheduler/core/live/state.hpp"

namespace rota::core {

struct PlannedJob {
  /// Null for a new job.
  LiveJob* existing = nullptr;
  JobId id = 0;
  JobDraft draft;
};

struct Plan {
  std::vector<PlannedJob> jobs;
  std::unordered_set<JobId> deletions;
  /// Groups that the same request creates.
  std::set<std::string, std::less<>> new_groups;
  /// Pools that the same request creates or replaces.
  std::vector<Pool> pools;
  /// Set by complete_plan(): the id for the next new job, once the plan is carried out.
  JobId next_job = 0;
  /// Whether errors name a job by its place in a list.
  bool is_list = false;
};

/// For a stored counter that an import has moved to the end of the ids.
JobId usable_next_job_id(JobId stored);

/// Gives new jobs their ids, and completes the drafts with stored values and resolved `after`
/// entries. Throws an Error for a clash of names or ids, an unknown group or upstream job, a pool
/// that is unknown or closed to a job that uses it, a schedule with no due time left, a cycle, or
/// the deletion of a job that another waits for.
void complete_plan(State& state, Plan& plan);

}  // namespace rota::core
