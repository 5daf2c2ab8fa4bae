#include "scheduler/core/live/dispatch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "scheduler/core/assignment.hpp"
#include "scheduler/core/live/admission.hpp"
#include "scheduler/core/live/alerting.hpp"
#include "scheduler/core/live/expiry.hpp"
#include "scheduler/core/live/fan_outs.hpp"
#include "scheduler/core/live/fires.hpp"
#include "scheduler/core/live/flows.hpp"
#include "scheduler/core/live/joins.hpp"
#include "scheduler/core/live/journal.hpp"
#include "scheduler/core/live/lanes.hpp"
#include "scheduler/core/live/lines.hpp"
#include "scheduler/core/live/orders.hpp"
#include "scheduler/core/live/outcomes.hpp"
#include "scheduler/core/live/phases.hpp"
#include "scheduler/core/live/pools.hpp"
#include "scheduler/core/live/rollout.hpp"
#include "scheduler/core/live/routing.hpp"
#include "scheduler/core/live/shares.hpp"
#include "scheduler/core/live/skips.hpp"
#include "scheduler/core/live/step_outputs.hpp"
#include "scheduler/core/live/timetable.hpp"

namespace rota::core {
namespace {

// A refusal is often momentary, as from an executor that has just begun to drain.
constexpr Duration refusal_pause = 1s;
constexpr int max_refusal_rounds = 3;

Phrase waits_for_turn() { return {"waits_for_turn", "Waiting for its group's turn"}; }

void start_fire(State& state, Fire& fire) {
  if (fire.started()) return;
  move_fire(state, fire, FirePhase::started);
  if (starts_flow(fire)) start_flow(state, fire);
  if (fire.step == 0 && fire.kind != FireKind::replayed) forget_arrivals(state, *fire.job);
  if (fire.is_requested()) count_backlog_start(state, *fire.job);
  if (!fire.first().stored) fire.first().run.accepted_at.reset();  // It has not had to wait.
  const Run& first = fire.first().run;
  if (first.trigger != Trigger::schedule) return;
  LiveJob& job = *fire.job;
  count_start(state, *job.group, state.now.wall - start_time(job, first.scheduled_at));
  const LiveRun* stretch = job.extras->stretch;
  if (stretch != nullptr && stretch->run.scheduled_at < first.scheduled_at) end_stretch(state, job);
}

void send(State& state, LiveRun& live, LiveExecutor& executor) {
  LiveJob& job = *live.fire->job;
  start_fire(state, *live.fire);
  note_routed(state, job, live, executor);

  Run& run = live.run;
  set_state(state, live, RunState::running);
  run.executor = executor.executor.id;
  run.sequence = state.counters.next_sequence++;
  run.revision = job.job.revision;
  run.started_at = state.now.wall;
  run.reason = Reason::none;
  set_message(run, {});
  if (!run.details->executors.empty()) run.choice = Choice::requested;
  attach(live, executor, &job, state.now.steady).timeout = job.spec().timeout;
  ++executor.started;
  take_pools(state, live);
  if (live.fire->is_requested()) mark_for_admission(state, job);
  queue_order(state, live, executor.outbox);
  watch_running(state, live, Tick::min());
}

void explain_wait(State& state, LiveRun& live, Reason reason, Phrase message,
                  const LiveExecutor* executor) {
  Run& run = live.run;
  if (run.reason == reason && run.message == message.text) return;
  run.reason = reason;
  set_message(run, std::move(message));
  if (executor != nullptr) {
    run.executor = executor->executor.id;
  } else if (run.route != Route::broadcast) {
    run.executor.clear();
  }
  touch(state, live);
}

void wait_in(State& state, Line& line, LiveRun& live, Reason reason, Phrase message,
             const LiveExecutor* executor) {
  if (reason == Reason::no_slot) {
    join_slot_line(state, line, live, *live.fire->job->group);
    // Otherwise a busy executor and a busy pool could pass it to and fro for ever.
    if (live.waiting->passed_up_slot) reserve_pools(state, live);
  } else {
    join_line(state, line, live);
  }
  explain_wait(state, live, reason, std::move(message), executor);
}

Phrase explain_no_executor(const LiveJob& job, const LiveRun& live) {
  const JobSpec& spec = job.spec();
  if (!job.group->any_in_routing()) {
    return {"waits_for_group", "Waiting for an executor: group {group} has none", spec.group};
  }
  if (!live.run.details->executors.empty()) {
    return {"waits_for_requested_executor", "Waiting for one of the requested executors"};
  }
  std::vector<std::string_view> fields;
  if (!spec.options->executor_labels.empty()) fields.emplace_back("executor_labels");
  for (const Ability ability : abilities_needed(spec)) fields.push_back(name_of(ability));
  const std::string list = fmt::to_string(fmt::join(fields, ", "));
  if (const auto* handler = std::get_if<HandlerTask>(&spec.task)) {
    if (fields.empty()) {
      return {"waits_for_handler", "Waiting for an executor that has the handler \"{handler}\"",
              handler->name};
    }
    return {
        "waits_for_handler_and_fields",
        "Waiting for an executor that has the handler \"{handler}\" and meets the job's {fields}",
        handler->name, list};
  }
  const std::string_view kind = name_of(kind_of(spec.task));
  if (fields.empty())
    return {"waits_for_task", "Waiting for an executor that runs this {kind} task", kind};
  return {"waits_for_task_and_fields",
          "Waiting for an executor that runs this {kind} task and meets the job's {fields}", kind,
          list};
}

/// For end_wait(), once the run has been unable to start for `misfire_grace`.
void set_misfire_deadline(State& state, const LiveJob& job, LiveRun& live) {
  const Time from = live.fire->started() || live.run.trigger != Trigger::schedule
                        ? state.now.wall
                        : std::min(state.now.wall, start_time(job, live.run.scheduled_at));
  const Duration left = from + job.spec().misfire_grace + 1ms - state.now.wall;
  set_deadline(state, live, state.now.steady + std::max(left, Duration::zero()));
}

/// Keeps back a run that must not start, whatever the executors and the pools say.
bool hold_back(State& state, LiveJob& job, LiveRun& live) {
  const LiveFanOut* fan_out = live.fire->fan_out;
  if (fan_out != nullptr && !fan_out->first_has_item) {
    wait_in(state, job.blocked, live, Reason::items, {"waits_for_items", "Reading its items"},
            nullptr);
  } else if (job.group->in_maintenance()) {
    set_misfire_deadline(state, job, live);
    wait_in(state, job.group->without_executor, live, Reason::maintenance, waits_for_maintenance(),
            nullptr);
  } else if (fan_out != nullptr && is_held(*fan_out)) {
    wait_in(state, job.blocked, live, Reason::paused, waits_for_resumption(), nullptr);
  } else {
    return false;
  }
  return true;
}

void wait_for_any_executor(State& state, LiveJob& job, LiveRun& live) {
  // It would wait for ever, and hold up the job's later fires.
  const std::vector<std::string>& requested = live.run.details->executors;
  const auto is_known = [&](const std::string& id) { return job.group->executors.contains(id); };
  if (!requested.empty() && std::ranges::none_of(requested, is_known)) {
    return skip_run(state, live, Reason::no_executor,
                    Phrase("requested_executors_gone",
                           "None of the requested executors belongs to the job's group any more"));
  }
  if (live.waiting->refused_by.empty() || job.candidates->empty()) {
    if (live.waiting.edited()) live.waiting.edit().refused_by.clear();
    if (live.run.reason != Reason::no_executor || live.deadline)
      set_misfire_deadline(state, job, live);
    return wait_in(state, job.group->without_executor, live, Reason::no_executor,
                   explain_no_executor(job, live), nullptr);
  }
  if (live.waiting->refusal_rounds + 1 >= max_refusal_rounds) {
    live.run.executor = live.waiting->refused_by.back();
    return finish_run(state, live, RunState::failed, message_of(live.run));
  }
  set_deadline(state, live, state.now.steady + refusal_pause);
  wait_in(state, job.group->without_executor, live, Reason::no_executor, message_of(live.run),
          nullptr);
}

/// Cancels the job's oldest runs there, until they leave `live` a place.
void replace_on(State& state, LiveJob& job, const LiveRun& live, const LiveExecutor& executor) {
  std::map<RunId, std::vector<LiveRun*>> by_fire;
  const auto collect = [&](auto& runs) {
    for (LiveRun& other : runs) {
      if (other.run.executor == executor.executor.id && other.run.fire != live.run.fire &&
          !is_finished(other.run.state) && other.fire->kind != FireKind::replayed) {
        by_fire[other.run.fire].push_back(&other);
      }
    }
  };
  collect(job.placed);
  collect(job.blocked);
  for (; std::ssize(by_fire) >= job.spec().concurrency; by_fire.erase(by_fire.begin())) {
    for (LiveRun* other : by_fire.begin()->second)
      cancel_run(state, *other, replaced_by(live.run.id));
  }
}

/// The executor has another run of the job.
void apply_overlap_on_executor(State& state, LiveJob& job, LiveRun& live, LiveExecutor& executor) {
  const JobSpec& spec = job.spec();
  const std::string& id = executor.executor.id;
  if (spec.overlap_scope == OverlapScope::executor && live.run.attempt == 1 &&
      live.fire->kind != FireKind::replayed) {
    const bool was_counted = live.run.reason == Reason::overlap;
    // One may wait for a backfill's run. Any more would pile up behind it.
    const auto waits_there = [&](const LiveRun& other) { return other.run.executor == id; };
    const auto is_rival = [&](const LiveRun& other) {
      return waits_there(other) && other.fire->kind != FireKind::replayed;
    };
    if (spec.overlap == Overlap::skip &&
        (is_busy_on(job, live, executor) ||
         std::any_of(job.blocked.begin(), job.blocked.end(), is_rival))) {
      return skip_run(state, live, Reason::overlap);
    }
    if (spec.overlap == Overlap::replace && !was_counted) replace_on(state, job, live, executor);
    // A broadcast has started once it is split, so its shards are bounded here.
    if (spec.overlap == Overlap::queue && live.run.route == Route::broadcast && !was_counted &&
        !live.fire->is_requested() &&
        std::count_if(job.blocked.begin(), job.blocked.end(), waits_there) >= spec.max_queued) {
      return skip_run(state, live, Reason::queue_full);
    }
  }
  wait_in(state, job.blocked, live, Reason::overlap,
          Phrase("waits_for_run_on_executor",
                 "Waiting for an earlier run of the job to end on {executor}", id),
          &executor);
}

void follow_route(State& state, LiveRun& live) {
  LiveJob& job = *live.fire->job;
  const auto [executor, wait, slot_kind] = choose_executor(state, job, live);
  if (wait == Reason::none) {
    const LivePool* full = full_pool(state, live);
    if (full == nullptr) return send(state, live, *executor);
    if (live.run.reason == Reason::no_slot) live.waiting.edit().passed_up_slot = true;
    wait_for_pools(state, live);
    return explain_wait(state, live, Reason::pool,
                        {"waits_for_pool", "Waiting for the pool {pool}", full->pool.name},
                        nullptr);
  }
  if (wait == Reason::overlap) return apply_overlap_on_executor(state, job, live, *executor);
  if (executor != nullptr) {
    const std::string& id = executor->executor.id;
    return wait_in(
        state, executor->waiting[slot_kind], live, wait,
        wait == Reason::no_slot
            ? Phrase("waits_for_slot", "Waiting for a free slot on {executor}", id)
            : Phrase("waits_for_reconnection", "Waiting for {executor} to reconnect", id),
        executor);
  }
  if (wait == Reason::no_executor) return wait_for_any_executor(state, job, live);
  wait_in(state, job.group->waiting[slot_kind], live, wait,
          Phrase("waits_for_any_slot", "Waiting for a free slot on any executor"), nullptr);
}

void split_into_shards(State& state, LiveRun& first) {
  Fire& fire = *first.fire;
  Candidates executors = candidates_of(*fire.job);
  std::erase_if(executors, [&](const LiveExecutor* each) { return !may_use(first, *each); });
  if (executors.empty()) return wait_for_any_executor(state, *fire.job, first);

  if (const std::optional<Phrase> excess =
          excess_of_broadcast(*first.run.details, executors.size())) {
    fire.may_retry = false;
    return finish_run(state, first, RunState::failed, *excess);
  }
  use_share(state, *fire.job->group, Work::wide_starts,
            executors.size() * rows_to_store(first.run));
  start_fire(state, fire);
  if (fire.is_requested()) mark_for_admission(state, *fire.job);
  touch(state, first);
  first.run.shard_total = static_cast<std::int32_t>(executors.size());
  for (std::size_t shard = 0; shard < executors.size(); ++shard) {
    Run& run = shard == 0 ? first.run : add_run(state, fire, first.run).run;
    run.shard_index = static_cast<std::int32_t>(shard);
    run.executor = executors[shard]->executor.id;
  }
  for (std::size_t shard = 0; shard < executors.size(); ++shard) {
    fire.runs[shard]->rank = rank_of(*fire.job, fire.runs[shard]->run);
    follow_route(state, *fire.runs[shard]);
  }
}

/// Keeps back a fire that would start a flow, a broadcast or a search of many executors for which
/// its group has no room, now or in this batch, or a flow whose graph is half changed.
bool hold_wide_start(State& state, Fire& fire) {
  LiveJob& job = *fire.job;
  const bool begins_flow = starts_flow(fire);
  if (begins_flow && has_too_many_steps(state, *job.group)) {
    fire.is_requested() ? put_in_backlog(state, fire, true)
                        : skip_run(state, fire.first(), Reason::overload);
    return true;
  }
  const std::size_t search = rows_to_find_candidates(job);
  const bool is_wide = begins_flow || job.spec().route == Route::broadcast || search > 0;
  if ((!is_wide || has_share(state, *job.group, Work::wide_starts)) &&
      (fire.flow != nullptr || !is_being_rewired(state, job))) {
    if (search > 0) use_share(state, *job.group, Work::wide_starts, search);
    return false;
  }
  wait_in(state, job.blocked, fire.first(), Reason::overload, waits_for_turn(), nullptr);
  state.shares.held_jobs.insert(job.job.id);
  return true;
}

/// Moves the runs of one line to another.
void absorb(Line& into, Line& from) { into.empty() ? into.swap(from) : into.merge(from); }

/// Whether `overlap` may be used up by runs that only executors know of.
bool must_wait_for_strays(const LiveJob& job) {
  if (job.group->in_roll_call) return job.spec().overlap != Overlap::allow;
  return job.extras->strays > 0 && takes_turns(job.spec()) &&
         job.admitted_fires + job.held_runs + job.extras->strays > job.spec().concurrency;
}

/// A requested run or an item goes with its job to another group. Returns false for any other.
bool follow_job(State& state, LiveRun& live) {
  if (!live.fire->heads_many()) return false;
  const LiveJob& job = *live.fire->job;
  live.run.group = job.spec().group;
  live.waiting.edit().refused_by.clear();
  count_as_open(state, live, job.group);
  touch(state, live);
  return true;
}

}  // namespace

void place(State& state, LiveRun& live) {
  leave_line(state, live);
  Fire& fire = *live.fire;
  LiveJob& job = *fire.job;
  if (job.set_aside) return join_line(state, job.blocked, live);
  state.job_in_hand = job.job.id;
  if (live.run.details->unreadable) {
    return finish_run(
        state, live, RunState::failed,
        {"run_unreadable", "Its stored parameters cannot be read, so it was not started"});
  }
  if (live.run.group != job.spec().group && !follow_job(state, live)) {
    return skip_run(state, live, Reason::job_changed);
  }
  if (job.group->foreign_runs.contains(live.run.id)) {
    return wait_in(
        state, job.group->without_executor, live, Reason::overlap,
        {"waits_for_namesake",
         "Waiting for the end of a run that had this id before the database was put back"},
        nullptr);
  }
  if (hold_back(state, job, live)) return;
  if (fire.started()) return follow_route(state, live);

  // While it has nowhere to go, new due times do the folding, at no cost in rows.
  if (live.run.reason != Reason::none && live.run.trigger == Trigger::schedule &&
      !candidates_of(job).empty()) {
    std::optional<Time> no_incoming;
    fold_waiting_fires(state, job, no_incoming);
    if (is_finished(live.run.state)) return;
  }
  if (expire_if_late(state, live) || hold_wide_start(state, fire)) return;
  if (must_wait_for_strays(job)) {
    // It was let through before they were known.
    return wait_in(state, job.group->in_roll_call ? job.group->without_executor : job.blocked, live,
                   Reason::overlap,
                   {"waits_for_unknown_run",
                    "Waiting for any run of the job that the restored database does not have"},
                   nullptr);
  }
  if (std::exchange(live.run.route, job.spec().route) != job.spec().route) {
    live.run.executor.clear();  // A broadcast has one only once it is split.
    live.run.reason = Reason::none;
    touch(state, live);
  }
  if (const std::optional<Phrase> excess = excess_of_inputs(fire)) {
    fire.may_retry = false;
    return finish_run(state, live, RunState::failed, *excess);
  }
  if (live.run.route == Route::broadcast) return split_into_shards(state, live);
  if (job.spec().options->fans_out() && (fire.flow != nullptr || starts_flow(fire))) {
    if (candidates_of(job).empty()) return wait_for_any_executor(state, job, live);
    start_fire(state, fire);
    if (fire.is_requested()) mark_for_admission(state, job);
    return begin_fan_out(state, fire);
  }
  follow_route(state, live);
}

void place_all(State& state, Line& line) {
  Line taken;
  taken.swap(line);
  while (!taken.empty()) place(state, *taken.begin());
}

void reroute(State& state, LiveGroup& group) {
  if (std::exchange(group.rerouted_version, group.routing_version) != group.routing_version) {
    absorb(group.recalled, group.without_executor);
    for (Line& line : group.waiting) absorb(group.recalled, line);
    for (auto& [id, executor] : group.executors) {
      for (Line& line : executor.waiting) absorb(group.recalled, line);
      for (const LiveRun& live : executor.runs) {
        LiveJob* job = state.find_job(live.run.job);
        if (job != nullptr && !job->blocked.empty()) mark_for_unblocking(state, *job);
      }
    }
  }
  while (!group.recalled.empty()) {
    if (!has_share(state, group, Work::routing))
      return void(state.shares.rerouting_groups.insert(group.group.name));
    use_share(state, group, Work::routing, rows_to_store(group.recalled.begin()->run));
    place(state, *group.recalled.begin());
  }
}

LiveRun* next_for(const FreeSlots& slots) {
  LiveExecutor& executor = *slots.executor;
  if (!executor.connected || !executor.in_routing() || !executor.has_room(slots.kind))
    return nullptr;
  const auto start_of = [&](Line& line) {
    return slots.after ? line.upper_bound(*slots.after) : line.begin();
  };
  Line& own = executor.waiting[slots.kind];
  Line& shared = executor.group->waiting[slots.kind];
  const auto first_own = start_of(own);
  LiveRun* next = first_own == own.end() ? nullptr : &*first_own;
  for (auto other = start_of(shared);
       other != shared.end() && (next == nullptr || other->rank < next->rank); ++other) {
    if (may_use(*other, executor) && can_run(executor.executor, other->fire->job->spec()))
      return &*other;
  }
  return next;
}

std::optional<Phrase> excess_of_broadcast(const RunDetails& details, std::size_t shards) {
  constexpr std::size_t most_bytes = 4 << 20;
  if (!details.params || details.params->size() * shards <= most_bytes) return std::nullopt;
  return Phrase("broadcast_too_large",
                "A broadcast to {count} executors can have at most {limit} bytes of params", shards,
                most_bytes / shards);
}

void mark_for_refill(State& state, LiveExecutor& executor) {
  if (!std::exchange(executor.on_agenda, true)) state.agenda.executors.push_back(&executor);
}

void mark_for_reroute(State& state, LiveGroup& group) {
  if (!std::exchange(group.on_agenda, true)) state.agenda.groups.push_back(&group);
}

Attachment& attach(LiveRun& live, LiveExecutor& executor, LiveJob* job, Tick since) {
  Attachment& attachment =
      live.attachment.emplace(Attachment{.executor = executor, .since = since});
  executor.runs.push_back(live);
  if (job != nullptr) {
    attachment.spec = job->job.spec;
    attachment.slot_kind = slot_kind_of(executor.executor, job->spec().task);
    job->placed.push_back(live);
  }
  ++executor.used[attachment.slot_kind];
  return attachment;
}

void detach(State& state, LiveRun& live) {
  LiveExecutor& executor = live.attachment->executor;
  --executor.used[live.attachment->slot_kind];
  live.attachment.reset();
  unlink<OnExecutor>(live);
  unlink<InJob>(live);
  unlink<InOrders>(live);
  release_pools(state, live);
  live.run.sequence = 0;
  touch(state, live);
  mark_for_refill(state, executor);
  if (live.fire != nullptr) mark_for_unblocking(state, *live.fire->job);
}

void recall(State& state, LiveRun& live, Phrase message) {
  LiveGroup& group = *live.attachment->executor.group;
  detach(state, live);
  set_state(state, live, RunState::pending);
  set_deadline(state, live, std::nullopt);
  live.run.started_at.reset();
  live.run.choice = Choice::next;
  live.run.reason = Reason::overload;  // In case its group has to wait for its turn.
  set_message(live.run, message.text.empty() ? waits_for_turn() : std::move(message));
  // It is routed by settle(), when whatever else has happened to the executor is known.
  join_line(state, group.recalled, live);
  mark_for_reroute(state, group);
}

void resume_lines_of(State& state, LiveExecutor& executor) {
  LiveGroup& group = *executor.group;
  for (Line& line : executor.waiting) absorb(group.recalled, line);
  mark_for_reroute(state, group);
  mark_for_refill(state, executor);
}

void end_wait(State& state, LiveRun& live) {
  if (live.run.reason == Reason::backoff) {
    live.rank = rank_of(*live.fire->job, live.run);
    return place(state, live);
  }
  const Reason reason = live.run.reason;
  if (reason != Reason::no_executor && reason != Reason::maintenance) return;
  if (reason == Reason::no_executor && !live.waiting->refused_by.empty()) {
    live.waiting.edit().refused_by.clear();
    ++live.waiting.edit().refusal_rounds;
    return place(state, live);
  }
  LiveJob& job = *live.fire->job;
  if (reason == Reason::no_executor) alert_unable_to_start(state, job, live.run);
  // Within a stretch, the next due time takes this run over instead.
  if (job.spec().misfire == Misfire::skip && !job.foldable.empty() &&
      !continues_stretch(job, job.foldable.front().first().run.scheduled_at, reason)) {
    std::optional<Time> no_incoming;
    fold_waiting_fires(state, job, no_incoming);
  }
}

}  // namespace rota::core
