#pragma once

// Each group's share of a batch. Every start waits for its batch to be committed, so a group with
// 100,000 due times or steps at once gets through them a batch at a time, and others go in between.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// When a step's run begins or ends, its step's row and its job's status change with it.
inline constexpr std::size_t rows_of_step = 3;
/// An item's start counts as much as its end, or else its runs would begin faster than they finish.
inline constexpr std::size_t rows_of_item = 2;

bool has_all_jobs(const State& state, const LiveGroup& group);
/// Whether the group may add more of this work to the batch being filled. If not, a batch is sure
/// to be taken. A group that has all the jobs has nobody to share with.
bool has_share(State& state, LiveGroup& group, Work work);
void use_share(State& state, LiveGroup& group, Work work, std::size_t rows = 1);
/// A batch is being taken. Returns whether any group had used up a share.
bool renew_shares(State& state);
/// Takes up the work that was waiting for that.
void resume_with_new_shares(State& state);

}  // namespace rota::core
