#pragma once

// The order in which pending runs wait for executors and pools.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

std::int32_t priority_of(const LiveJob& job, const Run& run);
Rank rank_of(const LiveJob& job, const Run& run);

/// Takes the run out of any line that it is in first.
void join_line(State& state, Line& line, LiveRun& live);
/// For a line whose runs wait for a slot in this group.
void join_slot_line(State& state, Line& line, LiveRun& live, LiveGroup& group);
void leave_line(State& state, LiveRun& live);

/// A scheduled run would wait behind a whole backlog, whose fires were all due before it. So it
/// moves up to just behind the first of `requested` with its priority, and the two kinds take
/// turns.
void move_up_behind_first(LiveRun& live, const std::set<Rank>& requested);

}  // namespace rota::core
