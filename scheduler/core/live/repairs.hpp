#pragma once

// Runs steps of a flow again, in that flow. `stored` is the flow as the caller has read it, and is
// used unless the flow is still running. Refusals are thrown as Error.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// The steps that went wrong, and all after them. `root` has the overrides of the fire that started
/// it, if they are known.
void rerun_flow(State& state, const FlowGraph& stored, std::optional<RunDetails> root,
                const std::string& actor);
/// The step of a finished run, and all after it. Returns its new fire, or zero if `may_wait` and
/// the flow must wait for its turn.
RunId rerun_step(State& state, const FlowGraph& stored, const Run& finished,
                 const std::string& actor, bool may_wait);

}  // namespace rota::core
