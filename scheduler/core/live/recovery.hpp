#pragma once

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// Fills an empty state from what was stored. Executors that were in routing stay there until
/// they reconnect or prove silent, and runs wait for them meanwhile.
void recover_from(State& state, Snapshot snapshot);

}  // namespace rota::core
