#pragma once

// Where a fan-out's items come from. A list is read twice, a piece at a time: once to count and
// check it, so that a malformed one starts nothing, and once as its items start. A rerun first
// takes the unsuccessful items from the store, and then any that were never reached.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// Sets `fan_out.next` if it can, and asks the store for what it lacks. `record` is its own, which
/// may gain its total. Throws Error if the list is malformed.
void find_next_item(State& state, LiveFanOut& fan_out, FanOut& record);
/// The most of its list that it keeps in memory.
std::size_t bytes_to_buffer(const FanOut& record);

void move_item_reads_to_batch(State& state);
void take_item_answer(State& state, ItemAnswer answer);

}  // namespace rota::core
