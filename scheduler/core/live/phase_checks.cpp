// The tables of phases.hpp, as code.

#include <fmt/core.h>

#include <stdexcept>

#include "scheduler/core/live/lanes.hpp"
#include "scheduler/core/live/phases.hpp"

namespace rota::core {
namespace {

void expect(bool holds, std::string_view subject, std::int64_t id, std::string_view rule) {
  if (!holds) throw std::logic_error(fmt::format("{} {} breaks the rule: {}", subject, id, rule));
}

void check_run(const LiveRun& live) {
  const Run& run = live.run;
  const RunPhase phase = phase_of(live);
  const auto must = [&](bool holds, std::string_view rule) {
    if (holds) return;
    expect(
        false,
        fmt::format("the {} ({}, {}) run", name_of(phase), name_of(run.state), name_of(run.reason)),
        run.id, rule);
  };
  const bool in_line = live.in_line();
  const bool in_orders = live.Link<InOrders>::is_linked();
  const bool attached = live.attachment.has_value();
  must(attached == live.Link<OnExecutor>::is_linked(), "an attached run is listed on its executor");
  must(attached == (run.sequence != 0), "a run has a sequence while it is attached");
  must(!attached || live.attachment->executor.executor.id == run.executor, "it names its executor");
  must(is_finished(run.state) || (live.fire != nullptr && run.open), "it has an open fire");
  must(phase == RunPhase::held || !run.details->held, "only a finished, attached run is held");
  must(run.state != RunState::pending || !attached, "a pending run is not attached");
  must(run.state != RunState::running || (attached && live.fire->started()),
       "a running run is attached, and its fire has started");
  must(!in_line || run.state == RunState::pending, "only a pending run is in a line");
  must(!in_orders || attached, "only an attached run is among orders");
  must(run.details->pools.empty() || run.state == RunState::running || phase == RunPhase::held,
       "it has slots in pools only while it may be going");
  switch (phase) {
    case RunPhase::in_backlog:
      return must(in_line && live.fire->lane != nullptr && !live.deadline, "it is in a lane");
    case RunPhase::queued:
      return must(!in_line && live.fire->runs.size() == 1, "it is alone, and in no line");
    case RunPhase::in_line:
      return must(in_line && live.Link<InJob>::is_linked() == live.fire->is_requested(),
                  "it is in a line, and its backlog knows");
    case RunPhase::unsent:
    case RunPhase::offered:
      return must(in_orders, "its start is among its executor's orders");
    case RunPhase::backing_off:
      return must(live.deadline && live.fire->started(), "a deadline ends the back-off");
    case RunPhase::going:
      return must(!in_orders, "it has no order outstanding");
    case RunPhase::held:
    case RunPhase::unconfirmed:
      return must(live.deadline && !live.is_unsent(), "it was sent, and a deadline lets it go");
    case RunPhase::retained:
      return must(!in_line && (live.fire != nullptr || live.deadline), "something will close it");
    case RunPhase::closed:
      return must(!attached && !in_line && !live.deadline && live.fire == nullptr &&
                      (live.dirty || live.pinned),
                  "only the next batch or a stretch keeps it");
  }
}

void check_fan_out(const LiveFanOut& fan_out) {
  const auto must = [&](bool holds, std::string_view rule) {
    expect(holds, "the fan-out of fire", fan_out.id, rule);
  };
  std::int32_t open = 0;
  std::int32_t running = 0;
  std::int32_t in_line = 0;
  const auto count = [&](const Fire& item) {
    must(item.fan_out == &fan_out && item.started(), "its items point back at it");
    open += item.unfinished;
    for (const LiveRun* live : item.runs) {
      running += live->run.state == RunState::running ? 1 : 0;
      in_line += live->in_line() ? 1 : 0;
    }
  };
  count(*fan_out.fire);
  std::ranges::for_each(fan_out.items, count);
  const FanOut& record = fan_out.record();
  must(open == fan_out.open && running == fan_out.running && in_line == fan_out.in_line,
       "it counts its open items");
  must(record.counts.sum() + (fan_out.first_has_item ? open : 0) == record.reached,
       "each item that it has reached is open or has ended");
}

void check_fire(const Fire& fire, const LiveJob& job, FirePhase listed_as) {
  const Run& first = fire.first().run;
  const auto must = [&](bool holds, std::string_view rule) {
    expect(holds, "fire", first.id, rule);
  };
  must(fire.job == &job && std::min(fire.phase, FirePhase::admitted) == listed_as &&
           fire.phase != FirePhase::ended,
       "it is in its job's list for its phase");
  must(fire.Link<Foldable>::is_linked() == (first.trigger == Trigger::schedule && !fire.started()),
       "a scheduled fire can fold until it starts");
  must(fire.started() || (fire.runs.size() == 1 && first.state == RunState::pending),
       "it has one pending run until it starts");
  std::int32_t unfinished = 0;
  for (const LiveRun* live : fire.runs) {
    must(live->fire == &fire && live->run.fire == first.fire, "its runs point back at it");
    unfinished += is_finished(live->run.state) ? 0 : 1;
  }
  must((unfinished > 0 || fire.fan_out != nullptr) && unfinished == fire.unfinished,
       "it counts its unfinished runs");
  if (fire.fan_out != nullptr) check_fan_out(*fire.fan_out);
  if (fire.flow == nullptr) return;
  const FlowStep& step = fire.flow->graph.steps.at(static_cast<std::size_t>(fire.step));
  must(step.state == RunState::running && step.fire == first.fire, "its step is running it");
}

void check_backlog(const LiveJob& job, std::int64_t outside_lanes) {
  const auto must = [&](bool holds, std::string_view rule) {
    expect(holds, "job", job.job.id, rule);
  };
  if (!job.backlog) return must(outside_lanes == 0, "its waiting requested fires are counted");
  std::int64_t count = outside_lanes;
  for (const auto& lane : job.backlog->lanes) {
    count += lane->lane.count;
    must(std::ssize(lane->loaded) == lane->loaded_count && lane->unloaded() >= 0,
         "a lane counts its fires");
    must(!lane->resident || lane->unloaded() == 0, "steps stay in memory");
    must(!lane->lane.despite_pause || job.spec().paused, "a resume ends the exceptions to a pause");
    for (const LiveRun& live : lane->loaded) {
      check_fire(*live.fire, job, FirePhase::backlog);
      must(live.fire->lane == lane.get() && live.rank.due == due_time_of(live.run),
           "a lane is in order of due time");
    }
  }
  must(count == job.backlog->count, "it counts its backlog");
  for (const auto& [key, fire] : job.backlog->by_key) {
    must(!fire->started() && fire->first().run.details->key == key, "a key names a waiting fire");
  }
}

void check_job(const LiveJob& job) {
  std::int32_t replayed = 0;
  std::int32_t waiting = 0;
  std::int64_t requested = 0;
  for (const auto* fires : {&job.queued, &job.admitted}) {
    for (const Fire& fire : *fires) {
      check_fire(fire, job, fires == &job.queued ? FirePhase::queued : FirePhase::admitted);
      replayed += fire.kind == FireKind::replayed ? 1 : 0;
      if (!fire.started()) fire.is_requested() ? ++requested : ++waiting;
    }
  }
  const auto held = std::count_if(job.placed.begin(), job.placed.end(),
                                  [](const LiveRun& live) { return live.run.details->held; });
  expect(std::ssize(job.admitted) == job.admitted_fires &&
             std::ssize(job.queued) == job.open_fires - job.admitted_fires &&
             replayed == job.replayed_fires && waiting == job.waiting_fires &&
             held == job.held_runs,
         "job", job.job.id, "it counts its fires and its held runs");
  check_backlog(job, requested);
}

void check_pool(const State& state, const LivePool& pool) {
  const std::string subject = "in the pool " + pool.pool.name + ", run";
  for (const RunId id : pool.holders) {
    expect(state.runs.contains(id) &&
               std::ranges::count(state.runs.at(id).run.details->pools, pool.pool.name) == 1,
           subject, id, "a holder names the pool");
  }
  for (const auto& [rank, live] : pool.waiters) {
    const Reason reason = live->run.reason;
    expect(live->in_line() && live->rank == rank &&
               (reason == Reason::pool || reason == Reason::no_slot),
           subject, rank.run, "a waiter says so");
  }
}

void check_slots(const LiveExecutor& executor) {
  std::array<int, slot_kind_count> used{};
  for (const LiveRun& live : executor.runs) ++used[live.attachment->slot_kind];
  expect(used == executor.used, executor.executor.id + " in use at", executor.used[process_slot],
         "each attached run takes one slot");
}

}  // namespace

void check_phases(const State& state) {
  std::size_t open = 0;
  std::size_t deadlines = 0;
  for (const auto& [id, live] : state.runs) {
    check_run(live);
    const bool in_stored_lane =
        live.fire != nullptr && live.fire->lane != nullptr && !live.fire->lane->resident;
    open += live.run.open && !in_stored_lane ? 1 : 0;
    deadlines += live.deadline ? 1 : 0;
  }
  expect(open == state.open_runs && deadlines == state.deadlines.size(), "the state of epoch",
         state.epoch, "it counts its open runs and lists their deadlines");
  for (const auto& [id, job] : state.jobs) check_job(job);
  for (const auto& [name, pool] : state.pools) check_pool(state, pool);
  for (const auto& [name, group] : state.groups) {
    std::int64_t waiting = 0;
    for (const LiveJob& job : group.jobs) waiting += job.backlog ? job.backlog->count : 0;
    expect(waiting == group.backlog_count, "group " + name + " at", waiting,
           "it sums its jobs' backlogs");
    for (const auto& [id, executor] : group.executors) check_slots(executor);
  }
}

}  // namespace rota::core
