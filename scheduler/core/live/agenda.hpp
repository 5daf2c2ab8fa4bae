#pragma once

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// Does everything on the agenda, and whatever that adds to it.
void settle(State& state);

}  // namespace rota::core
