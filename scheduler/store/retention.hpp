#pragma once

#include <optional>

#include "scheduler/core/batch.hpp"
#include "scheduler/store/database.hpp"
#include "scheduler/store/queries.hpp"
#include "scheduler/store/store.hpp"

namespace rota::store {

/// What a batch adds to the two budgets. A run counts from when it closes.
Usage usage_of(const Batch& batch, sql::Dialect dialect);

/// Removes history in small steps.
///
/// A frontier moves up the run ids while the history is too old or too large, and removes what it
/// passes, except open runs and each job's latest. A sweep goes round behind it, and removes those
/// once they are no longer protected.
class Pruner {
 public:
  /// `fence` is the first thing to run in each transaction, and throws if the lead is lost.
  Pruner(Database& db, Retention limits, std::function<void()> fence)
      : db_(db), limits_(limits), fence_(std::move(fence)) {}

  /// Returns whether more is waiting.
  bool step(Now now);

 private:
  /// The run ids above `after`, up to and including `last`.
  struct Stretch {
    RunId after = 0;
    RunId last = 0;
    bool full = false;
  };

  void advance_clock(Time stored, Now now);
  Stretch stretch_after(RunId after, RunId limit, std::int64_t max_runs);
  Stretch expired_stretch(RunId frontier, Now now);
  /// Returns how many runs it removed.
  std::int64_t remove_runs(Stretch stretch, Now now);
  bool sweep(RunId frontier, Now now);
  void remove_logs(RunId after, RunId last, std::string_view condition);
  bool remove_oldest_logs(std::int64_t excess);
  bool remove_old_records(Time now);

  Database& db_;
  Retention limits_;
  std::function<void()> fence_;
  /// See `retention_clock` in the schema.
  Time clock_;
  std::optional<Tick> clock_read_at_;
  RunId swept_to_ = 0;
  Tick next_sweep_;
  Tick next_tidying_;
  Usage freed_;
};

}  // namespace rota::store
