#pragma once

// Changing many jobs at once, all or nothing.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/core/group.hpp"
#include "scheduler/core/job.hpp"
#include "scheduler/core/pool.hpp"

namespace rota {

namespace core {
class Planner;
}

struct ApplyRequest {
  /// Created or replaced first. An empty token keeps the stored one, and a new group needs one.
  std::vector<Group> groups;
  /// Created or replaced next.
  std::vector<Pool> pools;
  std::vector<Calendar> calendars;
  std::vector<JobDraft> jobs;
  /// Groups whose jobs are deleted unless `jobs` names them.
  std::vector<std::string> prune;
  bool dry_run = false;
  std::string actor;
};

/// One job of an apply. `before` is absent if it was created and `after` if it was deleted.
/// Their specs are the same pointer if it was unchanged.
struct Applied {
  std::optional<Job> before;
  std::optional<Job> after;
  /// What is legal in it, but probably not meant.
  Sparse<std::vector<Phrase>> warnings;
};

/// Changes to jobs, in an order in which each can be made by itself. A job without a spec is to be
/// deleted.
using JobChanges = std::vector<Job>;

/// An apply on its way through Scheduler::look_up(), which checks a large one a part at a time.
/// Other edits wait for it meanwhile. Dropping it before it is accepted changes nothing.
struct Proposal {
  ApplyRequest request;
  /// The caller's own checks, which may throw Error: one before all else, and one for each job.
  std::function<void()> vet;
  std::function<void(const JobDraft&)> vet_job;
  /// How many more bytes the store can take, if that is known. A large apply that needs more is
  /// refused.
  std::optional<std::int64_t> room;
  /// Whole once look_up() agrees: `request.jobs` in order, then the pruned ones.
  std::vector<Applied> applied;

  // The core's own.
  std::shared_ptr<core::Planner> planner;
  std::size_t staged = 0;
  bool accepted = false;
};

/// What a batch does with the stored copy of a large apply, from which a crash cannot tear it.
struct Staging {
  /// Comes first.
  bool clears = false;
  /// The next changes, and how many there are with them.
  JobChanges adds;
  std::size_t added = 0;
  /// From here on, a new leader makes the changes that are left.
  std::optional<std::string> accepted_by;
  /// So many have been made.
  std::size_t done = 0;

  bool empty() const { return !clears && adds.empty() && !accepted_by && done == 0; }
};

/// What is left of a large apply in the store. Its first changes may have been made.
struct StagedApply {
  JobChanges changes;
  std::optional<std::string> accepted_by;
};

}  // namespace rota
