#pragma once

// Carries a fire through everything downstream of its job.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

/// Whether the job's own fires start flows: it has dependants, fans out or bounds its flows.
bool has_flows(const LiveJob& job);
/// Whether the fire's start would start a flow. A backfill's always does.
bool starts_flow(const Fire& fire);
/// Whether the group's running flows take all the memory that they may.
bool has_too_many_steps(const State& state, const LiveGroup& group);
void start_flow(State& state, Fire& root);
/// Makes the fire that of the step.
void join_flow(State& state, Fire& fire, LiveFlow& flow, std::int32_t position);
/// Keeps a stored flow in memory. Its running steps still need their fires.
LiveFlow& adopt_flow(State& state, FlowGraph graph);
/// Counts so many more bytes of the flow toward its group's bound.
void add_weight(State& state, LiveFlow& flow, std::size_t bytes);
/// After its steps have been reset.
void count_unfinished(LiveFlow& flow);
/// Puts on the agenda every step that has something to do, as after a restart.
void resume_steps(State& state, LiveFlow& flow);

/// Fires, skips or cancels a step, if it is ready for that.
void take_step(State& state, RunId flow, std::int32_t position);
/// The same if its group has a share of the batch left, and otherwise once it has.
void take_step_in_turn(State& state, RunId flow, std::int32_t position);
/// Fires a step that is ready, because someone has asked for that. Returns its fire.
RunId fire_step_again(State& state, LiveFlow& flow, std::int32_t position, LiveJob& job,
                      const std::string& actor);
/// The fire of a step has ended as `worst` did.
void end_step(State& state, Fire& fire, const Run& worst, StepOutput output);
/// For a running step whose fire is missing from the database.
void lose_step(State& state, LiveFlow& flow, std::int32_t position);

/// Skips the steps that have not fired, so that the flow goes no further. It may end by that.
void abandon_steps(State& state, RunId flow, const Phrase& message);
void cancel_flow(State& state, LiveFlow& flow, const std::string& actor);
/// The due time's date in the zone of the job's schedule, if that is not its date in UTC.
std::string local_date_of(const JobSpec& spec, Time due);

}  // namespace rota::core
