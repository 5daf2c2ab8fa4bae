#include "scheduler/core/live/expiry.hpp"

#include "scheduler/core/live/skips.hpp"
#include "scheduler/core/live/timetable.hpp"

namespace rota::core {
namespace {

std::optional<Time> expiry_of(const LiveRun& live) {
  if (live.fire == nullptr || live.fire->started() || live.evicted) return std::nullopt;
  const Run& run = live.run;
  const LiveJob& job = *live.fire->job;
  if (run.trigger != Trigger::schedule) return run.details->expires_at;
  // Folding changes its due time, so this is worked out afresh.
  const std::optional<Duration> limit = job.spec().options->expires_after;
  return limit ? std::optional(start_time(job, run.scheduled_at) + *limit) : std::nullopt;
}

void set_expiry(State& state, LiveRun& live, std::optional<Time> expiry) {
  const std::optional<Time> planned = live.waiting->expiry;
  if (planned == expiry) return;
  if (planned) state.expiries.erase({*planned, live.run.id});
  live.waiting.edit().expiry = expiry;
  if (expiry) state.expiries.emplace(*expiry, live.run.id);
}

}  // namespace

void watch_expiry(State& state, LiveRun& live) { set_expiry(state, live, expiry_of(live)); }

bool expire_if_late(State& state, LiveRun& live) {
  const std::optional<Time> expiry = expiry_of(live);
  if (!expiry || *expiry > state.now.wall) return false;
  skip_run(state, live, Reason::expired);
  return true;
}

void expire_due_runs(State& state) {
  while (!state.expiries.empty() && state.expiries.begin()->first <= state.now.wall) {
    LiveRun& live = state.runs.at(state.expiries.begin()->second);
    state.job_in_hand = live.run.job;
    set_expiry(state, live, std::nullopt);
    if (live.fire != nullptr && live.fire->job->set_aside) continue;
    if (!expire_if_late(state, live)) watch_expiry(state, live);
  }
}

}  // namespace rota::core
