#pragma once

// Decides which of a job's waiting fires goes next, and whether it may: by `overlap`,
// `concurrency`, priority and the group's share of the scheduler. settle() then takes the jobs,
// the free slots and the pools together, in order of rank.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// Has settle() look at the job's waiting fires.
void mark_for_admission(State& state, LiveJob& job);
/// The same, and at its blocked runs too.
void mark_for_unblocking(State& state, LiveJob& job);

/// Applies `overlap` to the triggers that have come due, and priority to the fires let through.
void prepare_admission(State& state, LiveJob& job);
/// The rank of the run that admit_next() would move on, if there is one.
std::optional<Rank> next_admission(State& state, LiveJob& job);
void admit_next(State& state, LiveJob& job);

/// Whether the group has its share of the runs that memory may hold.
bool is_overloaded(const State& state, const LiveGroup& group);

/// Once the agenda is otherwise empty: notes what the backlog waits for, and alerts if it is old.
void review_backlog(State& state, LiveJob& job);
/// Plans the backlog's reads and its timer.
void plan_backlog(State& state, LiveJob& job);
void run_backlog_timers(State& state);

}  // namespace rota::core
