#pragma once

// `for_each` and `shards`. The step's fire does the first item itself, and lasts until all have
// ended. Each other item has a Fire of its own for its attempts, which no list of the job holds and
// whose runs bear the step's fire's id. Items are opened only as they can start, so memory does
// not depend on how many there are.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// For a fire that has just started. Its run waits until it has an item.
void begin_fan_out(State& state, Fire& fire);
/// Takes up a stored one. `runs` are the open runs of its fire, in order of id.
void load_fan_out(State& state, LiveFlow& flow, std::int32_t position, Fire& fire,
                  const std::vector<LiveRun*>& runs);

void mark_for_items(State& state, LiveFanOut& fan_out);
/// Gets the next item ready, or ends the fan-out if it has no more to do.
void prepare_items(State& state, LiveFanOut& fan_out);
/// The rank of the run that start_next_item() would make, if it may.
std::optional<Rank> next_item_rank(State& state, LiveFanOut& fan_out);
void start_next_item(State& state, LiveFanOut& fan_out);
/// Whether its job's pause keeps its items from starting.
bool is_held(const LiveFanOut& fan_out);
/// After an edit of the job.
void revise_fan_outs(State& state, LiveJob& job);

/// All the attempts of an item have finished, and `deciding` gives its outcome.
void end_item(State& state, Fire& item, const Run& deciding);
/// It starts no more items, and ends in this way once those that are open have.
void halt_fan_out(State& state, LiveFanOut& fan_out, RunState outcome, std::string message);
void cancel_fan_out(State& state, LiveFanOut& fan_out, const Phrase& message);

void move_fan_outs_to_batch(State& state);

}  // namespace rota::core
