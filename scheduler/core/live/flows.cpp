#include "scheduler/core/live/flows.hpp"

#include <algorithm>

#include "scheduler/core/live/failures.hpp"
#include "scheduler/core/live/fires.hpp"
#include "scheduler/core/live/flow_turns.hpp"
#include "scheduler/core/live/joins.hpp"
#include "scheduler/core/live/journal.hpp"
#include "scheduler/core/live/outcomes.hpp"
#include "scheduler/core/live/shapes.hpp"
#include "scheduler/core/live/shares.hpp"
#include "scheduler/core/live/skips.hpp"
#include "scheduler/core/live/step_outputs.hpp"
#include "scheduler/core/zone.hpp"

namespace rota::core {
namespace {

// Outputs and edges count toward the bound on a group's steps by the memory that they take.
constexpr std::size_t bytes_of_step = 128;
constexpr std::size_t edges_in_step = 8;
// How many nodes and edges of a new flow take as long as one row of a batch.
constexpr std::size_t nodes_in_row = 16;

constexpr std::size_t most_ended_reruns_remembered = 100'000;

RunState outcome_of(const FlowGraph& graph) {
  const auto any = [&](auto matches) {
    return std::ranges::any_of(graph.steps, matches, &FlowStep::state);
  };
  if (any([](RunState each) { return each == RunState::cancelled; })) return RunState::cancelled;
  if (any(is_failure)) return RunState::failed;
  const auto left_undone = [&](const FlowStep& step) { return was_passed_over(graph, step); };
  return std::ranges::any_of(graph.steps, left_undone) ? RunState::cancelled : RunState::succeeded;
}

/// Only dependants need an output to stay in memory.
void keep_output_if_needed(State& state, LiveFlow& flow, FlowStep& step) {
  if (step.output.empty()) return;
  if (flow.graph.shape->at(step.position).dependants.empty())
    return std::string().swap(step.output);
  add_weight(state, flow, step.output.size());
}

void end_flow(State& state, LiveFlow& flow) {
  Flow& summary = flow.graph.flow;
  count_open_flow(state, summary, -1);
  summary.state = outcome_of(flow.graph);
  summary.finished_at = state.now.wall;
  if (summary.details.edited()) {
    summary.details.edit().queued = false;
    summary.details.edit().root_overrides = {};
  }
  state.batch.flows.push_back(summary);
  state.open_steps_by_group[summary.group] -= flow.weight;
  if (summary.reruns > 0 &&
      state.reruns_of_ended_flows.insert_or_assign(summary.id, summary.reruns).second)
    state.ended_reruns.push_back(summary.id);
  if (state.ended_reruns.size() > most_ended_reruns_remembered) {
    state.reruns_of_ended_flows.erase(state.ended_reruns.front());
    state.ended_reruns.pop_front();
  }
  LiveJob* root = state.find_job(summary.job);
  if (root != nullptr && summary.state == RunState::succeeded)
    note_flow_success(state, *root, summary);
  state.flows.erase(RunId{summary.id});
}

/// The flow leaves memory when this was its last step.
void finish_step(State& state, LiveFlow& flow, FlowStep& step, RunState outcome,
                 std::string message, StepOutput output = {}) {
  step.state = outcome;
  flow.graph.flow.text_bytes += std::ssize(message) + std::ssize(output.text);
  step.message = std::move(message);
  step.output = std::move(output.text);
  if (output.stored || step.details.edited()) step.details.edit().stored_output = output.stored;
  step.reruns = flow.graph.flow.reruns;
  state.batch.flow_steps.push_back(step);
  keep_output_if_needed(state, flow, step);
  for (const std::int32_t next : flow.graph.shape->at(step.position).dependants) {
    if (--flow.unfinished_upstream[static_cast<std::size_t>(next)] == 0) {
      state.agenda.steps.emplace_back(step.flow, next);
    }
  }
  if (--flow.unfinished == 0) end_flow(state, flow);
}

bool is_ready(const LiveFlow& flow, const FlowStep& step) {
  return step.state == RunState::pending && !flow.graph.flow.details->queued &&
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
  const std::int32_t position = step.position;
  if (position == 0) {
    return void(fire_step_again(state, flow, 0, job, graph.flow.details->root_overrides->actor));
  }
  // Every step works on the root's due time, as a backfill needs.
  const Time scheduled_at = graph.flow.scheduled_at;
  const std::optional<Phrase> objection = reason_not_to_run(state, job, graph, step);
  if (objection || (graph.flow.kind == FireKind::scheduled && job.spec().paused)) {
    Fire& fire = open_fire(state, job, Trigger::flow, scheduled_at);
    join_flow(state, fire, flow, position);
    return skip_run(state, fire.first(), objection ? Reason::upstream : Reason::paused,
                    objection.value_or(Phrase()));
  }
  RunDetails details{.inputs = refer_to_inputs(graph, position, job.spec())};
  if (graph.flow.kind == FireKind::scheduled)
    return fire_scheduled_step(state, job, std::move(details), flow, position);
  fire_requested(state, job, Trigger::flow, scheduled_at, std::move(details), &flow, position);
}

}  // namespace

bool has_flows(const LiveJob& job) {
  const JobOptions& options = *job.spec().options;
  return !job.extras->dependants.empty() || options.fans_out() || options.flow_timeout ||
         options.flow_concurrency;
}

bool starts_flow(const Fire& fire) {
  const Run& first = fire.first().run;
  return fire.flow == nullptr && first.attempt == 1 &&
         (has_flows(*fire.job) || first.details->backfill.id != 0);
}

std::string local_date_of(const JobSpec& spec, Time due) {
  const Zone& zone = spec.schedule.zone();
  if (&zone == &Zone::utc() || zone.date_of(due) == Zone::utc().date_of(due)) return {};
  return format_date(zone.date_of(due));
}

void add_weight(State& state, LiveFlow& flow, std::size_t bytes) {
  flow.weight += bytes / bytes_of_step;
  state.open_steps_by_group[flow.graph.flow.group] += bytes / bytes_of_step;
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

RunId fire_step_again(State& state, LiveFlow& flow, std::int32_t position, LiveJob& job,
                      const std::string& actor) {
  const FlowGraph& graph = flow.graph;
  RunDetails details = position == 0
                           ? *graph.flow.details->root_overrides
                           : RunDetails{.inputs = refer_to_inputs(graph, position, job.spec())};
  details.actor = actor;
  details.not_before = state.now.wall;
  return fire_requested(state, job, Trigger::rerun, graph.flow.scheduled_at, std::move(details),
                        &flow, position)
      .first()
      .run.id;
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
  const std::size_t steps = flow.graph.steps.size() + flow.graph.shape->size / edges_in_step;
  add_weight(state, flow, steps * bytes_of_step + flow.graph.flow.details->params.size());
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
                                   .started_at = state.now.wall,
                                   .backfill = first.details->backfill},
                                  shape_of(state, job));
  const std::string& params = first.details->params ? *first.details->params : job.spec().params;
  if (std::string date = local_date_of(job.spec(), first.scheduled_at);
      !date.empty() || !params.empty())
    graph.flow.details.edit() = {params, std::move(date)};
  graph.flow.text_bytes = std::ssize(params);
  give_turn(state, graph.flow);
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
    use_share(state, *group, Work::steps,
              rows_of_step + flow.graph.shape->at(position).after.size() / 256);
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
  if (group == nullptr || has_share(state, *group, Work::steps))
    return take_step(state, flow, position);
  state.shares.steps[group->group.name].emplace_back(flow, position);
}

void end_step(State& state, Fire& fire, const Run& worst, StepOutput output) {
  FlowStep& step = fire.flow->graph.at(fire.step);
  // Its job no longer fans out.
  if (const FanOut& items = step.details->fan_out;
      items.id != 0 && items.fire != step.fire && worst.state == RunState::succeeded)
    step.details.edit().fan_out = {};
  finish_step(state, *fire.flow, step, worst.state, worst.message, std::move(output));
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

}  // namespace rota::core
