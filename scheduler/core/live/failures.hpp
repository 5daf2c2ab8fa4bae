#pragma once

// Which of a job's due times have gone wrong, and which successes make them good. A rerun or a
// backfill works on one due time, so it makes good no other's failure.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// Each goes on to the alerts that follow from it.
void note_outcome(State& state, LiveJob& job, const Run& deciding, FireKind kind);
/// For the flow's first job.
void note_flow_success(State& state, LiveJob& job, const Flow& flow);
void note_flow_timeout(State& state, LiveJob& job, const Flow& flow);

}  // namespace rota::core
