#pragma once

// Opens fires, and applies `overlap` and `max_queued` to the scheduled ones.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// By its trigger. A step is of the kind of its flow instead.
FireKind kind_of(const Run& run);
/// Makes `first` the first run of a fire, which is in no phase yet.
Fire& make_fire(LiveJob& job, LiveRun& first, FireKind kind);
/// An open fire that is in memory.
Fire* find_fire(State& state, RunId id);
/// A scheduled fire with one pending run, at the back of the job's queue.
Fire& open_fire(State& state, LiveJob& job, Trigger trigger, Time scheduled_at);
/// A pending run with the fire, the shard and the overrides of `model`, but in no Fire yet.
LiveRun& new_run_like(State& state, LiveJob& job, const Run& model);
/// Makes it one more of the fire's runs.
void adopt_run(Fire& fire, LiveRun& live);
/// Another pending run of the fire: a shard or a retry, with the overrides of `model`.
LiveRun& add_run(State& state, Fire& fire, const Run& model);
/// What a run was asked to do, without what came of it.
RunDetails overrides_of(const Run& run);

/// Whether `concurrency` bounds the job's fires across its group.
bool takes_turns(const JobSpec& spec);
/// Whether `overlap` applies to one more fire. Backfills and reruns do not count.
bool is_busy(const LiveJob& job);
/// With `overlap: replace`, cancels the oldest fires that leave `newest` no room.
void replace_earlier_fires(State& state, Fire& newest);

/// For a fire in its job's queue: `flows` if the head of that waits for an earlier flow, or else
/// `overlap`.
Reason reason_for_queueing(const Fire& fire);
void explain_queueing(State& state, LiveRun& live);
void send_to_back(State& state, Fire& fire);
/// After a change of `overlap` or a concurrency: the scheduled fires that were let through, but
/// that have not started, must pass the new one.
void requeue_waiting_fires(State& state, LiveJob& job);
bool queue_is_full(const LiveJob& job);

/// Deals with a due time: it becomes a fire, takes over a waiting one, or is skipped.
void fire_scheduled(State& state, LiveJob& job, Time due);
/// Opens the fire of a step in a scheduled flow, and applies `overlap` to it.
void fire_scheduled_step(State& state, LiveJob& job, RunDetails details, LiveFlow& flow,
                         std::int32_t step);
/// Opens a fire that someone asked for, in the backlog, with the job's `expires_after` unless it
/// has an expiry. With a flow, it is that step's.
Fire& fire_requested(State& state, LiveJob& job, Trigger trigger, Time scheduled_at,
                     RunDetails details, LiveFlow* flow = nullptr, std::int32_t step = 0);
/// When a fire that is due then expires, by the job's own rule.
std::optional<Time> usual_expiry(const LiveJob& job, Time due);

/// The job's fires outside the backlog, oldest first.
std::vector<Fire*> open_fires(LiveJob& job);

}  // namespace rota::core
