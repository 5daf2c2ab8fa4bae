#pragma once

// The core's state on its way in and out. Both run inside the caller's transaction.

#include "scheduler/core/batch.hpp"
#include "scheduler/store/database.hpp"

namespace rota::store {

/// Writes all of a batch but its number, its counters and what BacklogStore indexes.
void write_batch(Database& db, const Batch& batch);
Snapshot read_snapshot(Database& db);

void write_staging(Database& db, const Staging& staging);
StagedApply read_staging(Database& db);
/// The part of write_batch() that comes before the flows and their steps.
void write_flow_graphs(Database& db, const Batch& batch);
void write_outputs(Database& db, const std::vector<OutputPiece>& pieces);
/// Follows the batch's runs and flows that are a backfill's.
void write_backfill_dates(Database& db, const Batch& batch);
/// Removes a part of a backfill that has ended, once retention has passed all its fires and none of
/// its flows is left to repair. Returns false if there is none.
bool remove_old_backfill(Database& db);

}  // namespace rota::store
