#pragma once

// Moves requested fires between memory and the store. A lane keeps a window of its first fires in
// memory. The others are let go when a batch is taken, and a later batch asks for them again.
//
// The store answers as of the end of that batch, and nothing is let go before the next is taken. So
// between committed() and take_batch(), a fire that was asked for is in memory if it waits at all.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// Plans the reads that the lane needs. Returns when to look at it again, if time alone matters.
std::optional<Time> plan_reads(State& state, LiveLane& lane);
/// Narrows the windows that have been little used.
void narrow_windows(State& state, Backlog& backlog);

/// Adds the lanes, their changes and the reads to the batch that is being taken.
void move_backlogs_to_batch(State& state);
void take_answers(State& state, Answers answers);
/// See Scheduler::look_up().
bool look_up(State& state, Lookup& lookup);

LiveLane& load_lane(State& state, Lane lane);

}  // namespace rota::core
