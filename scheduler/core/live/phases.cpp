#include "scheduler/core/live/phases.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "scheduler/core/live/journal.hpp"
#include "scheduler/core/live/lanes.hpp"
#include "scheduler/core/live/lines.hpp"

namespace rota::core {
namespace {

bool may_move(const Fire& fire, FirePhase to) {
  if (to == FirePhase::backlog && !fire.is_requested()) return false;
  switch (fire.phase) {
    case FirePhase::backlog:
      return to != FirePhase::backlog && to != FirePhase::started;
    case FirePhase::queued:
      return to != FirePhase::started;
    case FirePhase::admitted:
      return to != FirePhase::admitted;
    case FirePhase::started:
      return to == FirePhase::ended;
    case FirePhase::ended:
      return to <= FirePhase::queued && fire.runs.size() == 1;
  }
  return false;
}

/// The counts of the job's lists. `change` is 1 or -1.
void count_listed(const Fire& fire, std::int32_t change) {
  if (fire.phase == FirePhase::backlog || fire.phase == FirePhase::ended) return;
  LiveJob& job = *fire.job;
  job.open_fires += change;
  if (fire.phase != FirePhase::queued) job.admitted_fires += change;
  if (fire.kind == FireKind::replayed) job.replayed_fires += change;
}

/// The fire begins or ceases to be one that has not started. `change` is 1 or -1.
void count_unstarted(State& state, Fire& fire, std::int32_t change) {
  LiveJob& job = *fire.job;
  const Run& first = fire.first().run;
  if (!fire.is_requested()) {
    job.waiting_fires += change;
    unlink<Foldable>(fire);
    if (change > 0 && first.trigger == Trigger::schedule) job.foldable.push_back(fire);
    return;
  }
  count_waiting(state, job, change, change * waiting_bytes(*first.details));
  if (first.details->key.empty() || first.attempt > 1) return;
  if (change > 0) {
    job.backlog->by_key.emplace(first.details->key, &fire);
  } else {
    job.backlog->by_key.erase(first.details->key);
  }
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
  const FirePhase fire = live.fire != nullptr ? live.fire->phase : FirePhase::ended;
  if (fire == FirePhase::backlog) return RunPhase::in_backlog;
  if (fire == FirePhase::queued) return RunPhase::queued;
  return run.reason == Reason::backoff && !live.in_line() ? RunPhase::backing_off
                                                          : RunPhase::in_line;
}

void move_fire(State& state, Fire& fire, FirePhase to) {
  LiveRun& first = fire.first();
  LiveJob& job = *fire.job;
  const FirePhase from = fire.phase;
  if (!may_move(fire, to)) {
    throw std::logic_error(fmt::format("fire {} cannot move from phase {} to {}", first.run.fire,
                                       static_cast<int>(from), static_cast<int>(to)));
  }
  if (from == FirePhase::admitted) leave_line(state, first);
  if (from == FirePhase::backlog) {
    leave_lane(state, fire);
    count_as_open(state, first, job.group);
    // What a step waited for in its lane would pass for an explanation of its next wait.
    if (to != FirePhase::ended) first.run.reason = Reason::none;
  }
  const bool had_started = fire.started();
  count_listed(fire, -1);
  fire.phase = to;
  count_listed(fire, +1);
  if (had_started != fire.started()) count_unstarted(state, fire, had_started ? 1 : -1);
  if (first.run.id != first.run.fire) {
    if (from == FirePhase::ended) state.resumed_fires[first.run.fire] = &fire;
    if (to == FirePhase::ended) state.resumed_fires.erase(first.run.fire);
  }
  if (to == FirePhase::started) return;
  unlink<InJob>(fire);
  if (to == FirePhase::admitted) job.admitted.push_back(fire);
  if (to == FirePhase::queued) job.queued.push_back(fire);
}

void unlist_fire(State& state, const Fire& fire) {
  const Run& first = fire.first().run;
  if (first.attempt > 1) {
    state.resumed_fires.erase(first.fire);
  } else if (!first.details->key.empty()) {
    fire.job->backlog->by_key.erase(first.details->key);
  }
}

}  // namespace rota::core
