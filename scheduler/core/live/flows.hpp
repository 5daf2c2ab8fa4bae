#pragma once

// Carries a fire through everything downstream of its job.

#include <span>

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// Starts a flow with the fire as its root, if its job has dependants and it is in no flow yet.
void start_flow(State& state, Fire& root);
/// Makes the fire that of the step.
void join_flow(State& state, Fire& fire, LiveFlow& flow, std::int32_t position);
/// Keeps a stored flow in memory. Its running steps still need their fires.
LiveFlow& adopt_flow(State& state, FlowGraph graph);

/// Fires or skips a step whose upstream steps have all ended.
void take_step(State& state, RunId flow, std::int32_t position);
/// The fire of a step has ended. `worst` is the one of its `deciding` runs that gives the outcome.
void end_step(State& state, Fire& fire, const Run& worst, std::span<const Run* const> deciding);

/// For a running step whose fire is missing from the database.
void lose_step(State& state, LiveFlow& flow, std::int32_t position);
/// Ends the steps that have not fired, so that the flow goes no further.
void abandon_steps(State& state, LiveFlow& flow, RunState outcome, const Phrase& message);
void cancel_flow(State& state, LiveFlow& flow, const Phrase& message);
/// `root` has the overrides of the fire that started it. Throws Error if nothing is to be rerun.
void rerun_flow(State& state, FlowGraph stored, RunDetails root);

}  // namespace rota::core
