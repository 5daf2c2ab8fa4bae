#include "scheduler/core/live/fan_outs.hpp"

#include <fmt/core.h>

#include "common/error.hpp"
#include "scheduler/core/live/admission.hpp"
#include "scheduler/core/live/dispatch.hpp"
#include "scheduler/core/live/fires.hpp"
#include "scheduler/core/live/flows.hpp"
#include "scheduler/core/live/items.hpp"
#include "scheduler/core/live/joins.hpp"
#include "scheduler/core/live/journal.hpp"
#include "scheduler/core/live/lines.hpp"
#include "scheduler/core/live/outcomes.hpp"
#include "scheduler/core/live/shares.hpp"

namespace rota::core {
namespace {

// Items that hash to different executors wait side by side, up to this many.
constexpr std::int32_t most_items_in_line = 64;
// For a group that shares with no other. Executors' slots alone could allow far more than is
// useful.
constexpr std::size_t most_items_in_batch = 8192;
// If every item fails, the rest wait for these rather than all fail in turn.
constexpr std::int32_t most_items_backing_off = 10'000;

FanOut& change(State& state, LiveFanOut& fan_out) {
  if (!std::exchange(fan_out.dirty, true)) state.dirty_fan_outs.push_back(fan_out.id);
  return fan_out.step().details.edit().fan_out;
}

LiveFanOut& enter_fan_out(State& state, Fire& fire) {
  const RunId id = fire.first().run.id;
  LiveFanOut& fan_out = state.fan_outs[id];
  fan_out.id = id;
  fan_out.fire = &fire;
  fan_out.open = fire.unfinished > 0 ? 1 : 0;
  fire.fan_out = &fan_out;
  add_weight(state, *fire.flow, bytes_to_buffer(fan_out.record()));
  mark_for_items(state, fan_out);
  return fan_out;
}

Fire& make_item_fire(LiveFanOut& fan_out, LiveRun& first) {
  const Fire& whole = *fan_out.fire;
  Fire& item = make_fire(*whole.job, first, whole.kind);
  item.phase = FirePhase::started;
  item.flow = whole.flow;
  item.step = whole.step;
  item.fan_out = &fan_out;
  fan_out.items.push_back(item);
  ++fan_out.open;
  return item;
}

/// Gives a new fan-out its list, or says why it has none.
std::optional<Phrase> find_list(const Fire& fire, FanOut& record) {
  const FlowGraph& graph = fire.flow->graph;
  const std::vector<FlowEdge>& after = graph.shape->at(fire.step).after;
  const auto edge = std::ranges::find_if(after, &FlowEdge::lists_items);
  if (edge == after.end() || !is_met(graph, *edge)) {
    const std::vector<Upstream>& upstream = fire.job->spec().options->after;
    return Phrase("list_missing",
                  "Its items are the output of {job}, which has given none in this flow; trigger "
                  "that job instead",
                  std::ranges::find_if(upstream, &Upstream::lists_items)->name);
  }
  const FlowStep& source = graph.at(edge->from);
  record.list = source.details->stored_output;
  record.list_text = source.output;
  return std::nullopt;
}

/// Ends the fire's own run, which has had no item.
void end_without_items(State& state, LiveFanOut& fan_out, RunState outcome, Phrase message) {
  fan_out.fire->may_retry = false;
  finish_run(state, fan_out.fire->first(), outcome, std::move(message));
}

bool has_started_all(const FanOut& record) {
  return record.total == record.reached && record.redo_from >= record.reached;
}

/// The fan-out as one run, for what follows from the end of a fire.
Run sum_up(const LiveFanOut& fan_out) {
  const FanOut& record = fan_out.record();
  const Run& first = fan_out.fire->first().run;
  Run sum{.id = record.worst_run != 0 ? record.worst_run : first.id,
          .job = first.job,
          .fire = first.id,
          .flow = first.flow,
          .state = record.worst_state,
          .trigger = first.trigger,
          .scheduled_at = first.scheduled_at,
          .message = record.worst_message};
  if (record.halted) return sum;
  const std::int64_t unsuccessful = *record.total - record.counts[RunState::succeeded];
  if (unsuccessful > 0) {
    if (sum.state == RunState::succeeded) sum.state = RunState::lost;
    sum.message = fmt::format("{} of {} items did not succeed{}{}", unsuccessful, *record.total,
                              sum.message.empty() ? "" : ": ", sum.message);
  } else {
    sum.message = *record.total == 0 ? "Its list has no items" : "";
  }
  return sum;
}

void end_if_done(State& state, LiveFanOut& fan_out) {
  const FanOut& record = fan_out.record();
  if (fan_out.open > 0 || !(record.halted || has_started_all(record))) return;
  Fire& fire = *fan_out.fire;
  const Run sum = sum_up(fan_out);
  StepOutput output;
  if (record.output_bytes > 0 && !record.has_too_much_output())
    output.stored = {sum.flow, record.id, true, record.output_bytes - 1};
  fire.fan_out = nullptr;
  state.fan_outs.erase(RunId{fan_out.id});
  conclude_fire(state, fire, sum, std::move(output));
}

void record_item(State& state, LiveFanOut& fan_out, const Run& run) {
  FanOut& record = change(state, fan_out);
  LiveFlow& flow = *fan_out.fire->flow;
  ++record.counts[run.state];
  ItemResult result{run.flow, record.id, run.shard_index, run.state, run.id};
  if (run.state != RunState::succeeded) {
    result.item = run.details->item.value_or("");
    result.message = run.message;
    if (!record.halted && severity(run.state) > severity(record.worst_state)) {
      record.worst_run = run.id;
      record.worst_state = run.state;
      record.worst_message = run.message;
    }
  } else if (const std::int64_t bytes = run.details->output_size + std::ssize(run.details->output);
             bytes > 0 && !flow.graph.shape->at(fan_out.fire->step).dependants.empty()) {
    record.output_bytes += bytes + 1;
    if (record.has_too_much_output()) {
      return halt_fan_out(
          state, fan_out, RunState::failed,
          fmt::format("The outputs of its items come to more than {} bytes", max_output_bytes));
    }
    result.output = run.details->output;
    result.output_size = run.details->output_size;
  } else if (record.fire == record.id) {
    return;  // No row says otherwise.
  }
  store_item(state, flow, std::move(result));
}

}  // namespace

void begin_fan_out(State& state, Fire& fire) {
  const JobSpec& spec = fire.job->spec();
  FanOut& record = fire.flow->graph.at(fire.step).details.edit().fan_out;
  const RunId id = fire.first().run.id;
  std::optional<Phrase> obstacle;
  if (record.id == 0 || record.has_list != spec.options->has_for_each) {
    record = {.id = id, .total = spec.options->shards, .has_list = spec.options->has_for_each};
    if (record.has_list) obstacle = find_list(fire, record);
  }
  record.fire = id;
  record.redo_from = record.counts[RunState::succeeded] < record.reached ? 0 : record.reached;
  record.despite_pause = spec.paused;
  record.halted = false;
  record.worst_run = 0;
  record.worst_state = RunState::succeeded;
  record.worst_message.clear();

  LiveFanOut& fan_out = enter_fan_out(state, fire);
  change(state, fan_out);
  if (obstacle) return end_without_items(state, fan_out, RunState::failed, std::move(*obstacle));
  place(state, fire.first());
}

void load_fan_out(State& state, LiveFlow& flow, std::int32_t position, Fire& fire,
                  const std::vector<LiveRun*>& runs) {
  fire.flow = &flow;
  fire.step = position;
  const Run& first = fire.first().run;
  std::map<std::int32_t, std::vector<LiveRun*>> by_item;
  for (LiveRun* live : runs) by_item[live->run.shard_index].push_back(live);
  const auto adopt_attempts = [](Fire& item, const std::vector<LiveRun*>& attempts) {
    for (auto next = attempts.begin() + 1; next != attempts.end(); ++next) adopt_run(item, **next);
  };
  adopt_attempts(fire, by_item.extract(first.shard_index).mapped());
  LiveFanOut& fan_out = enter_fan_out(state, fire);
  fan_out.first_has_item = first.reason != Reason::items;
  const auto finished = [](const LiveRun* live) { return is_finished(live->run.state); };
  for (const auto& [index, attempts] : by_item) {
    if (!std::ranges::all_of(attempts, finished))
      adopt_attempts(make_item_fire(fan_out, *attempts.front()), attempts);
  }
  for (const LiveRun* live : runs) fan_out.running += live->run.state == RunState::running ? 1 : 0;
}

void mark_for_items(State& state, LiveFanOut& fan_out) {
  if (!std::exchange(fan_out.on_agenda, true)) state.agenda.fan_outs.push_back(fan_out.id);
}

void prepare_items(State& state, LiveFanOut& fan_out) {
  if (fan_out.next) return;
  if (!fan_out.record().halted) {
    try {
      find_next_item(state, fan_out, change(state, fan_out));
    } catch (const Error& error) {
      const Phrase cause("list_malformed",
                         "Its list cannot be used: {cause}. Correct the job that gives it, and "
                         "rerun that job's run",
                         error.what());
      if (!fan_out.first_has_item)
        return end_without_items(state, fan_out, RunState::failed, cause);
      halt_fan_out(state, fan_out, RunState::failed, cause.text);
    }
  }
  if (!fan_out.first_has_item && has_started_all(fan_out.record())) {
    return end_without_items(state, fan_out, RunState::succeeded,
                             {"no_items", "It has no items to run"});
  }
  end_if_done(state, fan_out);
}

bool is_held(const LiveFanOut& fan_out) {
  return fan_out.fire->job->spec().paused && !fan_out.record().despite_pause;
}

void revise_fan_outs(State& state, LiveJob& job) {
  for (Fire& fire : job.admitted) {
    if (fire.fan_out == nullptr) continue;
    if (!job.spec().paused) change(state, *fire.fan_out).despite_pause = false;
    mark_for_items(state, *fire.fan_out);
  }
}

std::optional<Rank> next_item_rank(State& state, LiveFanOut& fan_out) {
  LiveJob& job = *fan_out.fire->job;
  if (!fan_out.next || job.set_aside) return std::nullopt;
  if (fan_out.first_has_item) {
    const bool is_full =
        fan_out.open >= job.spec().options->max_parallel.value_or(max_items_in_list) ||
        fan_out.in_line >= most_items_in_line ||
        fan_out.open - fan_out.running - fan_out.in_line >= most_items_backing_off;
    // With none open, nothing would wake it, and none would say why it waits.
    const bool must_wait = is_held(fan_out) || is_overloaded(state, *job.group);
    if (is_full || (must_wait && fan_out.open > 0)) return std::nullopt;
    if (!has_share(state, *job.group, Work::steps) ||
        (state.shares.items >= most_items_in_batch && has_all_jobs(state, *job.group))) {
      state.shares.held_fan_outs.insert(fan_out.id);
      return std::nullopt;
    }
  }
  Rank rank = rank_of(job, fan_out.fire->first().run);
  rank.run = state.counters.next_run;
  return rank;
}

void start_next_item(State& state, LiveFanOut& fan_out) {
  FanOut& record = change(state, fan_out);
  Item item = *std::exchange(fan_out.next, std::nullopt);
  if (item.earlier_outcome) --record.counts[*item.earlier_outcome];
  record.redo_from = item.index + 1;
  record.reached = std::max(record.reached, item.index + 1);

  LiveJob& job = *fan_out.fire->job;
  LiveRun* live = &fan_out.fire->first();
  if (std::exchange(fan_out.first_has_item, true)) {
    live = &new_run_like(state, job, live->run);
    make_item_fire(fan_out, *live);
  }
  leave_line(state, *live);
  Run& run = live->run;
  run.reason = Reason::none;
  run.shard_index = item.index;
  run.shard_total = *record.total;
  if (record.has_list) run.details.edit().item = std::move(item.text);
  touch(state, *live);
  use_share(state, *job.group, Work::steps, rows_to_store(run) + rows_of_item - 1);
  state.shares.items += rows_to_store(run);
  live->rank = rank_of(job, run);
  mark_for_items(state, fan_out);
  place(state, *live);
}

void end_item(State& state, Fire& item, const Run& deciding) {
  LiveFanOut& fan_out = *item.fan_out;
  if (fan_out.first_has_item) {
    record_item(state, fan_out, deciding);
  } else if (deciding.state != RunState::succeeded) {
    halt_fan_out(state, fan_out, deciding.state, deciding.message);
  }
  --fan_out.open;
  if (&item != fan_out.fire) {
    item.phase = FirePhase::ended;
    unlink<InJob>(item);
    let_runs_go(state, item);
  }
  mark_for_items(state, fan_out);
  end_if_done(state, fan_out);
}

void halt_fan_out(State& state, LiveFanOut& fan_out, RunState outcome, std::string message) {
  FanOut& record = change(state, fan_out);
  fan_out.next.reset();
  mark_for_items(state, fan_out);
  if (std::exchange(record.halted, true) && outcome != RunState::cancelled) return;
  record.worst_run = 0;
  record.worst_state = outcome;
  record.worst_message = std::move(message);
}

void cancel_fan_out(State& state, LiveFanOut& fan_out, const Phrase& message) {
  halt_fan_out(state, fan_out, RunState::cancelled, message.text);
  ++fan_out.open;  // It must outlast the loop.
  while (!fan_out.items.empty()) cancel_runs_of(state, fan_out.items.front(), message);
  cancel_runs_of(state, *fan_out.fire, message);
  --fan_out.open;
  end_if_done(state, fan_out);
}

void move_fan_outs_to_batch(State& state) {
  for (const RunId id : std::exchange(state.dirty_fan_outs, {})) {
    const auto found = state.fan_outs.find(id);
    if (found == state.fan_outs.end()) continue;
    found->second.dirty = false;
    FlowStep& step = found->second.step();
    const Flow& flow = found->second.fire->flow->graph.flow;
    step.reruns = flow.reruns;
    state.batch.flow_steps.push_back(step);
    state.batch.flows.push_back(flow);
  }
}

}  // namespace rota::core
