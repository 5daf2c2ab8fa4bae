#pragma once

// The routes: which executor a run should go to.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

struct Placement {
  /// Null when no executor will do, or when any that gets room will.
  LiveExecutor* executor = nullptr;
  /// `none` if it can go now. `overlap` means that the executor has another run of the job.
  Reason wait = Reason::none;
  SlotKind slot_kind = process_slot;
};

/// Changes no route's memory: note_routed() does, once the run has really gone.
Placement choose_executor(State& state, LiveJob& job, const LiveRun& live);
void note_routed(State& state, LiveJob& job, const LiveRun& live, const LiveExecutor& executor);

const Candidates& candidates_of(LiveJob& job);
/// Whether the run's trigger and its refusals so far leave it this executor.
bool may_use(const LiveRun& live, const LiveExecutor& executor);
/// What the next candidates_of() costs, as if it were rows. Zero if that is next to nothing.
std::size_t rows_to_find_candidates(const LiveJob& job);
SlotKind slot_kind_of(const Executor& executor, const Task& task);
/// Whether `other`, which is on some executor, keeps `live` from starting there.
bool stands_in_way(const LiveRun& other, const LiveRun& live);
/// For an executor that has runs in the way: whether it would without backfills and reruns.
bool is_busy_on(const LiveJob& job, const LiveRun& live, const LiveExecutor& executor);

/// Outdates what routing has worked out for the group, and has its waiting runs routed again.
void membership_changed(State& state, LiveGroup& group);

}  // namespace rota::core
