#pragma once

// Notes what has changed since the last batch, and keeps the counters that go with it.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

void touch(State& state, LiveRun& live);
void touch(State& state, LiveJob& job);

/// A pending run at the head of the job's chain, with no fire yet.
LiveRun& new_run(State& state, LiveJob& job, Trigger trigger, Time scheduled_at);
void set_state(State& state, LiveRun& live, RunState to);
/// Counts the run among the open ones of this group, or with null no longer at all.
void count_as_open(State& state, LiveRun& live, const LiveGroup* group);
/// The run leaves memory with the next batch.
void close_run(State& state, LiveRun& live);
/// Replaces the run's one deadline. What it means depends on the run's state.
void set_deadline(State& state, LiveRun& live, std::optional<Tick> deadline);

void count_outcome(State& state, LiveJob& job, RunState outcome, std::int64_t count);
void count_start(State& state, LiveGroup& group, Duration lateness);
/// Adds a fire's outcome to the job's recent ones.
void note_recent(State& state, LiveJob& job, RunState outcome);

std::size_t uncommitted_rows(const State& state);
Batch take_batch(State& state);

}  // namespace rota::core
