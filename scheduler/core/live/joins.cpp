#include "scheduler/core/live/joins.hpp"

#include "scheduler/core/live/journal.hpp"

namespace rota::core {
namespace {

void note_arrivals(State& state, LiveJob& job, const FlowGraph& graph, const FlowStep& step) {
  const std::vector<JobId>& before = job.status.marks->arrived;
  std::set<JobId> arrived(before.begin(), before.end());
  for (const FlowEdge& edge : graph.shape->at(step.position).after) {
    const JobId upstream = graph.shape->at(edge.from).job;
    // Only its latest end counts.
    is_met(graph, edge) ? void(arrived.insert(upstream)) : void(arrived.erase(upstream));
  }
  job.status.marks.edit().arrived.assign(arrived.begin(), arrived.end());
  touch(state, job);
}

}  // namespace

bool is_met(const FlowGraph& graph, const FlowEdge& edge) {
  const RunState outcome = graph.at(edge.from).state;
  if (edge.on == Condition::always) return true;
  return edge.on == Condition::success ? outcome == RunState::succeeded : is_failure(outcome);
}

const FlowEdge* unmet_edge(const FlowGraph& graph, const FlowStep& step) {
  const FlowNode& node = graph.shape->at(step.position);
  const auto holds = [&](const FlowEdge& edge) { return is_met(graph, edge); };
  if (node.join == Join::any && std::ranges::any_of(node.after, holds)) return nullptr;
  const auto unmet = std::ranges::find_if_not(node.after, holds);
  return unmet == node.after.end() ? nullptr : &*unmet;
}

bool was_passed_over(const FlowGraph& graph, const FlowStep& step) {
  return step.state == RunState::skipped && !step.details->left_to_other_flow &&
         unmet_edge(graph, step) == nullptr;
}

std::optional<Phrase> reason_not_to_run(State& state, LiveJob& job, const FlowGraph& graph,
                                        FlowStep& step) {
  const bool spans_flows =
      graph.shape->at(step.position).join == Join::all && !step.details->has_joined;
  if (spans_flows) note_arrivals(state, job, graph, step);
  if (const FlowEdge* unmet = unmet_edge(graph, step)) {
    return Phrase("skipped_upstream",
                  "It runs on the {condition} of {job}, which ended as {outcome}",
                  name_of(unmet->on), graph.shape->at(unmet->from).name,
                  name_of(graph.at(unmet->from).state));
  }
  if (!spans_flows) return std::nullopt;
  for (const Upstream& upstream : job.spec().options->after) {
    if (std::ranges::binary_search(job.status.marks->arrived, upstream.job)) continue;
    step.details.edit().left_to_other_flow = true;
    return Phrase("skipped_until_all", "It also waits for {job}, and will run in that job's flow",
                  upstream.name);
  }
  step.details.edit().has_joined = true;
  return std::nullopt;
}

void forget_arrivals(State& state, LiveJob& job) {
  if (job.status.marks->arrived.empty()) return;
  job.status.marks.edit().arrived.clear();
  touch(state, job);
}

}  // namespace rota::core
