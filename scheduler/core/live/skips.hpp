#pragma once

// Keeps skipped due times to a few records: consecutive ones share a record, and waiting fires
// that have grown old fold into newer ones.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

Phrase explain_skip(Reason reason);

/// Accounts for due times that have no run of their own.
void record_skips(State& state, LiveJob& job, const Stretch& stretch, Reason reason);
/// Finishes a pending run as skipped.
void skip_run(State& state, LiveRun& live, Reason reason, Phrase message = {});
/// Whether skipping this due time would only add to the job's latest record.
bool continues_stretch(const LiveJob& job, Time due, Reason reason);
/// The job's latest record takes no more due times.
void end_stretch(State& state, LiveJob& job);

/// Skips the oldest due times of the job's waiting fires, as far as its policies ask. The oldest
/// fire keeps its place in line and takes over the next due time. When that frees a run,
/// `incoming` takes it and is cleared, so a job that cannot start adds no rows.
void fold_waiting_fires(State& state, LiveJob& job, std::optional<Time>& incoming);

}  // namespace rota::core
