#pragma once

// All that the history budget knows of how flows are stored.

#include "scheduler/store/usage.hpp"

namespace rota::store {

/// Notes the flows that have ended in a batch, which has been written.
void count_flows(Database& db, const Batch& batch, Ledger& added);

/// For a row of `runs`: how much of a flow is counted as going when it does.
inline constexpr std::string_view flow_bytes_of_run =
    "CASE WHEN flow = id THEN (SELECT counted_bytes FROM flows WHERE flows.id = runs.id) END";

/// Follows the removal of runs of these flows, and of reruns with these fires. A flow that has
/// ended goes with the last run that may read its outputs.
void remove_flows(Database& db, std::vector<RunId> flows, const std::vector<RunId>& rerun_fires,
                  Ledger& change);
/// The steps of a large flow go after it. These say whether any wait, and remove some.
bool has_leftover_steps(Database& db);
void remove_leftover_steps(Database& db);

}  // namespace rota::store
