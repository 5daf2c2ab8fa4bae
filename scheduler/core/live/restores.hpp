#pragma once

// A database that has been put back to an earlier state. The original went on after that, so what
// was open or due may have run, and the numbers that follow have been used.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// Treats every group as restored, unless that has been done. `since` is when the copy was made.
void restore_all(State& state, Time since);
/// Whether the watermark is another leader's, and shows commits that were not loaded.
bool is_behind(const State& state, const Watermark& watermark);
/// Treats the executor's own group as restored if it has seen numbers that were not loaded. Anyone
/// with the group's token can claim that, so no other group is touched.
void check_for_rollback(State& state, LiveExecutor& executor, const Heartbeat& heartbeat,
                        bool is_new);
/// Whether the run waited in the restored copy, and may have run since.
bool may_have_run(const Lane& lane, const Run& run);

/// Counts for `overlap` the runs that the executor has and the database does not.
void take_strays(State& state, LiveExecutor& executor, const std::vector<RunOfJob>& lasting);
/// Before a rollback is noticed, new runs get ids that the original used too. Such a run waits
/// until its namesake has left the executor, which would otherwise take the two for one.
void note_foreign_runs(State& state, LiveExecutor& executor, const std::vector<RunId>& holding);
/// Lets a restored group start runs again once each of its executors has been heard or is offline.
void end_roll_call_if_whole(State& state, LiveGroup& group);

}  // namespace rota::core
