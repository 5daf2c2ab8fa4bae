#include "scheduler/core/live/fires.hpp"

#include "scheduler/core/live/dispatch.hpp"
#include "scheduler/core/live/flows.hpp"
#include "scheduler/core/live/journal.hpp"
#include "scheduler/core/live/outcomes.hpp"
#include "scheduler/core/live/phases.hpp"
#include "scheduler/core/live/routing.hpp"
#include "scheduler/core/live/skips.hpp"

namespace rota::core {
namespace {

bool runs_one_at_a_time(const JobSpec& spec) {
  return spec.overlap != Overlap::allow && spec.overlap_scope == OverlapScope::group;
}

bool is_busy(const LiveJob& job) { return job.open_fires > 0 || job.held_runs > 0; }

void explain_queueing(Run& run) {
  run.reason = Reason::overlap;
  set_message(run, {"waits_for_run", "Waiting for an earlier run of the job to end"});
  run.executor.clear();
}

/// Why a new fire of the job must be skipped, if it must.
std::optional<Reason> reason_to_turn_away(const State& state, const LiveJob& job) {
  const JobSpec& spec = job.spec();
  if (state.open_runs >= state.settings.max_open_runs) return Reason::overload;
  if (runs_one_at_a_time(spec) && spec.overlap == Overlap::skip && is_busy(job)) {
    return Reason::overlap;
  }
  if (queue_is_full(job)) return Reason::queue_full;
  return std::nullopt;
}

// Routing would skip the run anyway. Knowing it now saves a row for each due time.
bool would_overlap_on_executor(State& state, LiveJob& job) {
  const JobSpec& spec = job.spec();
  if (spec.overlap != Overlap::skip || spec.overlap_scope != OverlapScope::executor ||
      spec.route == Route::broadcast || job.placed.empty()) {
    return false;
  }
  LiveRun trial;
  trial.run.route = spec.route;
  return choose_executor(state, job, trial).wait == Reason::overlap;
}

void replace_earlier_fires(State& state, Fire& newest) {
  LiveJob& job = *newest.job;
  if (job.spec().overlap != Overlap::replace || !runs_one_at_a_time(job.spec())) return;
  for (Fire* fire : open_fires(job)) {
    if (fire == &newest) continue;
    cancel_fire(state, *fire, replaced_by(newest.first().run.id));
  }
}

}  // namespace

Fire& queue_fire(LiveJob& job, LiveRun& first) {
  Fire& fire = first.own_fire.emplace();
  first.fire = &fire;
  fire.job = &job;
  fire.runs.push_back(&first);
  fire.unfinished = is_finished(first.run.state) ? 0 : 1;
  move_fire(fire, FirePhase::queued);
  return fire;
}

Fire& open_fire(State& state, LiveJob& job, Trigger trigger, Time scheduled_at) {
  const bool takes_turns = runs_one_at_a_time(job.spec()) || trigger == Trigger::backfill;
  const bool waits = !job.queued.empty() || (takes_turns && is_busy(job));
  LiveRun& first = new_run(state, job, trigger, scheduled_at);
  if (waits) explain_queueing(first.run);
  mark_for_admission(state, job);
  return queue_fire(job, first);
}

LiveRun& add_run(State& state, Fire& fire, const Run& model) {
  LiveRun& live = new_run(state, *fire.job, model.trigger, model.scheduled_at);
  Run& run = live.run;
  run.fire = model.fire;
  run.flow = model.flow;
  run.route = model.route;
  run.shard_index = model.shard_index;
  run.shard_total = model.shard_total;
  if (model.details.edited()) run.details.edit() = overrides_of(model);
  live.fire = &fire;
  fire.runs.push_back(&live);
  ++fire.unfinished;
  return live;
}

RunDetails overrides_of(const Run& run) {
  const RunDetails& details = *run.details;
  return {.params = details.params,
          .hash_key = details.hash_key,
          .executors = details.executors,
          .actor = details.actor,
          .inputs = details.inputs};
}

void send_to_back(State& state, Fire& fire) {
  move_fire(fire, FirePhase::queued);
  unlink<Foldable>(fire);
  fire.job->foldable.push_back(fire);
  mark_for_admission(state, *fire.job);
}

void requeue_waiting_fires(State& state, LiveJob& job) {
  if (!runs_one_at_a_time(job.spec())) return;
  const auto queue_head = job.queued.begin();
  for (auto next = job.admitted.begin(); next != job.admitted.end();) {
    Fire& fire = *next++;
    if (fire.started()) continue;
    move_fire(fire, FirePhase::queued);
    job.queued.splice(queue_head, job.queued, job.queued.iterator_to(fire));
    explain_queueing(fire.first().run);
    touch(state, fire.first());
  }
}

bool queue_is_full(const LiveJob& job) {
  const JobSpec& spec = job.spec();
  if (job.open_fires >= 2 * max_fires_of_a_job) return true;  // A backfill, and as many again.
  if (spec.overlap != Overlap::queue) return job.waiting_fires >= max_fires_of_a_job;
  return job.waiting_fires >= spec.max_queued && is_busy(job);
}

void fire_scheduled(State& state, LiveJob& job, Time due) {
  std::optional<Time> incoming = due;
  fold_waiting_fires(state, job, incoming);
  if (!incoming) return;

  std::optional<Reason> reason = reason_to_turn_away(state, job);
  if (!reason && would_overlap_on_executor(state, job)) reason = Reason::overlap;
  if (reason) return record_skips(state, job, {due, due, 1}, *reason);
  replace_earlier_fires(state, open_fire(state, job, Trigger::schedule, due));
}

Fire& fire_unscheduled(State& state, LiveJob& job, Trigger trigger, Time scheduled_at,
                       RunDetails details, LiveFlow* flow, std::int32_t step) {
  const std::optional<Reason> reason = reason_to_turn_away(state, job);
  Fire& fire = open_fire(state, job, trigger, scheduled_at);
  fire.first().run.details.edit() = std::move(details);
  if (flow != nullptr) join_flow(state, fire, *flow, step);
  if (reason) {
    skip_run(state, fire.first(), *reason);
  } else {
    start_flow(state, fire);
    replace_earlier_fires(state, fire);
  }
  return fire;
}

void mark_for_admission(State& state, LiveJob& job) {
  if (!std::exchange(job.on_agenda, true)) state.agenda.jobs.push_back(job.job.id);
}

void admit_fires(State& state, LiveJob& job) {
  while (!job.queued.empty()) {
    if (runs_one_at_a_time(job.spec()) && (!job.admitted.empty() || job.held_runs > 0)) return;
    Fire& fire = job.queued.front();
    // Blocked runs are all routed again when one ends, so a long backfill waits here instead.
    if (fire.first().run.trigger == Trigger::backfill && !job.blocked.empty()) return;
    move_fire(fire, FirePhase::admitted);
    place(state, fire.first());
  }
}

std::vector<Fire*> open_fires(LiveJob& job) {
  std::vector<Fire*> fires;
  for (Fire& fire : job.admitted) fires.push_back(&fire);
  for (Fire& fire : job.queued) fires.push_back(&fire);
  return fires;
}

}  // namespace rota::core
