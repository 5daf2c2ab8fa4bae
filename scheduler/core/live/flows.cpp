#include "scheduler/core/live/flows.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "scheduler/core/live/admission.hpp"
#include "scheduler/core/live/fires.hpp"
#include "scheduler/core/live/journal.hpp"
#include "scheduler/core/live/outcomes.hpp"
#include "scheduler/core/live/skips.hpp"

namespace rota::core {
namespace {

// The shards of a broadcast each add a line.
constexpr std::size_t max_step_output_bytes = 16 * max_output_bytes;

FlowStep& step_at(LiveFlow& flow, std::int32_t position) {
  return flow.graph.steps[static_cast<std::size_t>(position)];
}

/// The root's job and everything downstream of it, with the edges among them.
std::vector<FlowStep> steps_from(State& state, const LiveJob& root, RunId flow) {
  std::vector<const LiveJob*> jobs{&root};
  std::unordered_map<JobId, std::int32_t> positions{{root.job.id, 0}};
  for (std::size_t next = 0; next < jobs.size(); ++next) {
    for (const JobId dependant : jobs[next]->extras->dependants) {
      if (positions.emplace(dependant, jobs.size()).second)
        jobs.push_back(&state.jobs.at(dependant));
    }
  }
  std::vector<FlowStep> steps;
  steps.reserve(jobs.size());
  for (const LiveJob* job : jobs) {
    FlowStep step{.flow = flow,
                  .position = static_cast<std::int32_t>(steps.size()),
                  .job = job->job.id,
                  .group = job->spec().group,
                  .name = job->spec().name};
    for (const Upstream& upstream : job->spec().options->after) {
      const auto found = positions.find(upstream.job);
      if (found != positions.end()) step.after.push_back({found->second, upstream.on});
    }
    steps.push_back(std::move(step));
  }
  return steps;
}

std::vector<std::vector<std::int32_t>> downstream_of(const FlowGraph& graph) {
  std::vector<std::vector<std::int32_t>> downstream(graph.steps.size());
  for (const FlowStep& step : graph.steps) {
    for (const FlowEdge& edge : step.after) {
      downstream[static_cast<std::size_t>(edge.from)].push_back(step.position);
    }
  }
  return downstream;
}

/// The first edge whose upstream step did not end as it asks.
const FlowEdge* unmet_edge(const FlowGraph& graph, const FlowStep& step) {
  const auto unmet = std::ranges::find_if(step.after, [&](const FlowEdge& edge) {
    const RunState outcome = graph.steps[static_cast<std::size_t>(edge.from)].state;
    if (edge.on == Condition::always) return false;
    return edge.on == Condition::success ? outcome != RunState::succeeded : !is_failure(outcome);
  });
  return unmet == step.after.end() ? nullptr : &*unmet;
}

/// Skipped although the flow called for it, as when its job was paused or still busy.
bool was_passed_over(const FlowGraph& graph, const FlowStep& step) {
  return step.state == RunState::skipped && unmet_edge(graph, step) == nullptr;
}

TextMap inputs_of(LiveFlow& flow, const FlowStep& step) {
  std::map<std::string, std::string> inputs;
  for (const FlowEdge& edge : step.after) {
    const FlowStep& upstream = step_at(flow, edge.from);
    if (upstream.output.empty()) continue;
    inputs.emplace(
        upstream.group == step.group ? upstream.name : upstream.group + "/" + upstream.name,
        upstream.output);
  }
  return {inputs.begin(), inputs.end()};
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

/// `change` is 1 or -1.
void count_open_flow(State& state, const Flow& flow, std::int32_t change) {
  LiveJob* root = state.find_job(flow.job);
  if (root == nullptr) return;
  root->extras.edit().open_flows += change;
  root->extras.edit().open_steps += change * flow.step_count;
  if (change < 0 && root->backlog) mark_for_admission(state, *root);
}

/// The flow leaves memory when this was its last step.
void finish_step(State& state, LiveFlow& flow, FlowStep& step, RunState outcome,
                 std::string message) {
  step.state = outcome;
  step.message = std::move(message);
  state.batch.flow_steps.push_back(step);
  for (const std::int32_t next : flow.downstream[static_cast<std::size_t>(step.position)]) {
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
  state.flows.erase(RunId{summary.id});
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
  const auto downstream = downstream_of(graph);
  while (!frontier.empty()) {
    const auto position = static_cast<std::size_t>(frontier.back());
    frontier.pop_back();
    if (again[position] || !is_finished(graph.steps[position].state)) continue;
    again[position] = true;
    frontier.insert(frontier.end(), downstream[position].begin(), downstream[position].end());
  }
  return again;
}

}  // namespace

LiveFlow& adopt_flow(State& state, FlowGraph graph) {
  const auto [entry, is_new] = state.flows.try_emplace(graph.flow.id);
  if (is_new) count_open_flow(state, graph.flow, +1);
  LiveFlow& flow = entry->second;
  flow.downstream = downstream_of(graph);
  flow.unfinished_upstream.assign(graph.steps.size(), 0);
  flow.unfinished = 0;
  for (const FlowStep& step : graph.steps) {
    if (is_finished(step.state)) continue;
    ++flow.unfinished;
    for (const std::int32_t next : flow.downstream[static_cast<std::size_t>(step.position)]) {
      ++flow.unfinished_upstream[static_cast<std::size_t>(next)];
    }
  }
  flow.graph = std::move(graph);
  return flow;
}

void start_flow(State& state, Fire& root) {
  const LiveJob& job = *root.job;
  const Run& first = root.first().run;
  if (root.flow != nullptr || job.extras->dependants.empty() || first.attempt > 1) return;
  FlowGraph graph{.steps = steps_from(state, job, first.id)};
  graph.flow = {.id = first.id,
                .job = job.job.id,
                .group = job.spec().group,
                .name = job.spec().name,
                .kind = root.kind,
                .step_count = static_cast<std::int32_t>(graph.steps.size()),
                .scheduled_at = first.scheduled_at,
                .started_at = state.now.wall};
  state.batch.flows.push_back(graph.flow);
  state.batch.flow_steps.insert(state.batch.flow_steps.end(), graph.steps.begin() + 1,
                                graph.steps.end());
  join_flow(state, root, adopt_flow(state, std::move(graph)), 0);
}

void join_flow(State& state, Fire& fire, LiveFlow& flow, std::int32_t position) {
  fire.flow = &flow;
  fire.step = position;
  fire.first().run.flow = flow.graph.flow.id;
  touch(state, fire.first());
  FlowStep& step = step_at(flow, position);
  step.state = RunState::running;
  step.fire = fire.first().run.id;
  state.batch.flow_steps.push_back(step);
}

void take_step(State& state, RunId flow_id, std::int32_t position) {
  const auto found = state.flows.find(flow_id);
  if (found == state.flows.end()) return;
  LiveFlow& flow = found->second;
  FlowStep& step = step_at(flow, position);
  if (step.state != RunState::pending) return;
  LiveJob* job = state.find_job(step.job);
  if (job == nullptr)
    return finish_step(state, flow, step, RunState::skipped, "The job was deleted");

  state.job_in_hand = step.job;
  // Every step works on the root's due time, as a backfill needs.
  const Time scheduled_at = flow.graph.flow.scheduled_at;
  if (position == 0) {
    RunDetails details = flow.root_overrides;
    details.not_before = state.now.wall;
    fire_requested(state, *job, Trigger::rerun, scheduled_at, std::move(details), &flow, 0);
    return;
  }
  const FlowEdge* unmet = unmet_edge(flow.graph, step);
  if (unmet == nullptr && flow.graph.flow.kind != FireKind::scheduled) {
    fire_requested(state, *job, Trigger::flow, scheduled_at, {.inputs = inputs_of(flow, step)},
                   &flow, position);
    return;
  }
  if (unmet == nullptr && !job->spec().paused) {
    return fire_scheduled_step(state, *job, {.inputs = inputs_of(flow, step)}, flow, position);
  }
  Fire& fire = open_fire(state, *job, Trigger::flow, scheduled_at);
  join_flow(state, fire, flow, position);
  if (unmet == nullptr) return skip_run(state, fire.first(), Reason::paused);
  const FlowStep& upstream = step_at(flow, unmet->from);
  skip_run(
      state, fire.first(), Reason::upstream,
      Phrase("skipped_upstream", "It runs on the {condition} of {job}, which ended as {outcome}",
             name_of(unmet->on), upstream.name, name_of(upstream.state)));
}

void end_step(State& state, Fire& fire, const Run& worst, std::span<const Run* const> deciding) {
  FlowStep& step = step_at(*fire.flow, fire.step);
  for (const Run* run : deciding) {
    const std::string& output = run->details->output;
    if (!output.empty()) step.output.append(step.output.empty() ? "" : "\n").append(output);
  }
  step.output.resize(utf8_prefix(step.output, max_step_output_bytes).size());
  finish_step(state, *fire.flow, step, worst.state, worst.message);
}

void lose_step(State& state, LiveFlow& flow, std::int32_t position) {
  finish_step(state, flow, step_at(flow, position), RunState::lost,
              "The database has lost its run");
}

void abandon_steps(State& state, LiveFlow& flow, RunState outcome, const Phrase& message) {
  // One step is always running, so the flow outlives the loop.
  for (FlowStep& step : flow.graph.steps) {
    if (step.state == RunState::pending) finish_step(state, flow, step, outcome, message.text);
  }
}

void cancel_flow(State& state, LiveFlow& flow, const Phrase& message) {
  abandon_steps(state, flow, RunState::cancelled, message);
  std::vector<Fire*> fires;
  for (const FlowStep& step : flow.graph.steps) {
    if (step.state == RunState::running) fires.push_back(state.runs.at(step.fire).fire);
  }
  for (Fire* fire : fires) cancel_fire(state, *fire, message);
}

void rerun_flow(State& state, FlowGraph stored, RunDetails root) {
  const auto running = state.flows.find(stored.flow.id);
  if (running == state.flows.end() && stored.flow.state == RunState::running) {
    throw Error(Cause::conflict,
                Phrase("flow_just_ended", "the flow has just ended; look at it again"));
  }
  FlowGraph graph = running == state.flows.end() ? std::move(stored) : running->second.graph;
  const std::vector<bool> again = steps_to_rerun(graph);
  if (std::find(again.begin(), again.end(), true) == again.end()) {
    throw Error(Cause::conflict,
                Phrase("flow_has_no_failure",
                       "no step of the flow has failed, so there is nothing to rerun"));
  }
  for (FlowStep& step : graph.steps) {
    if (!again[static_cast<std::size_t>(step.position)]) continue;
    step.state = RunState::pending;
    step.fire = 0;
    step.message.clear();
    step.output.clear();
    state.batch.flow_steps.push_back(step);
  }
  graph.flow.state = RunState::running;
  graph.flow.kind = FireKind::replayed;
  graph.flow.finished_at.reset();
  state.batch.flows.push_back(graph.flow);

  LiveFlow& flow = adopt_flow(state, std::move(graph));
  flow.root_overrides = std::move(root);
  for (const FlowStep& step : flow.graph.steps) {
    if (step.state == RunState::pending &&
        flow.unfinished_upstream[static_cast<std::size_t>(step.position)] == 0) {
      state.agenda.steps.emplace_back(step.flow, step.position);
    }
  }
}

}  // namespace rota::core
