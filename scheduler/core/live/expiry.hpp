#pragma once

// `expires_after`, for fires in memory. paging.hpp brings in the others when their time has come.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// Brings the run's timer up to date: it has one while its fire has not started.
void watch_expiry(State& state, LiveRun& live);
/// Skips the run if its time is up, and returns whether it did.
bool expire_if_late(State& state, LiveRun& live);
void expire_due_runs(State& state);

}  // namespace rota::core
