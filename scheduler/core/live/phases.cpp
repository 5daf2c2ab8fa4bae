#include "scheduler/core/live/phases.hpp"

#include <fmt/core.h>

#include <stdexcept>

namespace rota::core {
namespace {

bool may_move(const Fire& fire, FirePhase to) {
  switch (fire.phase) {
    case FirePhase::queued:
      return to != FirePhase::started;
    case FirePhase::admitted:
      return to != FirePhase::admitted;
    case FirePhase::started:
      return to == FirePhase::ended;
    case FirePhase::ended:
      return to == FirePhase::queued && fire.runs.size() == 1;
  }
  return false;
}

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
  const bool in_line = live.Link<InLine>::is_linked();
  const bool attached = live.attachment.has_value();
  must(attached == live.Link<OnExecutor>::is_linked(), "an attached run is listed on its executor");
  must(attached == (run.sequence != 0), "a run has a sequence while it is attached");
  must(!attached || live.attachment->executor.executor.id == run.executor, "it names its executor");
  must(is_finished(run.state) || (live.fire != nullptr && run.open), "it has an open fire");
  must(phase == RunPhase::held || !run.details->held, "only a finished, attached run is held");
  must(run.state != RunState::pending || !attached, "a pending run is not attached");
  must(run.state != RunState::running || (attached && live.fire->started()),
       "a running run is attached, and its fire has started");
  switch (phase) {
    case RunPhase::queued:
      return must(!in_line && live.fire->runs.size() == 1, "it is alone, and in no line");
    case RunPhase::in_line:
    case RunPhase::unsent:
    case RunPhase::offered:
      return must(in_line, "it is in a line");
    case RunPhase::backing_off:
      return must(live.deadline && live.fire->started(), "a deadline ends the back-off");
    case RunPhase::going:
      return must(!in_line, "it is in no line");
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

void check_fire(const Fire& fire, const LiveJob& job, bool listed_as_queued) {
  const Run& first = fire.first().run;
  const auto must = [&](bool holds, std::string_view rule) {
    expect(holds, "fire", first.id, rule);
  };
  must(fire.job == &job && fire.phase != FirePhase::ended &&
           listed_as_queued == (fire.phase == FirePhase::queued),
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
  must(unfinished > 0 && unfinished == fire.unfinished, "it counts its unfinished runs");
  if (fire.flow == nullptr) return;
  const FlowStep& step = fire.flow->graph.steps.at(static_cast<std::size_t>(fire.step));
  must(step.state == RunState::running && step.fire == first.fire, "its step is running it");
}

void check_job(const LiveJob& job) {
  std::int32_t open = 0;
  std::int32_t waiting = 0;
  for (const auto* fires : {&job.queued, &job.admitted}) {
    for (const Fire& fire : *fires) {
      check_fire(fire, job, fires == &job.queued);
      ++open;
      waiting += !fire.started() && fire.first().run.trigger != Trigger::backfill ? 1 : 0;
    }
  }
  const auto held = std::count_if(job.placed.begin(), job.placed.end(),
                                  [](const LiveRun& live) { return live.run.details->held; });
  expect(open == job.open_fires && waiting == job.waiting_fires && held == job.held_runs, "job",
         job.job.id, "it counts its open and waiting fires and its held runs");
}

void check_slots(const LiveExecutor& executor) {
  std::array<int, slot_kind_count> used{};
  for (const LiveRun& live : executor.runs) ++used[live.attachment->slot_kind];
  expect(used == executor.used, executor.executor.id + " in use at", executor.used[process_slot],
         "each attached run takes one slot");
}

}  // namespace

RunPhase phase_of(const LiveRun& live) {
  const Run& run = live.run;
  if (!run.open) return RunPhase::closed;
  if (is_finished(run.state)) {
    if (!live.attachment) return RunPhase::retained;
    return run.details->held ? RunPhase::held : RunPhase::unconfirmed;
  }
  if (live.attachment) {
    constexpr std::array by_delivery{RunPhase::unsent, RunPhase::offered, RunPhase::going};
    return by_delivery[static_cast<std::size_t>(live.attachment->delivery)];
  }
  if (live.fire != nullptr && live.fire->phase == FirePhase::queued) return RunPhase::queued;
  const bool backs_off = run.reason == Reason::backoff && !live.Link<InLine>::is_linked();
  return backs_off ? RunPhase::backing_off : RunPhase::in_line;
}

void move_fire(Fire& fire, FirePhase to) {
  const Run& first = fire.first().run;
  expect(may_move(fire, to), "fire", first.id, "it moves along an arrow");
  LiveJob& job = *fire.job;
  const bool was_waiting = !fire.started();
  const FirePhase from = std::exchange(fire.phase, to);
  job.open_fires += (from == FirePhase::ended ? 1 : 0) - (to == FirePhase::ended ? 1 : 0);
  if (was_waiting == fire.started()) {
    if (first.trigger != Trigger::backfill) job.waiting_fires += was_waiting ? -1 : 1;
    unlink<Foldable>(fire);
    if (!was_waiting && first.trigger == Trigger::schedule) job.foldable.push_back(fire);
  }
  if (to == FirePhase::started) return;
  unlink<InJob>(fire);
  if (to == FirePhase::admitted) job.admitted.push_back(fire);
  if (to != FirePhase::queued) return;
  if (from == FirePhase::admitted) unlink<InLine>(fire.first());
  job.queued.push_back(fire);
}

void check_phases(const State& state) {
  std::size_t open = 0;
  std::size_t deadlines = 0;
  for (const auto& [id, live] : state.runs) {
    check_run(live);
    open += live.run.open ? 1 : 0;
    deadlines += live.deadline ? 1 : 0;
  }
  expect(open == state.open_runs && deadlines == state.deadlines.size(), "the state of epoch",
         state.epoch, "it counts its open runs and lists their deadlines");
  for (const auto& [id, job] : state.jobs) check_job(job);
  for (const auto& [name, group] : state.groups) {
    for (const auto& [id, executor] : group.executors) check_slots(executor);
  }
}

}  // namespace rota::core
