#pragma once

// Reads of backfills. The store follows each date through its fire and its flow.

#include <array>

#include "scheduler/core/backfill.hpp"
#include "scheduler/store/queries.hpp"

namespace rota::store {

/// All that a date can be. One that timed out or was lost has failed, and one that was skipped
/// counts as cancelled.
inline constexpr std::array date_states{RunState::pending, RunState::running, RunState::succeeded,
                                        RunState::failed, RunState::cancelled};

struct ListedBackfill {
  /// Without its `unmade` due times, which count as pending.
  Backfill backfill;
  std::map<RunState, std::int64_t> dates;

  RunState state() const;
};

struct BackfillDate {
  Time scheduled_at;
  RunId fire = 0;
  bool has_flow = false;
  RunState state = RunState::pending;
};

std::optional<ListedBackfill> find_backfill(Connection& db, BackfillId id);
/// Newest first.
Page<ListedBackfill> list_backfills(Connection& db, const Groups& groups, std::optional<JobId> job,
                                    const Paging& paging);
/// Oldest first, in any of these states or with none in all. The cursor is the due time, in
/// milliseconds, to go on from.
Page<BackfillDate> list_backfill_dates(Connection& db, BackfillId id,
                                       const std::vector<RunState>& states, const Paging& paging);

}  // namespace rota::store
