#pragma once

#include <map>
#include <set>

#include "scheduler/store/backlog_store.hpp"
#include "scheduler/store/queries.hpp"
#include "scheduler/store/usage.hpp"

namespace rota::store {

/// For a row of `runs`: whether it is the last of its job to have failed, timed out or been lost.
const std::string& is_latest_failure();

/// Removes runs, with their logs and flows.
///
/// One frontier moves up the run ids while the runs are too old, and each group has its own, which
/// moves while the group has more than its share. They remove what they pass, except open and
/// waiting runs, those that have ended lately after a long wait, and each job's latest. A sweep
/// goes round behind them, and removes those once they are no longer protected.
///
/// No index leads with the group, so a frontier reads the runs of other groups too. Groups
/// therefore take turns from the lowest frontier up, and those that meet go on together. The
/// further retention is behind, the more of them share each read.
///
/// Runs near a damaged page are passed over.
class RunPruner {
 public:
  struct Situation {
    Now now;
    /// Runs that ended before it are too old.
    Time cut_off;
    /// A later end was stamped by a clock that was far ahead.
    Time implausible;
    RunId aged_to = 0;
    RunId newest = 0;
    ByGroup<RunId> frontiers;
    /// What the groups that are over their share should lose in runs.
    ByGroup<std::int64_t> excess;
  };

  RunPruner(Database& db, BacklogStore& backlog, Removal remove)
      : db_(db), backlog_(backlog), remove_(std::move(remove)) {}

  /// Returns whether more is waiting.
  bool step(Situation situation);

 private:
  /// The run ids above `after`, up to and including `last`.
  struct Stretch {
    RunId after = 0;
    RunId last = 0;
  };
  struct Choice;
  /// Is asked about each run that may go, with its id, its group and what it would free.
  using Wants = std::function<bool(RunId, std::string_view, std::int64_t)>;

  /// Gives `duty`, which returns whether more is waiting, the first stretch after `from` with no
  /// known damage.
  bool around_damage(RunId from, const std::function<bool(Stretch)>& duty);
  /// An empty choice, over as much of the stretch as suits one read.
  Choice begin_choice(Stretch stretch);
  /// Fills it with runs of these groups, and ends it early once they are large.
  void choose(Choice& choice, const Groups& groups, const Wants& wants);
  void remove_chosen(const Choice& choice, Ledger& change);

  bool remove_by_age(Stretch sound);
  RunId last_expired(RunId after);
  /// Removes about `quota` runs at most.
  bool remove_by_size(std::int64_t quota);
  /// Moves the frontiers that are in the stretch, and returns how much work that was, in runs.
  std::int64_t move_frontiers(Stretch sound);
  RunId skip_other_groups(RunId after);
  void forget_blocks(const Choice& choice, RunId reached);
  bool sweep(Stretch sound, RunId frontier);

  Database& db_;
  BacklogStore& backlog_;
  Removal remove_;
  /// Of the step in hand.
  Situation at_;
  /// The groups that have yet to come down to their share in this round.
  std::set<std::string, std::less<>> round_;
  Tick next_round_;
  RunId swept_to_ = 0;
  Tick sweep_began_;
  Tick next_sweep_;
  /// The stretches that are passed over, from their `after` to their `last`.
  std::map<RunId, RunId> damaged_;
};

}  // namespace rota::store
