#include "scheduler/core/live/repairs.hpp"

#include "common/error.hpp"
#include "scheduler/core/live/fires.hpp"
#include "scheduler/core/live/flow_turns.hpp"
#include "scheduler/core/live/flows.hpp"
#include "scheduler/core/live/joins.hpp"

namespace rota::core {
namespace {

/// The flow as it is now. What a caller read must not undo what has happened since.
const FlowGraph& present_graph(const State& state, const FlowGraph& stored) {
  const auto running = state.flows.find(stored.flow.id);
  if (running != state.flows.end()) return running->second.graph;
  const auto ended = state.reruns_of_ended_flows.find(stored.flow.id);
  if (stored.flow.state == RunState::running ||
      (ended != state.reruns_of_ended_flows.end() && ended->second > stored.flow.reruns)) {
    throw Error(Cause::conflict,
                Phrase("flow_just_ended", "the flow has just ended; look at it again"));
  }
  return stored;
}

bool has_items_left(const FlowStep& step) {
  const FanOut& fan_out = step.details->fan_out;
  return fan_out.total > fan_out.counts[RunState::succeeded] && !fan_out.has_too_much_output();
}

/// Makes these steps pending, and the finished ones downstream of them. A fan-out keeps the items
/// that succeeded, unless its upstream steps are to run again. Refused while a step downstream is
/// going, since that would end on inputs that have been replaced.
FlowReset reset_from(const FlowGraph& graph, std::vector<std::int32_t> frontier) {
  FlowReset reset{graph.flow.id, std::string(graph.steps.size(), FlowReset::kept)};
  const auto mark = [&](std::int32_t position) -> char& {
    return reset.pending[static_cast<std::size_t>(position)];
  };
  const auto take_up = [&](const FlowStep& step) {
    mark(step.position) = has_items_left(step) ? FlowReset::resumed : FlowReset::afresh;
  };
  for (const FlowStep& step : graph.steps) {
    if (step.state == RunState::pending) take_up(step);
  }
  std::vector<bool> seen(graph.steps.size());
  for (const std::int32_t position : frontier) take_up(graph.at(position));
  while (!frontier.empty()) {
    const std::int32_t position = frontier.back();
    frontier.pop_back();
    if (seen[static_cast<std::size_t>(position)]) continue;
    seen[static_cast<std::size_t>(position)] = true;
    for (const std::int32_t next : graph.shape->at(position).dependants) {
      if (graph.at(next).state == RunState::running) {
        throw Error(Cause::conflict,
                    Phrase("dependant_running",
                           "a later step is still going on the earlier result; let it end, or "
                           "cancel flow {flow} and rerun that",
                           graph.flow.id));
      }
      mark(next) = FlowReset::afresh;
      if (is_finished(graph.at(next).state)) frontier.push_back(next);
    }
  }
  return reset;
}

/// Reruns that only wait for their turn leave half of the group's room to flows that can go.
void require_room_for_flow(State& state, const Flow& flow, bool queued) {
  const auto steps = state.open_steps_by_group.find(flow.group);
  if (state.flows.contains(flow.id) || steps == state.open_steps_by_group.end() ||
      steps->second * (queued ? 2 : 1) < state.settings.max_open_runs)
    return;
  throw Error(Cause::overloaded,
              Phrase("too_many_open_steps",
                     "group {group} has too many unfinished steps; try again when some have ended",
                     flow.group));
}

/// With `queued`, a flow that had ended waits for its turn.
LiveFlow& reopen(State& state, const FlowGraph& stored, FlowReset reset,
                 std::optional<RunDetails> root, bool queued) {
  const auto running = state.flows.find(stored.flow.id);
  LiveFlow* flow = running == state.flows.end() ? nullptr : &running->second;
  if (flow == nullptr) {
    state.batch.flow_shapes.push_back(stored.shape);
    state.batch.reopened_flows.push_back(stored);
    FlowGraph graph = stored;
    queued ? void(graph.flow.details.edit().queued = true) : give_turn(state, graph.flow);
    flow = &adopt_flow(state, std::move(graph));
  } else if (flow->graph.flow.cancelled_by || !flow->graph.flow.details->queued) {
    // Its time starts again.
    count_open_flow(state, flow->graph.flow, -1);
    give_turn(state, flow->graph.flow);
    count_open_flow(state, flow->graph.flow, +1);
  }
  Flow& summary = flow->graph.flow;
  ++summary.reruns;
  flow->graph.apply(state.batch.flow_resets.emplace_back(std::move(reset)));
  summary.state = RunState::running;
  summary.kind = FireKind::replayed;
  summary.finished_at.reset();
  summary.cancelled_by.reset();
  if (root) summary.details.edit().root_overrides.edit() = std::move(*root);
  state.batch.flows.push_back(summary);
  count_unfinished(*flow);
  resume_steps(state, *flow);
  return *flow;
}

const FlowStep& step_to_rerun(const FlowGraph& graph, const Run& finished) {
  const auto node = std::ranges::find(graph.shape->nodes, finished.job, &FlowNode::job);
  const FlowStep& step = graph.steps.at(node - graph.shape->nodes.begin());
  const auto refuse = [](const Phrase& why) { return Error(Cause::conflict, why); };
  if (!is_finished(step.state)) {
    throw refuse(
        Phrase("step_unfinished", "its step of flow {flow} has not ended yet", graph.flow.id));
  }
  if (step.state == RunState::succeeded && step.fire != finished.fire) {
    throw refuse(Phrase("step_repaired", "its step has since succeeded, as run {run}", step.fire));
  }
  const auto is_over = [&](const FlowEdge& edge) { return is_finished(graph.at(edge.from).state); };
  if (!std::ranges::all_of(node->after, is_over) || unmet_edge(graph, step) != nullptr ||
      step.details->left_to_other_flow) {
    throw refuse(Phrase("step_lacks_upstream",
                        "its upstream jobs have not ended as it asks; rerun flow {flow} instead",
                        graph.flow.id));
  }
  return step;
}

bool must_queue(State& state, const Flow& flow) {
  const LiveJob* root = state.find_job(flow.job);
  return root != nullptr && !state.flows.contains(flow.id) &&
         (has_many_flows(*root) || full_concurrency(*root, flow.backfill) != Reason::none);
}

}  // namespace

void rerun_flow(State& state, const FlowGraph& stored, std::optional<RunDetails> root,
                const std::string& actor) {
  const FlowGraph& graph = present_graph(state, stored);
  std::vector<std::int32_t> went_wrong;
  for (const FlowStep& step : graph.steps) {
    if (is_failure(step.state) || step.state == RunState::cancelled || was_passed_over(graph, step))
      went_wrong.push_back(step.position);
  }
  if (went_wrong.empty() && graph.flow.state == RunState::running) {
    throw Error(Cause::conflict,
                Phrase("flow_has_no_failure_yet",
                       "no step of the flow has failed yet; one with retries or items left fails "
                       "only when they have ended"));
  }
  if (went_wrong.empty()) {
    throw Error(Cause::conflict,
                Phrase("flow_has_no_failure",
                       "no step of the flow has failed, so there is nothing to rerun"));
  }
  if (went_wrong.front() != 0) {
    root.reset();
  } else if (root || graph.flow.kind == FireKind::scheduled || graph.flow.backfill.id != 0) {
    (root ? *root : root.emplace()).actor = actor;
  } else {
    throw Error(Cause::conflict, Phrase("flow_root_gone",
                                        "the flow's first run has left the history, and its "
                                        "parameters with it; trigger the job again"));
  }
  const bool queued = must_queue(state, graph.flow);
  require_room_for_flow(state, graph.flow, queued);
  reopen(state, stored, reset_from(graph, std::move(went_wrong)), std::move(root), queued);
}

RunId rerun_step(State& state, const FlowGraph& stored, const Run& finished,
                 const std::string& actor, bool may_wait) {
  const FlowGraph& graph = present_graph(state, stored);
  const std::int32_t position = step_to_rerun(graph, finished).position;
  const auto running = state.flows.find(graph.flow.id);
  const bool is_queued = running != state.flows.end() && graph.flow.details->queued;
  const LiveJob* first_job = state.find_job(graph.flow.job);
  if (!may_wait && (is_queued || (running == state.flows.end() && first_job != nullptr &&
                                  full_concurrency(*first_job, {}) != Reason::none))) {
    throw Error(Cause::conflict,
                Phrase("flow_has_no_turn",
                       "as many flows as may are going; rerun flow {flow}, which waits its turn",
                       graph.flow.id));
  }
  const bool queued = may_wait && must_queue(state, graph.flow);
  require_room_for_flow(state, graph.flow, queued);
  std::optional<RunDetails> root;
  if (position == 0) (root = overrides_of(finished))->actor = actor;
  LiveFlow& flow = reopen(state, stored, reset_from(graph, {position}), std::move(root), queued);
  if (flow.graph.flow.details->queued) return 0;
  return fire_step_again(state, flow, position, state.jobs.at(finished.job), actor);
}

}  // namespace rota::core
