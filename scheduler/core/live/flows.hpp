#pragma once

// Carries a fire through everything downstream of its job.

#include <span>

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// Whether the fire's start would start a flow: its job has dependants, and it is in no flow yet.
bool starts_flow(const Fire& fire);
/// Whether the group's running flows take all the memory that they may.
bool has_too_many_steps(const State& state, const LiveGroup& group);
void start_flow(State& state, Fire& root);
/// Makes the fire that of the step.
void join_flow(State& state, Fire& fire, LiveFlow& flow, std::int32_t position);
/// Keeps a stored flow in memory. Its running steps still need their fires.
LiveFlow& adopt_flow(State& state, FlowGraph graph);
/// Puts on the agenda every step that has something to do, as after a restart.
void resume_steps(State& state, LiveFlow& flow);

/// Fires, skips or cancels a step, if it is ready for that.
void take_step(State& state, RunId flow, std::int32_t position);
/// The same if its group has a share of the batch left, and otherwise once it has.
void take_step_in_turn(State& state, RunId flow, std::int32_t position);
/// The outputs of the upstream jobs of a run that is about to be sent.
TextMap inputs_of(const LiveRun& live);
/// The fire of a step has ended. `worst` is the one of its `deciding` runs that gives the outcome.
void end_step(State& state, Fire& fire, const Run& worst, std::span<const Run* const> deciding);
/// For a running step whose fire is missing from the database.
void lose_step(State& state, LiveFlow& flow, std::int32_t position);

/// Skips the steps that have not fired, so that the flow goes no further. It may end by that.
void abandon_steps(State& state, RunId flow, const Phrase& message);
void cancel_flow(State& state, LiveFlow& flow, const std::string& actor);
/// `root` has the overrides of the fire that started it, if they are known. Throws Error if nothing
/// is to be rerun, or if the root is and may have had some.
void rerun_flow(State& state, FlowGraph stored, std::optional<RunDetails> root,
                const std::string& actor);

}  // namespace rota::core
