#pragma once

#include <map>
#include <optional>

#include "scheduler/core/batch.hpp"
#include "scheduler/store/backlog_store.hpp"
#include "scheduler/store/database.hpp"
#include "scheduler/store/queries.hpp"
#include "scheduler/store/store.hpp"

namespace rota::store {

/// What a batch adds to the two budgets. A run counts from when it closes.
Usage usage_of(const Batch& batch, sql::Dialect dialect);

/// Removes history in small steps.
///
/// A frontier moves up the run ids while the history is too old or too large, and removes what it
/// passes, except open and waiting runs, those that have ended lately after a long wait, and each
/// job's latest. A sweep goes round behind it, and removes those
/// once they are no longer protected.
///
/// Each duty has its own transaction, so a damaged page holds up only the duty that meets it. Runs
/// near such a page are passed over.
class Pruner {
 public:
  /// Runs its argument in a transaction, and throws if the lead is lost.
  using Transact = std::function<void(const std::function<void()>&)>;

  Pruner(Database& db, BacklogStore& backlog, Retention limits, Transact transact)
      : db_(db), backlog_(backlog), limits_(limits), transact_(std::move(transact)) {}

  /// Returns whether more is waiting.
  bool step(Now now);

 private:
  /// The run ids above `after`, up to and including `last`.
  struct Stretch {
    RunId after = 0;
    RunId last = 0;
    bool full = false;
  };

  /// Runs `duty`, which returns whether more is waiting, unless it has lately met damage.
  bool unless_damaged(std::string_view name, Now now, const std::function<bool()>& duty);
  /// The same for a duty on runs. It is given the first stretch after `from` with no known damage.
  bool around_damage(RunId from, const std::function<bool(Stretch)>& duty);
  /// A transaction that also takes what `work` frees off the usage.
  void remove(const std::function<void()>& work);
  bool advance_frontier(RunId after, std::int64_t excess, Now now);
  void advance_clock(Time stored, Now now);
  Stretch stretch_after(RunId after, RunId limit, std::int64_t max_runs);
  Stretch expired_stretch(RunId frontier, Now now);
  /// Returns how many runs it removed.
  std::int64_t remove_runs(Stretch stretch, Now now);
  bool sweep(Stretch sound, RunId frontier, Now now);
  void remove_logs(RunId after, RunId last, std::string_view spared);
  bool remove_oldest_logs(std::int64_t excess);
  bool remove_old_calls(Time now);
  bool remove_old_records(Time now);

  Database& db_;
  BacklogStore& backlog_;
  Retention limits_;
  Transact transact_;
  bool over_budget_ = false;
  /// See `retention_clock` in the schema.
  Time clock_;
  std::optional<Tick> clock_read_at_;
  RunId swept_to_ = 0;
  Tick round_began_;
  Tick next_sweep_;
  Tick next_tidying_;
  Usage freed_;
  RunId next_run_ = 0;
  /// The stretches that are passed over, from their `after` to their `last`.
  std::map<RunId, RunId> damaged_;
  /// Until when each duty that has met damage rests.
  std::map<std::string_view, Tick> resting_;
};

}  // namespace rota::store
