#pragma once

// All that the history budget knows of how flows are stored.

#include "scheduler/store/usage.hpp"

namespace rota::store {

/// Notes the flows that have ended in a batch, which has been written.
void count_flows(Database& db, const Batch& batch, Ledger& added);

/// For a row of `runs`: how much of a flow is counted as going when it does.
inline constexpr std::string_view flow_bytes_of_run =
    "CASE WHEN flow = id THEN (SELECT counted_bytes FROM flows WHERE flows.id = runs.id) END";

/// Follows the removal of runs of these flows. A flow that has ended goes with its last run.
void remove_flows(Database& db, const std::vector<RunId>& flows, Ledger& change);
/// The steps, outputs and items of a large flow go after it. These say whether any wait, and remove
/// some.
bool has_leftover_steps(Database& db);
void remove_leftover_steps(Database& db);

}  // namespace rota::store
