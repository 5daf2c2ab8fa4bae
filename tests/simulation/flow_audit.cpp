// The Auditor's checks of flows.

#include <algorithm>

#include "tests/simulation/auditor.hpp"

namespace rota::simulation {
namespace {

bool is_met(Condition condition, RunState outcome) {
  if (condition == Condition::always) return is_finished(outcome);
  return condition == Condition::success ? outcome == RunState::succeeded : is_failure(outcome);
}

std::multiset<std::pair<std::int32_t, Condition>> edges_of(const FlowNode& step) {
  std::multiset<std::pair<std::int32_t, Condition>> edges;
  for (const FlowEdge& edge : step.after) edges.emplace(edge.from, edge.on);
  return edges;
}

}  // namespace

void Auditor::check_graph(const FlowGraph& graph) const {
  for (const auto& [id, job] : store_.jobs) {
    const std::vector<FlowNode>& nodes = graph.shape->nodes;
    FlowNode expected;
    for (const Upstream& upstream : job.spec->options->after) {
      const auto from = std::ranges::find(nodes, upstream.job, &FlowNode::job);
      if (from != nodes.end())
        expected.after.push_back({static_cast<std::int32_t>(from - nodes.begin()), upstream.on});
    }
    const auto node = std::ranges::find(nodes, id, &FlowNode::job);
    const bool belongs = id == graph.flow.job || !expected.after.empty();
    require(node != nodes.end() ? belongs && edges_of(*node) == edges_of(expected) : !belongs,
            Rule::flows, "flow {} does not place job {} as its `after` says", graph.flow.id, id);
  }
}

void Auditor::check_flow_changes(const Batch& batch) const {
  for (const Flow& flow : batch.flows) {
    const auto before = store_.flows.find(flow.id);
    require(before == store_.flows.end() || before->second.flow.shape == flow.shape, Rule::flows,
            "flow {} changed its graph", flow.id);
  }
  for (const FlowStep& step : batch.flow_steps) {
    const auto flow = store_.flows.find(step.flow);
    if (flow == store_.flows.end()) continue;
    const FlowStep& before = flow->second.steps.at(step.position);
    require(!is_finished(before.state) || reruns_.contains(step.flow),
            Rule::finished_stays_finished, "step {} of flow {} changed after its end",
            step.position, step.flow);
  }
}

static std::pair<JobId, std::string> round_of(const Run& first, const Flow& flow) {
  return {first.job, flow.backfill.id != 0 ? flow.scheduled_date() : ""};
}

void Auditor::check_step_fire(const Run& first) {
  const auto reruns = reruns_.find(first.flow);
  const int allowed = 1 + (reruns != reruns_.end() ? reruns->second : 0);
  require(++step_fires_[{first.flow, first.job}] <= allowed, Rule::flows,
          "job {} fired twice in flow {}", first.job, first.flow);
  const FlowGraph& graph = store_.flows.at(first.flow);
  if (allowed > 1) {
    // A rerun may since have reset the steps that this one waited for.
    for (const FlowNode& node : graph.shape->nodes)
      arrived_[round_of(first, graph.flow)].insert(node.job);
    return;
  }

  const std::vector<FlowStep>& steps = graph.steps;
  const auto step = std::ranges::find(steps, first.id, &FlowStep::fire);
  require(step != steps.end(), Rule::flows, "run {} is no step of its flow", first.id);
  const FlowNode& node = graph.shape->at(step->position);
  std::size_t met = 0;
  for (const FlowEdge& edge : node.after) {
    require(is_finished(steps.at(edge.from).state), Rule::flows,
            "run {} did not wait for step {} of flow {}", first.id, edge.from, first.flow);
    met += is_met(edge.on, steps.at(edge.from).state) ? 1 : 0;
  }
  const bool is_called_for = met == node.after.size() || (node.join == Join::any && met > 0);
  require(
      (is_called_for && !step->details->left_to_other_flow) == (first.reason != Reason::upstream),
      Rule::flows, "run {} does not follow from how its upstream steps ended", first.id);
  if (node.join == Join::all && step->position > 0) check_join(graph, *step, first);
}

void Auditor::check_join(const FlowGraph& graph, const FlowStep& step, const Run& first) {
  std::set<JobId>& arrived = arrived_[round_of(first, graph.flow)];
  // A date may have several due times, each with an arrival of its own.
  const bool is_live = graph.flow.backfill.id == 0;
  for (const FlowEdge& edge : graph.shape->at(step.position).after) {
    const JobId upstream = graph.shape->at(edge.from).job;
    is_met(edge.on, graph.at(edge.from).state) ? void(arrived.insert(upstream))
                                               : void(is_live && arrived.erase(upstream) > 0);
  }
  if (first.reason == Reason::upstream || first.reason == Reason::paused || batch_edits_jobs_)
    return;
  for (const Upstream& upstream : store_.jobs.at(first.job).spec->options->after) {
    require(arrived.contains(upstream.job), Rule::flows, "run {} did not wait for job {}", first.id,
            upstream.job);
  }
  if (is_live) arrived.clear();
}

void Auditor::check_step(const FlowStep& step) const {
  const FlowGraph& graph = store_.flows.at(step.flow);
  const bool all_ended = std::ranges::all_of(graph.steps, is_finished, &FlowStep::state);
  require(all_ended == is_finished(graph.flow.state), Rule::flows, "flow {} is wrongly {}",
          step.flow, name_of(graph.flow.state));
  if (step.fire == 0) return;

  std::set<std::int32_t> good_shards;
  bool fire_ended = true;
  for (const RunId id : runs_of_fire_.at(step.fire)) {
    const Run& run = store_.runs.at(id);
    fire_ended = fire_ended && is_finished(run.state);
    if (run.state == RunState::succeeded) good_shards.insert(run.shard_index);
  }
  // Between two items, a fan-out may have no run.
  const bool fans_out = step.details->fan_out.fire == step.fire;
  require(fire_ended == is_finished(step.state) || (fire_ended && fans_out), Rule::flows,
          "step {} of flow {} did not end with its fire", step.position, step.flow);
  if (fans_out) return check_fan_out(step);
  require(step.state != RunState::succeeded ||
              std::ssize(good_shards) == store_.runs.at(step.fire).shard_total,
          Rule::flows, "step {} of flow {} succeeded without all shards", step.position, step.flow);
}

void Auditor::check_inputs(const Run& run, const Start& start) const {
  if (run.trigger != Trigger::flow) return;
  for (const auto& [name, output] : start.inputs) {  // It begins with its run's id.
    require(store_.runs.at(std::stoll(output)).flow == run.flow, Rule::flows,
            "run {} got the output of another flow", run.id);
  }
}

}  // namespace rota::simulation
