#pragma once

#include <map>
#include <optional>

#include "scheduler/store/log_retention.hpp"
#include "scheduler/store/run_retention.hpp"
#include "scheduler/store/store.hpp"

namespace rota::store {

/// Removes history in small steps. Each duty has its own transaction, so a damaged page holds up
/// only the duty that meets it.
class Pruner {
 public:
  /// Runs its argument in a transaction, and throws if the lead is lost.
  using Transact = std::function<void(const std::function<void()>&)>;

  Pruner(Database& db, BacklogStore& backlog, Retention limits, Transact transact);

  /// At the start of an epoch.
  void open() { logs_.forget(); }
  /// After each commit, with what count_batch() gave.
  void note(const Batch& batch, const Ledger& added);
  /// Logs and revisions can come faster than a second's wait allows for.
  bool is_urgent() const { return bulk_added_ >= 256 << 10; }
  /// Returns whether more is waiting.
  bool step(Now now);

 private:
  /// Runs `duty`, which returns whether more is waiting, unless it has lately met damage.
  bool unless_damaged(std::string_view name, Now now, const std::function<bool()>& duty);
  void advance_clock(Time stored, Now now);
  RunPruner::Situation read_situation(Now now);
  bool prune_history(RunPruner::Situation situation, const Ledger& ledger, std::int64_t quota);
  bool remove_old_calls(Time now);
  bool remove_old_records(Time now);

  Database& db_;
  BacklogStore& backlog_;
  Retention limits_;
  Transact transact_;
  Removal remove_;
  RunPruner runs_;
  LogPruner logs_;
  /// The bytes of logs and old revisions since the last step.
  std::int64_t bulk_added_ = 0;
  /// See `retention_clock` in the schema.
  Time clock_;
  std::optional<Tick> clock_read_at_;
  Tick next_tidying_;
  /// Until when each duty that has met damage rests.
  std::map<std::string_view, Tick> resting_;
};

}  // namespace rota::store
