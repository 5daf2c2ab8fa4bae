#pragma once

// A job's backlog in memory: which lane a requested fire waits in, and the counts that go with it.
// paging.hpp moves fires between here and the store, and admission.hpp lets them out.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// How many fires a lane keeps in memory while they go slowly.
inline constexpr std::int64_t smallest_window = 4;

/// Makes it if the job has none, and notes that it may be about to change.
Backlog& backlog_of(State& state, LiveJob& job);
/// What a waiting fire counts for against `max_waiting_bytes`.
std::int64_t waiting_bytes(const RunDetails& details);
/// Adds to the counts of the job's backlog and its group's.
void count_waiting(State& state, LiveJob& job, std::int64_t fires, std::int64_t bytes);

/// Puts a requested fire that has not started into its lane, from wherever it is. With
/// `despite_pause`, a pause that is in force does not hold it, provided that it is due.
void put_in_backlog(State& state, Fire& fire, bool despite_pause);
LiveLane& add_lane(State& state, LiveJob& job, Lane lane);
/// For a fire that has been moved to the phase `backlog`, and by move_fire() for one that leaves
/// it.
void enter_lane(State& state, LiveLane& lane, Fire& fire);
void leave_lane(State& state, Fire& fire);
/// Sends back every requested fire of the job that has left its lane and has not started.
void take_back_into_backlog(State& state, LiveJob& job, bool despite_pause);

Position position_of(const LiveRun& live);
/// Of the lane's first fire, or before it if that is only in the store. The lane is not empty.
Position head_of(const LiveLane& lane);
/// The lane's first fire, or null if that is only in the store.
Fire* first_in(LiveLane& lane);
bool is_held(const LiveLane& lane);
bool has_due_fire(const State& state, const LiveLane& lane);

/// After an edit: follows the job's pause and its group.
void revise_backlog(State& state, LiveJob& job, LiveGroup& former_group);
/// Cancels the job's requested fires that have not started, and returns how many. An empty actor
/// means that the job is being deleted.
/// With a backfill, only its fires are cancelled.
std::int64_t cancel_backlog(State& state, LiveJob& job, const std::string& actor,
                            BackfillId backfill = 0);
void set_backlog_timer(State& state, LiveJob& job, std::optional<Time> at);
/// The backlog is empty.
void drop_backlog(State& state, LiveJob& job);

void count_backlog_start(State& state, LiveJob& job);
BacklogStatus status_of(const State& state, const LiveJob& job);

}  // namespace rota::core
