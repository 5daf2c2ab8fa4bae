#pragma once

// Checks a set of job changes as a whole, before any of them is made.

#include <boost/container_hash/hash.hpp>
#include <unordered_set>

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// For a stored counter that an import has moved to the end of the ids.
JobId usable_next_job_id(JobId stored);

/// Gives new jobs their ids, and completes the drafts with stored values and resolved `after`
/// entries. It changes nothing, and no job, group or pool may change while it is at work.
class Planner {
 public:
  /// The one job that a call other than an apply concerns. With neither, a draft is a new job.
  struct Target {
    LiveJob* replaced = nullptr;
    LiveJob* deleted = nullptr;
  };

  /// Without a target it is an apply: drafts replace their namesakes, and errors name their places.
  Planner(State& state, Proposal& proposal, std::optional<Target> target = {});

  /// Goes on for about so many jobs and edges, and returns whether it has finished. Throws an Error
  /// for a clash of names or ids, an unknown group, calendar or upstream job, a pool that is
  /// unknown or closed to a job that uses it, a schedule with no due time left, a cycle, or the
  /// deletion of a job that another waits for.
  bool advance(std::size_t effort = std::numeric_limits<std::int64_t>::max());

  /// These hold once it has finished.
  Rollout rollout;
  /// Roughly what the changes write.
  std::size_t rows = 0;
  JobId next_job_id() const { return next_id_; }

 private:
  using Name = std::pair<std::string_view, std::string_view>;
  struct Planned {
    /// Null for a new job.
    LiveJob* existing = nullptr;
    JobId id = 0;
    JobDraft* draft = nullptr;
    bool ordered = false;
    Sparse<std::vector<Phrase>> warnings;
  };

  // The passes, in order. Each returns false if it must be called again.
  bool check_groups();
  template <void (Planner::*step)(Planned&)>
  bool each_job();
  bool check_pools();
  bool check_calendars();
  bool list_changes();
  bool find_deletions();
  bool list_deletions();

  void index(Planned& job);
  void assign_id(Planned& job);
  void check_and_fill(Planned& job);
  void check_pools_of(Planned& job);
  void resolve_upstream(Planned& job);
  void refuse_cycle(Planned& job);
  void look_at_parents(Planned& job);
  void make_revision(Planned& job);

  const Calendar* calendar_of(const JobSpec& spec) const;

  void check_pool(const Pool& pool);
  void put_in_order(Planned& job);
  Error cycle_error(JobId repeated) const;
  void refuse_orphans(const LiveJob& deleted);
  std::string place_of(std::string_view list, std::size_t index) const;
  /// As the jobs would be after the plan.
  bool is_deleted(const LiveJob& job) const;
  const JobSpec* spec_of(JobId id) const;
  JobId id_of(Name name) const;

  State& state_;
  Proposal& proposal_;
  std::optional<Target> target_;
  std::size_t pass_ = 0;
  std::size_t next_ = 0;
  std::int64_t effort_ = 0;

  JobId next_id_ = state_.counters.next_job;
  std::vector<Planned> jobs_;
  std::unordered_map<Name, Planned*, boost::hash<Name>> by_name_;
  std::unordered_map<JobId, Planned*> by_id_;
  std::set<std::string_view> new_groups_;
  std::set<std::string_view> pruned_;
  std::map<std::string_view, const Pool*> pools_;
  std::map<std::string_view, const Calendar*> calendars_;
  bool changes_stored_ = false;
  /// The walk upstream that is under way: each job, and how many of its edges have been followed.
  std::vector<std::pair<JobId, std::size_t>> path_;
  std::unordered_set<JobId> on_path_;
  std::unordered_set<JobId> acyclic_;
  /// Positions in `jobs_`, each after those of its upstream jobs.
  std::vector<std::size_t> order_;
  std::optional<List<LiveJob, InGroup>::const_iterator> pruning_;
  std::vector<JobId> deletions_;
};

}  // namespace rota::core
