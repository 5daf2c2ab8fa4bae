#pragma once

// Opens fires, and lets them through as the job's `overlap` allows.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

inline constexpr std::int32_t max_fires_of_a_job = 10'000;

/// A fire with one pending run, at the back of the job's queue.
Fire& open_fire(State& state, LiveJob& job, Trigger trigger, Time scheduled_at);
/// Makes `first` the first run of a fire that has not started, and queues it.
Fire& queue_fire(LiveJob& job, LiveRun& first);
/// Another pending run of the fire: a shard or a retry, with the overrides of `model`.
LiveRun& add_run(State& state, Fire& fire, const Run& model);
/// What a run was asked to do, without what came of it.
RunDetails overrides_of(const Run& run);
void send_to_back(State& state, Fire& fire);
/// After a change of `overlap`: the fires that it let through, but that have not started, must
/// pass the new one.
void requeue_waiting_fires(State& state, LiveJob& job);

bool queue_is_full(const LiveJob& job);
/// Deals with a due time: it becomes a fire, takes over a waiting one, or is skipped.
void fire_scheduled(State& state, LiveJob& job, Time due);
/// Opens a fire that does not come from the schedule, and applies `overlap` to it.
Fire& fire_unscheduled(State& state, LiveJob& job, Trigger trigger, Time scheduled_at,
                       RunDetails details, LiveFlow* flow = nullptr, std::int32_t step = 0);

/// Has settle() look at the job's waiting fires and runs.
void mark_for_admission(State& state, LiveJob& job);
void admit_fires(State& state, LiveJob& job);
/// Every open fire of the job, oldest first.
std::vector<Fire*> open_fires(LiveJob& job);

}  // namespace rota::core
