#pragma once

// Holds starts and stops back until they are committed, and hands them to the transports.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// Puts the run in its executor's `outbox` or `stopping`, to go out after the present batch.
void queue_order(State& state, LiveRun& live, OrderList& line);
/// Marks as ready the executors whose orders the last commit released.
void release_orders(State& state);
Orders take_orders(State& state, LiveExecutor& executor, std::size_t max_starts);
/// Starts up to `sequence` have arrived. Later ones that were offered are offered again.
void acknowledge(LiveExecutor& executor, std::int64_t sequence);

}  // namespace rota::core
