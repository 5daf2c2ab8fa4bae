#include "scheduler/core/live/flows.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "scheduler/core/live/admission.hpp"
#include "scheduler/core/live/fires.hpp"
#include "scheduler/core/live/journal.hpp"
#include "scheduler/core/live/outcomes.hpp"
#include "scheduler/core/live/shapes.hpp"
#include "scheduler/core/live/shares.hpp"
#include "scheduler/core/live/skips.hpp"

namespace rota::core {
namespace {

// The shards of a broadcast each add a line.
constexpr std::size_t max_step_output_bytes = 16 * small_output_bytes;
// Outputs and edges count toward the bound on a group's steps by the memory that they take.
constexpr std::size_t bytes_of_step = 128;
constexpr std::size_t edges_in_step = 8;
// How many nodes and edges of a new flow take as long as one row of a batch.
constexpr std::size_t nodes_in_row = 16;

/// The first edge whose upstream step did not end as it asks.
const FlowEdge* unmet_edge(const FlowGraph& graph, const FlowStep& step) {
  const std::vector<FlowEdge>& after = graph.shape->at(step.position).after;
  const auto unmet = std::ranges::find_if(after, [&](const FlowEdge& edge) {
    const RunState outcome = graph.at(edge.from).state;
    if (edge.on == Condition::always) return false;
    return edge.on == Condition::success ? outcome != RunState::succeeded : !is_failure(outcome);
  });
  return unmet == after.end() ? nullptr : &*unmet;
}

/// Skipped although the flow called for it, as when its job was paused or still busy.
bool was_passed_over(const FlowGraph& graph, const FlowStep& step) {
  return step.state == RunState::skipped && unmet_edge(graph, step) == nullptr;
}

Inputs refer_to_inputs(const FlowGraph& graph, std::int32_t position) {
  std::int64_t bytes = 0;
  for (const FlowEdge& edge : graph.shape->at(position).after)
    bytes += std::ssize(graph.at(edge.from).output);
  return bytes == 0 ? Inputs() : Inputs{graph.flow.id, position, bytes};
}

RunState outcome_of(const FlowGraph& graph) {
  const auto any = [&](auto matches) {
    return std::ranges::any_of(graph.steps, matches, &FlowStep::state);
  };
  if (any([](RunState each) { return each == RunState::cancelled; })) return RunState::cancelled;
  if (any(is_failure)) return RunState::failed;
  const auto left_undone = [&](const FlowStep& step) { return was_passed_over(graph, step); };
  return std::ranges::any_of(graph.steps, left_undone) ? RunState::cancelled : RunState::succeeded;
}

void add_weight(State& state, LiveFlow& flow, std::size_t steps) {
  flow.weight += steps;
  state.open_steps_by_group[flow.graph.flow.group] += steps;
}

/// Only dependants need an output to stay in memory.
void keep_output_if_needed(State& state, LiveFlow& flow, FlowStep& step) {
  if (step.output.empty()) return;
  if (flow.graph.shape->at(step.position).dependants.empty())
    return std::string().swap(step.output);
  add_weight(state, flow, step.output.size() / bytes_of_step);
}

/// `change` is 1 or -1.
void count_open_flow(State& state, const Flow& flow, std::int32_t change) {
  LiveJob* root = state.find_job(flow.job);
  if (root == nullptr) return;
  root->extras.edit().open_flows += change;
  root->extras.edit().open_steps += std::int64_t{change} * flow.step_count;
  if (change < 0 && root->backlog) mark_for_admission(state, *root);
}

/// The flow leaves memory when this was its last step.
void finish_step(State& state, LiveFlow& flow, FlowStep& step, RunState outcome,
                 std::string message, std::string output = {}) {
  step.state = outcome;
  flow.graph.flow.text_bytes += std::ssize(message) + std::ssize(output);
  step.message = std::move(message);
  step.output = std::move(output);
  step.reruns = flow.graph.flow.reruns;
  state.batch.flow_steps.push_back(step);
  keep_output_if_needed(state, flow, step);
  for (const std::int32_t next : flow.graph.shape->at(step.position).dependants) {
    if (--flow.unfinished_upstream[static_cast<std::size_t>(next)] == 0) {
      state.agenda.steps.emplace_back(step.flow, next);
    }
  }
  if (--flow.unfinished > 0) return;
  Flow& summary = flow.graph.flow;
  summary.state = outcome_of(flow.graph);
  summary.finished_at = state.now.wall;
  state.batch.flows.push_back(summary);
  count_open_flow(state, summary, -1);
  state.open_steps_by_group[summary.group] -= flow.weight;
  state.flows.erase(RunId{summary.id});
}

void count_unfinished(LiveFlow& flow) {
  flow.unfinished_upstream.assign(flow.graph.steps.size(), 0);
  flow.unfinished = 0;
  for (const FlowStep& step : flow.graph.steps) {
    if (is_finished(step.state)) continue;
    ++flow.unfinished;
    for (const std::int32_t next : flow.graph.shape->at(step.position).dependants) {
      ++flow.unfinished_upstream[static_cast<std::size_t>(next)];
    }
  }
}

bool is_ready(const LiveFlow& flow, const FlowStep& step) {
  return step.state == RunState::pending &&
         flow.unfinished_upstream[static_cast<std::size_t>(step.position)] == 0;
}

void cancel_step(State& state, LiveFlow& flow, FlowStep& step) {
  const Phrase message = cancelled_by(*flow.graph.flow.cancelled_by);
  if (step.state == RunState::pending)
    return finish_step(state, flow, step, RunState::cancelled, message.text);
  if (step.state == RunState::running) cancel_fire(state, *find_fire(state, step.fire), message);
}

void fire_step(State& state, LiveFlow& flow, FlowStep& step, LiveJob& job) {
  const FlowGraph& graph = flow.graph;
  // Every step works on the root's due time, as a backfill needs.
  const Time scheduled_at = graph.flow.scheduled_at;
  if (step.position == 0) {
    RunDetails details = flow.root_overrides;
    details.not_before = state.now.wall;
    fire_requested(state, job, Trigger::rerun, scheduled_at, std::move(details), &flow, 0);
    return;
  }
  const FlowEdge* unmet = unmet_edge(graph, step);
  if (unmet == nullptr && graph.flow.kind != FireKind::scheduled) {
    fire_requested(state, job, Trigger::flow, scheduled_at,
                   {.inputs = refer_to_inputs(graph, step.position)}, &flow, step.position);
    return;
  }
  if (unmet == nullptr && !job.spec().paused) {
    return fire_scheduled_step(state, job, {.inputs = refer_to_inputs(graph, step.position)}, flow,
                               step.position);
  }
  Fire& fire = open_fire(state, job, Trigger::flow, scheduled_at);
  join_flow(state, fire, flow, step.position);
  if (unmet == nullptr) return skip_run(state, fire.first(), Reason::paused);
  skip_run(
      state, fire.first(), Reason::upstream,
      Phrase("skipped_upstream", "It runs on the {condition} of {job}, which ended as {outcome}",
             name_of(unmet->on), graph.shape->at(unmet->from).name,
             name_of(graph.at(unmet->from).state)));
}

/// The steps that went wrong by themselves, and the finished ones downstream of them.
std::vector<bool> steps_to_rerun(const FlowGraph& graph) {
  std::vector<bool> again(graph.steps.size());
  std::vector<std::int32_t> frontier;
  for (const FlowStep& step : graph.steps) {
    const bool went_wrong =
        is_failure(step.state) || step.state == RunState::cancelled || was_passed_over(graph, step);
    if (went_wrong) frontier.push_back(step.position);
  }
  while (!frontier.empty()) {
    const auto position = static_cast<std::size_t>(frontier.back());
    frontier.pop_back();
    if (again[position] || !is_finished(graph.steps[position].state)) continue;
    again[position] = true;
    const std::vector<std::int32_t>& dependants = graph.shape->nodes[position].dependants;
    frontier.insert(frontier.end(), dependants.begin(), dependants.end());
  }
  return again;
}

}  // namespace

bool starts_flow(const Fire& fire) {
  return fire.flow == nullptr && !fire.job->extras->dependants.empty() &&
         fire.first().run.attempt == 1;
}

bool has_too_many_steps(const State& state, const LiveGroup& group) {
  const auto steps = state.open_steps_by_group.find(group.group.name);
  return steps != state.open_steps_by_group.end() && steps->second >= state.settings.max_open_runs;
}

LiveFlow& adopt_flow(State& state, FlowGraph graph) {
  LiveFlow& flow = state.flows[graph.flow.id];
  flow.graph = std::move(graph);
  count_open_flow(state, flow.graph.flow, +1);
  count_unfinished(flow);
  add_weight(state, flow, flow.graph.steps.size() + flow.graph.shape->size / edges_in_step);
  for (FlowStep& step : flow.graph.steps) keep_output_if_needed(state, flow, step);
  if (LiveJob* root = state.find_job(flow.graph.flow.job)) offer_shape(*root, flow.graph.shape);
  return flow;
}

void resume_steps(State& state, LiveFlow& flow) {
  const bool cancelled = flow.graph.flow.cancelled_by.has_value();
  // Those that may be going come first.
  for (const RunState wanted : {RunState::running, RunState::pending}) {
    for (const FlowStep& step : flow.graph.steps) {
      if (step.state == wanted && (cancelled || is_ready(flow, step)))
        state.agenda.steps.emplace_back(step.flow, step.position);
    }
  }
}

void start_flow(State& state, Fire& root) {
  LiveJob& job = *root.job;
  const Run& first = root.first().run;
  const std::int64_t first_new_shape = state.counters.next_sequence;
  FlowGraph graph = FlowGraph::of({.id = first.id,
                                   .job = job.job.id,
                                   .group = job.spec().group,
                                   .name = job.spec().name,
                                   .kind = root.kind,
                                   .scheduled_at = first.scheduled_at,
                                   .started_at = state.now.wall},
                                  shape_of(state, job));
  if (graph.shape->id >= first_new_shape) {
    for (const FlowNode& node : graph.shape->nodes)
      graph.flow.text_bytes +=
          std::ssize(node.group) + std::ssize(node.name) + 8 * std::ssize(node.after);
  }
  use_share(state, *job.group, Work::wide_starts, 1 + graph.shape->size / nodes_in_row);
  state.batch.flows.push_back(graph.flow);
  state.batch.flow_shapes.push_back(graph.shape);
  join_flow(state, root, adopt_flow(state, std::move(graph)), 0);
}

void join_flow(State& state, Fire& fire, LiveFlow& flow, std::int32_t position) {
  fire.flow = &flow;
  fire.step = position;
  fire.first().run.flow = flow.graph.flow.id;
  touch(state, fire.first());
  FlowStep& step = flow.graph.at(position);
  step.state = RunState::running;
  step.fire = fire.first().run.id;
  step.reruns = flow.graph.flow.reruns;
  state.batch.flow_steps.push_back(step);
}

void take_step(State& state, RunId flow_id, std::int32_t position) {
  const auto found = state.flows.find(flow_id);
  if (found == state.flows.end()) return;
  LiveFlow& flow = found->second;
  FlowStep& step = flow.graph.at(position);
  const bool cancelled = flow.graph.flow.cancelled_by.has_value();
  if (cancelled ? is_finished(step.state) : !is_ready(flow, step)) return;
  if (LiveGroup* group = state.find_group(flow.graph.flow.group))
    use_share(state, *group, Work::steps, 1 + flow.graph.shape->at(position).after.size() / 256);
  if (cancelled) return cancel_step(state, flow, step);
  LiveJob* job = state.find_job(flow.graph.shape->at(position).job);
  if (job == nullptr)
    return finish_step(state, flow, step, RunState::skipped, "The job was deleted");
  state.job_in_hand = job->job.id;
  fire_step(state, flow, step, *job);
}

void take_step_in_turn(State& state, RunId flow, std::int32_t position) {
  const auto found = state.flows.find(flow);
  if (found == state.flows.end()) return;
  LiveGroup* group = state.find_group(found->second.graph.flow.group);
  // The overrides for a rerun of the root would not outlast a restart.
  if (group == nullptr || position == 0 || has_share(state, *group, Work::steps))
    return take_step(state, flow, position);
  state.shares.steps[group->group.name].emplace_back(flow, position);
}

TextMap inputs_of(const LiveRun& live) {
  const Inputs& inputs = live.run.details->inputs;
  if (inputs.values || inputs.flow == 0) return inputs.texts();
  const FlowGraph& graph = live.fire->flow->graph;
  TextMap texts;
  for (const FlowEdge& edge : graph.shape->at(inputs.step).after) {
    const std::string& output = graph.at(edge.from).output;
    if (!output.empty()) texts.emplace_back(graph.shape->input_name(inputs.step, edge), output);
  }
  std::ranges::sort(texts);
  return texts;
}

void end_step(State& state, Fire& fire, const Run& worst, std::span<const Run* const> deciding) {
  std::string output;
  for (const Run* run : deciding) {
    const std::string& part = run->details->output;
    if (!part.empty()) output.append(output.empty() ? "" : "\n").append(part);
  }
  output.resize(utf8_prefix(output, max_step_output_bytes).size());
  finish_step(state, *fire.flow, fire.flow->graph.at(fire.step), worst.state, worst.message,
              std::move(output));
}

void lose_step(State& state, LiveFlow& flow, std::int32_t position) {
  finish_step(state, flow, flow.graph.at(position), RunState::lost,
              "The database has lost its run");
}

void abandon_steps(State& state, RunId flow_id, const Phrase& message) {
  LiveFlow& flow = state.flows.at(flow_id);
  std::vector<FlowStep*> pending;
  for (FlowStep& step : flow.graph.steps) {
    if (step.state == RunState::pending) pending.push_back(&step);
  }
  for (FlowStep* step : pending) finish_step(state, flow, *step, RunState::skipped, message.text);
}

void cancel_flow(State& state, LiveFlow& flow, const std::string& actor) {
  flow.graph.flow.cancelled_by = actor;
  state.batch.flows.push_back(flow.graph.flow);
  resume_steps(state, flow);
}

void rerun_flow(State& state, FlowGraph stored, std::optional<RunDetails> root,
                const std::string& actor) {
  const auto running = state.flows.find(stored.flow.id);
  const bool has_ended = running == state.flows.end();
  if (has_ended && stored.flow.state == RunState::running) {
    throw Error(Cause::conflict,
                Phrase("flow_just_ended", "the flow has just ended; look at it again"));
  }
  const std::vector<bool> again = steps_to_rerun(has_ended ? stored : running->second.graph);
  if (std::find(again.begin(), again.end(), true) == again.end()) {
    throw Error(Cause::conflict,
                Phrase("flow_has_no_failure",
                       "no step of the flow has failed, so there is nothing to rerun"));
  }
  if (!root && again.front() && stored.flow.kind != FireKind::scheduled) {
    throw Error(Cause::conflict, Phrase("flow_root_gone",
                                        "the flow's first run has left the history, and its "
                                        "parameters with it; trigger the job again"));
  }
  if (has_ended) {
    state.batch.flow_shapes.push_back(stored.shape);
    state.batch.reopened_flows.push_back(stored);
  }
  LiveFlow& flow = has_ended ? adopt_flow(state, std::move(stored)) : running->second;
  Flow& summary = flow.graph.flow;
  FlowReset& reset = state.batch.flow_resets.emplace_back(FlowReset{summary.id});
  for (const FlowStep& step : flow.graph.steps) {
    const bool is_pending = again[reset.pending.size()] || step.state == RunState::pending;
    reset.pending += is_pending ? '1' : '0';
  }
  ++summary.reruns;
  flow.graph.apply(reset);
  summary.state = RunState::running;
  summary.kind = FireKind::replayed;
  summary.finished_at.reset();
  summary.cancelled_by.reset();
  state.batch.flows.push_back(summary);
  if (!root) root.emplace();
  root->actor = actor;
  flow.root_overrides = std::move(*root);
  count_unfinished(flow);
  resume_steps(state, flow);
}

}  // namespace rota::core
