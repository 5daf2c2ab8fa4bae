#include "scheduler/core/live/fires.hpp"

#include "scheduler/core/live/admission.hpp"
#include "scheduler/core/live/flow_turns.hpp"
#include "scheduler/core/live/flows.hpp"
#include "scheduler/core/live/journal.hpp"
#include "scheduler/core/live/lanes.hpp"
#include "scheduler/core/live/outcomes.hpp"
#include "scheduler/core/live/phases.hpp"
#include "scheduler/core/live/routing.hpp"
#include "scheduler/core/live/skips.hpp"

namespace rota::core {
namespace {

// In place of `max_queued`, with an `overlap` other than `queue`.
constexpr std::int32_t most_waiting_without_queue = 10'000;

/// Why a new scheduled fire of the job must be skipped, if it must.
std::optional<Reason> reason_to_turn_away(const State& state, const LiveJob& job) {
  const JobSpec& spec = job.spec();
  if (job.set_aside) return Reason::broken;
  if (is_overloaded(state, *job.group)) return Reason::overload;
  if (takes_turns(spec) && spec.overlap == Overlap::skip && is_busy(job)) return Reason::overlap;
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
  const Placement placement = choose_executor(state, job, trial);
  return placement.wait == Reason::overlap && is_busy_on(job, trial, *placement.executor);
}

}  // namespace

FireKind kind_of(const Run& run) {
  if (run.trigger == Trigger::manual) return FireKind::triggered;
  return run.trigger == Trigger::backfill || run.trigger == Trigger::rerun ? FireKind::replayed
                                                                           : FireKind::scheduled;
}

Fire& make_fire(LiveJob& job, LiveRun& first, FireKind kind) {
  Fire& fire = first.own_fire.emplace();
  first.fire = &fire;
  fire.job = &job;
  fire.kind = kind;
  fire.runs.push_back(&first);
  fire.unfinished = is_finished(first.run.state) ? 0 : 1;
  return fire;
}

Fire* find_fire(State& state, RunId id) {
  const LiveRun* first = state.find_open_run(id);
  if (first != nullptr && first->fire != nullptr) return first->fire;
  const auto resumed = state.resumed_fires.find(id);
  return resumed == state.resumed_fires.end() ? nullptr : resumed->second;
}

Fire& open_fire(State& state, LiveJob& job, Trigger trigger, Time scheduled_at) {
  Fire& fire = make_fire(job, new_run(state, job, trigger, scheduled_at), FireKind::scheduled);
  move_fire(state, fire, FirePhase::queued);
  mark_for_unblocking(state, job);
  return fire;
}

LiveRun& new_run_like(State& state, LiveJob& job, const Run& model) {
  LiveRun& live = new_run(state, job, model.trigger, model.scheduled_at);
  Run& run = live.run;
  run.fire = model.fire;
  run.flow = model.flow;
  run.route = model.route;
  run.shard_index = model.shard_index;
  run.shard_total = model.shard_total;
  if (model.details.edited()) {
    run.details.edit() = overrides_of(model);
    run.details.edit().key = model.details->key;
    run.details.edit().not_before = model.details->not_before;
  }
  return live;
}

void adopt_run(Fire& fire, LiveRun& live) {
  live.fire = &fire;
  fire.runs.push_back(&live);
  if (!is_finished(live.run.state)) ++fire.unfinished;
}

LiveRun& add_run(State& state, Fire& fire, const Run& model) {
  LiveRun& live = new_run_like(state, *fire.job, model);
  if (model.details->item) live.run.details.edit().item = model.details->item;
  adopt_run(fire, live);
  return live;
}

RunDetails overrides_of(const Run& run) {
  const RunDetails& details = *run.details;
  return {.params = details.params,
          .hash_key = details.hash_key,
          .executors = details.executors,
          .priority = details.priority,
          .actor = details.actor,
          .backfill = details.backfill,
          .inputs = details.inputs};
}

bool takes_turns(const JobSpec& spec) {
  return spec.overlap != Overlap::allow && spec.overlap_scope == OverlapScope::group;
}

bool is_busy(const LiveJob& job) {
  return job.open_fires - job.replayed_fires + job.held_runs + job.extras->strays >=
         job.spec().concurrency;
}

void replace_earlier_fires(State& state, Fire& newest) {
  LiveJob& job = *newest.job;
  if (job.spec().overlap != Overlap::replace || !takes_turns(job.spec())) return;
  for (auto* fires : {&job.admitted, &job.queued}) {
    for (auto next = fires->begin(); next != fires->end();) {
      if (job.open_fires - job.replayed_fires <= job.spec().concurrency) return;
      Fire& fire = *next++;
      if (&fire == &newest || fire.kind == FireKind::replayed) continue;
      cancel_fire(state, fire, replaced_by(newest.first().run.id));
    }
  }
}

Reason reason_for_queueing(const Fire& fire) {
  const LiveJob& job = *fire.job;
  const Fire& head = job.queued.front();
  return job.spec().options->flow_concurrency && starts_flow(head) &&
                 full_concurrency(job, {}) != Reason::none
             ? Reason::flows
             : Reason::overlap;
}

void explain_queueing(State& state, LiveRun& live) {
  live.run.reason = reason_for_queueing(*live.fire);
  set_message(live.run, live.run.reason == Reason::flows ? waits_for_earlier_flows()
                                                         : waits_for_earlier_run());
  live.run.executor.clear();
  touch(state, live);
}

void send_to_back(State& state, Fire& fire) {
  move_fire(state, fire, FirePhase::queued);
  unlink<Foldable>(fire);
  fire.job->foldable.push_back(fire);
  mark_for_unblocking(state, *fire.job);
}

void requeue_waiting_fires(State& state, LiveJob& job) {
  if (!takes_turns(job.spec()) && !job.spec().options->flow_concurrency) return;
  const auto queue_head = job.queued.begin();
  for (auto next = job.admitted.begin(); next != job.admitted.end();) {
    Fire& fire = *next++;
    if (fire.started()) continue;
    move_fire(state, fire, FirePhase::queued);
    job.queued.splice(queue_head, job.queued, job.queued.iterator_to(fire));
    explain_queueing(state, fire.first());
  }
}

bool queue_is_full(const LiveJob& job) {
  const JobSpec& spec = job.spec();
  return job.waiting_fires >=
         (spec.overlap == Overlap::queue ? spec.max_queued : most_waiting_without_queue);
}

void fire_scheduled(State& state, LiveJob& job, Time due) {
  std::optional<Time> incoming = due;
  fold_waiting_fires(state, job, incoming);
  if (!incoming) return;

  std::optional<Reason> reason = reason_to_turn_away(state, job);
  if (!reason && would_overlap_on_executor(state, job)) reason = Reason::overlap;
  if (reason && job.group->in_maintenance()) reason = Reason::maintenance;
  if (reason) return record_skips(state, job, {due, due, 1}, *reason);
  replace_earlier_fires(state, open_fire(state, job, Trigger::schedule, due));
}

void fire_scheduled_step(State& state, LiveJob& job, RunDetails details, LiveFlow& flow,
                         std::int32_t step) {
  const std::optional<Reason> reason = reason_to_turn_away(state, job);
  Fire& fire = open_fire(state, job, Trigger::flow, flow.graph.flow.scheduled_at);
  details.expires_at = usual_expiry(job, state.now.wall);
  fire.first().run.details.edit() = std::move(details);
  join_flow(state, fire, flow, step);
  reason ? skip_run(state, fire.first(), *reason) : replace_earlier_fires(state, fire);
}

Fire& fire_requested(State& state, LiveJob& job, Trigger trigger, Time scheduled_at,
                     RunDetails details, LiveFlow* flow, std::int32_t step) {
  LiveRun& first = new_run(state, job, trigger, scheduled_at);
  if (!details.expires_at) details.expires_at = usual_expiry(job, state.now.wall);
  first.run.details.edit() = std::move(details);
  Fire& fire = make_fire(job, first, flow != nullptr ? flow->graph.flow.kind : kind_of(first.run));
  if (flow != nullptr) join_flow(state, fire, *flow, step);
  put_in_backlog(state, fire, true);
  return fire;
}

std::optional<Time> usual_expiry(const LiveJob& job, Time due) {
  const std::optional<Duration> limit = job.spec().options->expires_after;
  return limit ? std::optional(due + *limit) : std::nullopt;
}

std::vector<Fire*> open_fires(LiveJob& job) {
  std::vector<Fire*> fires;
  for (Fire& fire : job.admitted) fires.push_back(&fire);
  for (Fire& fire : job.queued) fires.push_back(&fire);
  return fires;
}

}  // namespace rota::core
