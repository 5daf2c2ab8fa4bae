#pragma once

// Pools. A run takes a slot in all of its job's pools at the moment that it is sent, or in none, so
// no run waits while it holds one. Each waiter keeps one place in each of its pools from all runs
// that rank after it, so a run that needs several is not overtaken for ever.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// The first of the job's pools that has no room for the run, or null.
LivePool* full_pool(State& state, const LiveRun& live);
void wait_for_pools(State& state, LiveRun& live);
/// Keeps its place in its pools, in whichever line it is.
void reserve_pools(State& state, LiveRun& live);
void stop_waiting_for_pools(State& state, LiveRun& live);
/// The run is being sent.
void take_pools(State& state, LiveRun& live);
/// The run can no longer be going, or no longer counts as if it could.
void release_pools(State& state, LiveRun& live);

void mark_for_turns(State& state, LivePool& pool);
/// The first of the pool's waiters for which all its pools have room, or null.
LiveRun* next_in_pool(State& state, LivePool& pool);
/// Looks again at the pools whose rates have made room.
void run_pool_timers(State& state);

LivePool& put_pool(State& state, Pool pool);
/// It must have no jobs.
void delete_pool(State& state, LivePool& pool);
/// Lists the job among its pools' users. Those of its runs that may be going count there too.
void join_pools(State& state, LiveJob& job);
void leave_pools(State& state, const LiveJob& job);

void load_pool(State& state, StoredPool stored);
/// Counts a loaded run in the pools that it names.
void load_holder(State& state, const LiveRun& live);
void move_pools_to_batch(State& state);
PoolStatus status_of(const State& state, const LivePool& pool);
PoolUsers users_of(const State& state, const LivePool& pool, std::size_t most,
                   const PoolUsers::InGroup& wanted);

}  // namespace rota::core
