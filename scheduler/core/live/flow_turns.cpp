#include "scheduler/core/live/flow_turns.hpp"

#include "scheduler/core/live/admission.hpp"
#include "scheduler/core/live/failures.hpp"
#include "scheduler/core/live/flows.hpp"

namespace rota::core {
namespace {

// Flows stay in memory, so a job whose dependants fall behind waits for them.
constexpr std::int32_t most_open_flows = 1000;
constexpr std::int64_t most_open_steps = 20'000;

bool is_about_to_start_flow(const Fire& fire) { return !fire.started() && starts_flow(fire); }

/// The earliest queued rerun that has room.
LiveFlow* next_queued_flow(State& state, const LiveJob& job, bool regardless) {
  for (const auto& [backfill, turns] : job.extras->flow_turns) {
    if (turns.queued.empty()) continue;
    LiveFlow& flow = state.flows.at(turns.queued.begin()->second);
    if (regardless ||
        (!has_many_flows(job) && full_concurrency(job, flow.graph.flow.backfill) == Reason::none)) {
      return &flow;
    }
  }
  return nullptr;
}

}  // namespace

Reason full_concurrency(const LiveJob& job, BackfillRef backfill) {
  if (const std::optional<std::int32_t> most = job.spec().options->flow_concurrency) {
    const std::int32_t room = *most - job.extras->open_flows;
    if (room <= 0 ||
        std::count_if(job.admitted.begin(), job.admitted.end(), is_about_to_start_flow) >= room)
      return Reason::flows;
  }
  if (backfill.concurrency == 0) return Reason::none;
  const auto turns = job.extras->flow_turns.find(backfill.id);
  std::int64_t going = turns == job.extras->flow_turns.end() ? 0 : turns->second.going;
  if (job.backlog) {
    const auto& in_line = job.backlog->in_line;
    going += std::count_if(in_line.begin(), in_line.end(), [&](const LiveRun& live) {
      return live.run.details->backfill == backfill && is_about_to_start_flow(*live.fire);
    });
  }
  return going >= backfill.concurrency ? Reason::backfill : Reason::none;
}

bool has_many_flows(const LiveJob& job) {
  return job.extras->open_flows >= most_open_flows || job.extras->open_steps >= most_open_steps;
}

void give_turn(State& state, Flow& flow) {
  const LiveJob* root = state.find_job(flow.job);
  const std::optional<Duration> timeout =
      root != nullptr ? root->spec().options->flow_timeout : std::nullopt;
  if (!timeout && !flow.details.edited()) return;
  flow.details.edit().queued = false;
  flow.details.edit().deadline = timeout ? std::optional(state.now.wall + *timeout) : std::nullopt;
}

void count_open_flow(State& state, const Flow& flow, std::int32_t change) {
  const auto enter_or_leave = [change](auto& set, Time at, RunId id) {
    change > 0 ? void(set.emplace(at, id)) : void(set.erase({at, id}));
  };
  if (const auto deadline = flow.details->deadline; deadline && !flow.details->queued)
    enter_or_leave(state.flow_deadlines, *deadline, flow.id);
  LiveJob* root = state.find_job(flow.job);
  if (root == nullptr) return;
  JobExtras& extras = root->extras.edit();
  if (!flow.details->queued) {
    extras.open_flows += change;
    extras.open_steps += std::int64_t{change} * flow.step_count;
  }
  if (flow.details->queued || flow.backfill.id != 0) {
    FlowTurns& turns = extras.flow_turns[flow.backfill.id];
    flow.details->queued ? enter_or_leave(turns.queued, flow.scheduled_at, flow.id)
                         : void(turns.going += change);
    if (turns.going == 0 && turns.queued.empty()) extras.flow_turns.erase(flow.backfill.id);
  }
  if (root->backlog || !root->queued.empty() || !extras.flow_turns.empty())
    mark_for_admission(state, *root);
}

void release_queued_flows(State& state, LiveJob& job, bool all) {
  while (LiveFlow* live = next_queued_flow(state, job, all)) {
    Flow& flow = live->graph.flow;
    count_open_flow(state, flow, -1);
    give_turn(state, flow);
    count_open_flow(state, flow, +1);
    state.batch.flows.push_back(flow);
    resume_steps(state, *live);
  }
}

void time_out_flows(State& state) {
  auto& deadlines = state.flow_deadlines;
  while (!deadlines.empty() && deadlines.begin()->first <= state.now.wall) {
    LiveFlow& flow = state.flows.at(deadlines.extract(deadlines.begin()).value().second);
    if (flow.graph.flow.cancelled_by) continue;
    if (LiveJob* root = state.find_job(state.job_in_hand = flow.graph.flow.job))
      note_flow_timeout(state, *root, flow.graph.flow);
    cancel_flow(state, flow, std::string(flow_timeout_actor));
  }
}

}  // namespace rota::core
