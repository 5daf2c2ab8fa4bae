#pragma once

// A group in maintenance starts nothing. Its runs wait as they do for a missing executor, so its
// scheduled fires follow `misfire`.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// Begins it or changes its end, or with no time ends it.
void set_maintenance(State& state, LiveGroup& group, std::optional<Time> until);
/// Ends those whose time has come, and notes when the next will.
void end_due_maintenance(State& state);

}  // namespace rota::core
