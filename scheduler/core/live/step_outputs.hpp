#pragma once

// What steps publish and what their dependants get. A small output stays in its flow's memory, and
// a large one goes to the store as it arrives.

#include <span>

#include "scheduler/core/live/state.hpp"

namespace rota::core {

std::size_t max_output_of(const LiveRun& live);
/// Ignores a piece that leaves a gap, or that the run may not send.
void append_output(State& state, LiveRun& live, const OutputChunk& chunk);
/// Moves a result's output to its run. A result whose output is not whole becomes a failure.
void take_output(State& state, LiveRun& live, Result& result);
/// Of a step's fire, from the runs that decide its shards.
StepOutput output_of_fire(State& state, Fire& fire, std::span<const Run* const> deciding);
void store_item(State& state, LiveFlow& flow, ItemResult result);

/// What a run of the step notes of its inputs.
Inputs refer_to_inputs(const FlowGraph& graph, std::int32_t position, const JobSpec& spec);
/// Says so if a step's inputs are more than a start can carry.
std::optional<Phrase> excess_of_inputs(const Fire& fire);
/// The outputs of the upstream jobs of a run that is about to be sent: those in memory, and the
/// others.
TextMap inputs_of(const LiveRun& live);
StoredInputs stored_inputs_of(const LiveRun& live);

}  // namespace rota::core
