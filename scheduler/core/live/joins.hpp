#pragma once

// Whether a step's upstream jobs have ended as it asks.

#include "scheduler/core/live/state.hpp"

namespace rota::core {

bool is_met(const FlowGraph& graph, const FlowEdge& edge);
/// An edge that keeps the step from running, given its `join`.
const FlowEdge* unmet_edge(const FlowGraph& graph, const FlowStep& step);
/// Skipped although the flow called for it, as when its job was paused or still busy.
bool was_passed_over(const FlowGraph& graph, const FlowStep& step);

/// For a step whose upstream steps have ended: why it does not run in this flow, if it does not.
/// With `join: all`, the job remembers how they ended, for the flows of its other upstream jobs.
std::optional<Phrase> reason_not_to_run(State& state, LiveJob& job, const FlowGraph& graph,
                                        FlowStep& step);
/// The job has joined, or is starting by itself, so it waits for all its upstream jobs anew.
void forget_arrivals(State& state, LiveJob& job);

}  // namespace rota::core
