#pragma once

// How many of a job's flows go at once, and for how long: `flow_concurrency`, a backfill's
// concurrency, and `flow_timeout`.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// Which concurrency leaves no room for another flow of the job, if any.
Reason full_concurrency(const LiveJob& job, BackfillRef backfill);
/// Whether so many of the job's flows are unfinished that requested ones must wait.
bool has_many_flows(const LiveJob& job);

/// The flow begins to go, from now on, or else waits among its job's queued reruns.
void give_turn(State& state, Flow& flow);
/// Enters a running flow in its job's counts and among the deadlines, or with -1 takes it out.
void count_open_flow(State& state, const Flow& flow, std::int32_t change);
/// Lets the job's queued reruns go, as far as there is room, or all if it is being deleted.
void release_queued_flows(State& state, LiveJob& job, bool all = false);
void time_out_flows(State& state);

}  // namespace rota::core
