#pragma once

// A backfill's fires wait in a lane of their own, and each becomes a flow. Once they are all made,
// the core knows of the backfill only through those. Refusals are thrown as Error.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// `backfill` has its job, range, concurrency and actor, and its due times in order in `unmade`.
BackfillId start_backfill(State& state, LiveJob& job, Backfill backfill);
/// Makes the next batch's share of the fires that are left.
void continue_backfills(State& state);
/// Returns whether any of its dates was unfinished.
bool cancel_backfill(State& state, JobId job, BackfillId id, const std::string& actor);
void repair_backfill_date(State& state, LiveJob& job, BackfillRef backfill,
                          const BackfillRepair& repair, const std::string& actor);

}  // namespace rota::core
