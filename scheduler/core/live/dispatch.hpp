#pragma once

// Moves pending runs onto executors, or into the line where they wait.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// Routes a pending run that `overlap` has let through.
void place(State& state, LiveRun& live);
/// Routes each run of the line again, in order.
void place_all(State& state, Line& line);
/// Routes a group's recalled runs, and all its waiting ones if the membership has changed.
void reroute(State& state, LiveGroup& group);
/// The waiting run that should get the next of these slots, or null.
LiveRun* next_for(const FreeSlots& slots);
/// Each shard stores a trigger's `params`. Says so if that is too much.
std::optional<Phrase> excess_of_broadcast(const RunDetails& details, std::size_t shards);

void mark_for_refill(State& state, LiveExecutor& executor);
void mark_for_reroute(State& state, LiveGroup& group);
/// It has connected. The runs that waited for that start, or from now on wait for a slot.
void resume_lines_of(State& state, LiveExecutor& executor);

/// From here on the run takes a slot there, and may be going.
Attachment& attach(LiveRun& live, LiveExecutor& executor, LiveJob* job, Tick since);
void detach(State& state, LiveRun& live);
/// Takes back a running run whose task certainly never began, for the route's next choice.
void recall(State& state, LiveRun& live, Phrase message);

/// A pending run's deadline has come.
void end_wait(State& state, LiveRun& live);

}  // namespace rota::core
