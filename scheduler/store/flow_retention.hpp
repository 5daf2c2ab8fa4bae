#pragma once

// All that the history budget knows of how flows are stored.

#include "scheduler/store/usage.hpp"

namespace rota::store {

/// Notes the flows that have ended in a batch, which has been written.
void count_flows(Database& db, const Batch& batch, Ledger& added);

/// For a row of `runs`: how much of a flow goes when it does.
inline constexpr std::string_view flow_bytes_of_run =
    "CASE WHEN flow = id THEN (SELECT counted_bytes FROM flows WHERE flows.id = runs.id) END";

/// Follows the removal of runs with ids from `first` to `last`.
void remove_flows(Database& db, RunId first, RunId last, Ledger& change);

}  // namespace rota::store
