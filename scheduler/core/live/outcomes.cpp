#include "scheduler/core/live/outcomes.hpp"

#include <algorithm>

#include "scheduler/core/live/admission.hpp"
#include "scheduler/core/live/alerting.hpp"
#include "scheduler/core/live/dispatch.hpp"
#include "scheduler/core/live/failures.hpp"
#include "scheduler/core/live/fan_outs.hpp"
#include "scheduler/core/live/fires.hpp"
#include "scheduler/core/live/flows.hpp"
#include "scheduler/core/live/journal.hpp"
#include "scheduler/core/live/lanes.hpp"
#include "scheduler/core/live/lines.hpp"
#include "scheduler/core/live/orders.hpp"
#include "scheduler/core/live/phases.hpp"
#include "scheduler/core/live/pools.hpp"
#include "scheduler/core/live/skips.hpp"
#include "scheduler/core/live/step_outputs.hpp"
#include "scheduler/core/live/timetable.hpp"

namespace rota::core {
namespace {

// How long a finished run is remembered for a late result or a stop: when its executor may still
// have it, and when the executor has said that it does not.
constexpr Duration unconfirmed_memory = 7 * 24h;
constexpr Duration confirmed_memory = 10min;
constexpr Duration longest_backoff = 1h;
// A shorter one is over before a trip to the store would pay.
constexpr Duration shortest_shelved_backoff = 1s;
// After the scheduler's own timeout, this lets the stop arrive before the next start.
constexpr Duration hold_after_timeout = 5s;

/// The run that decides each shard: one that succeeded, or else the last that was not skipped.
boost::container::small_vector<const Run*, 1> deciding_runs(const Fire& fire) {
  const bool is_one_item = fire.fan_out != nullptr;
  boost::container::small_vector<const Run*, 1> deciding(
      is_one_item ? 1 : static_cast<std::size_t>(fire.first().run.shard_total));
  for (const LiveRun* live : fire.runs) {
    const Run*& kept = deciding[is_one_item ? 0 : static_cast<std::size_t>(live->run.shard_index)];
    if (kept == nullptr || supersedes(live->run.state, kept->state)) kept = &live->run;
  }
  // Of a fan-out whose flow is damaged, only some items are known.
  deciding.erase(std::remove(deciding.begin(), deciding.end(), nullptr), deciding.end());
  return deciding;
}

void end_fire(State& state, Fire& fire) {
  const auto deciding = deciding_runs(fire);
  const Run& worst =
      **std::ranges::max_element(deciding, {}, [](const Run* run) { return severity(run->state); });
  if (fire.fan_out != nullptr) return end_item(state, fire, worst);
  conclude_fire(state, fire, worst,
                fire.flow != nullptr
                    ? output_of_fire(state, fire, {deciding.data(), deciding.size()})
                    : StepOutput());
}

bool wants_retry(const Fire& fire, const Run& run) {
  const Retry& retry = fire.job->spec().retry;
  return fire.may_retry && !run.details->unreadable && is_failure(run.state) &&
         run.attempt <= retry.max && (run.state != RunState::lost || retry.on_lost);
}

/// Whether all that is left of the fire is a pending retry that can do without the rest.
bool can_shelve(const Fire& fire) {
  const LiveRun& retry = *fire.runs.back();
  const auto is_over = [&](const LiveRun* live) {
    return live == &retry ||
           (!live->attachment && live->run.state != RunState::lost && !live->deadline);
  };
  return fire.is_requested() && fire.flow == nullptr && fire.runs.size() > 1 &&
         retry.run.route != Route::broadcast && retry.run.state == RunState::pending &&
         retry.run.attempt > 1 && std::ranges::all_of(fire.runs, is_over);
}

void add_retry(State& state, Fire& fire, const Run& failed) {
  const JobSpec& spec = fire.job->spec();
  LiveRun& retry = add_run(state, fire, failed);
  retry.run.attempt = failed.attempt + 1;
  if (failed.route == Route::broadcast) retry.run.executor = failed.executor;
  // Someone who triggers a paused job by hand wants it to run as defined.
  if (spec.paused && fire.fan_out == nullptr &&
      (failed.trigger == Trigger::schedule || failed.trigger == Trigger::flow)) {
    return skip_run(state, retry, Reason::paused);
  }
  const Duration first_pause = spec.retry.backoff;
  Duration pause = std::min(first_pause * (std::int64_t{1} << std::min(failed.attempt - 1, 20)),
                            std::max(first_pause, longest_backoff));
  pause += Duration(state.random() % static_cast<std::uint64_t>(pause.count() / 4 + 1));
  retry.run.reason = Reason::backoff;
  const Duration shown = pause < 1s ? pause : std::chrono::round<std::chrono::seconds>(pause);
  set_message(retry.run,
              {"waits_for_backoff", "Waiting {pause} before attempt {attempt} of {attempts}",
               format_duration(shown), retry.run.attempt, spec.retry.max + 1});
  retry.run.details.edit().not_before = state.now.wall + pause;
  set_deadline(state, retry, state.now.steady + pause);
}

void drop_hold(State& state, LiveRun& live) {
  if (!live.run.details->held) return;
  live.run.details.edit().held = false;
  touch(state, live);
  release_pools(state, live);
  if (LiveJob* job = state.find_job(live.run.job)) {
    --job->held_runs;
    mark_for_unblocking(state, *job);
  }
}

/// Finishes a run, whose executor has let go of it, by its result.
RunState record_result(State& state, LiveRun& live, Result& result) {
  Run& run = live.run;
  // The executor's clock is the better witness, unless it is plainly off.
  const Time sent = run.started_at.value_or(state.now.wall);
  const Time latest = std::max(sent, state.now.wall);
  run.started_at = std::clamp(result.started_at.value_or(sent), sent, latest);
  const Time ended = result.started_at && result.finished_at
                         ? *run.started_at + (*result.finished_at - *result.started_at)
                         : latest;
  run.finished_at = std::clamp(ended, *run.started_at, latest);
  run.exit_code = result.exit_code;
  if (result.usage) run.details.edit().usage = result.usage;
  take_output(state, live, result);
  if (result.outcome == Outcome::succeeded) return RunState::succeeded;
  // Nobody here cancelled it, so an executor that cut it short has failed it.
  return result.outcome == Outcome::timed_out ? RunState::timed_out : RunState::failed;
}

void replace_lost(State& state, LiveRun& live, Result& result) {
  Run& run = live.run;
  set_state(state, live, record_result(state, live, result));
  set_message(run, Phrase::verbatim(std::move(result.message)));
  LiveJob* job = state.find_job(run.job);
  if (job == nullptr) return;
  count_outcome(state, *job, RunState::lost, -1);
  count_outcome(state, *job, run.state, +1);

  if (live.fire == nullptr) {
    if (run.shard_total > 1 || job->status.last_run != run.id) return;
    job->status.recent >>= 4;
    return note_outcome(state, *job, run, FireKind::replayed);
  }
  if (run.state != RunState::succeeded) return;
  const auto retry = std::ranges::find_if(live.fire->runs, [&](const LiveRun* other) {
    return other->run.shard_index == run.shard_index && other->run.state == RunState::pending;
  });
  if (retry != live.fire->runs.end()) {
    cancel_run(state, **retry,
               {"retry_not_needed", "Not needed: run {run} succeeded after all", run.id});
  }
}

void meet_running_deadline(State& state, LiveRun& live) {
  const Duration age = state.now.steady - live.attachment->since;
  const Duration timeout = live.attachment->timeout;
  // The result of a silent executor may yet come. If not, the run is lost.
  if (timeout > 0ms &&
      age >= timeout + live.attachment->executor.capabilities().timeout_allowance &&
      live.attachment->executor.connected) {
    return finish_run(
        state, live, RunState::timed_out,
        {"no_end_within_timeout", "Its executor reported no end within the timeout of {timeout}",
         format_duration(timeout)},
        hold_after_timeout);
  }
  const std::optional<Duration> usual = longest_usual_run(*live.fire->job);
  if (usual && age >= *usual && !std::exchange(live.attachment->reported_long, true)) {
    alert_running_too_long(state, *live.fire->job, live.run, *usual);
  }
  watch_running(state, live, state.now.steady + 1s);
}

}  // namespace

void finish_run(State& state, LiveRun& live, RunState outcome, Phrase message, Duration hold) {
  Run& run = live.run;
  Fire& fire = *live.fire;
  LiveJob& job = *fire.job;
  if (live.is_unsent()) {
    detach(state, live);
    run.started_at.reset();
  }
  if (!run.started_at && run.route != Route::broadcast && outcome != RunState::failed) {
    run.executor.clear();
  }
  leave_line(state, live);
  unlink<InOrders>(live);
  set_deadline(state, live, std::nullopt);
  set_state(state, live, outcome);
  if (outcome != RunState::skipped) run.reason = Reason::none;
  set_message(run, std::move(message));
  if (!run.finished_at) run.finished_at = state.now.wall;
  count_outcome(state, job, outcome, 1);

  if (live.attachment) {
    run.details.edit().held = true;
    ++job.held_runs;
    if (outcome != RunState::lost) queue_order(state, live, live.attachment->executor.stopping);
    retain_or_close(state, live, hold);
  }
  if (wants_retry(fire, run)) add_retry(state, fire, run);
  if (--fire.unfinished == 0) return end_fire(state, fire);
  if (fire.is_requested()) mark_for_admission(state, job);
  if (fire.fan_out != nullptr) mark_for_items(state, *fire.fan_out);
  // With `concurrency` the fire keeps its place through the back-off, which bounds how many do.
  const Run& last = fire.runs.back()->run;
  if (!takes_turns(job.spec()) && due_time_of(last) - state.now.wall >= shortest_shelved_backoff) {
    shelve_retry(state, fire, true);
  }
}

bool shelve_retry(State& state, Fire& fire, bool despite_pause) {
  if (!can_shelve(fire)) return false;
  LiveRun& retry = *fire.runs.back();
  leave_line(state, retry);
  move_fire(state, fire, FirePhase::ended);
  for (LiveRun* live : fire.runs) {
    live->fire = nullptr;
    if (live != &retry) retain_or_close(state, *live);
  }
  put_in_backlog(state, make_fire(*fire.job, retry, fire.kind), despite_pause);
  return true;
}

Phrase replaced_by(RunId newer) { return {"replaced", "Replaced by run {run}", newer}; }

void cancel_run(State& state, LiveRun& live, Phrase message) {
  finish_run(state, live, RunState::cancelled, std::move(message));
}

void conclude_fire(State& state, Fire& fire, const Run& worst, StepOutput output) {
  LiveJob& job = *fire.job;
  move_fire(state, fire, FirePhase::ended);
  note_outcome(state, job, worst, fire.kind);
  if (fire.flow != nullptr) end_step(state, fire, worst, std::move(output));
  continue_delay(state, job);
  if (!job.queued.empty() || job.backlog) mark_for_unblocking(state, job);
  // One that has not started was counted as a flow to come.
  if (!job.extras->flow_turns.empty()) mark_for_admission(state, job);
  let_runs_go(state, fire);
}

void let_runs_go(State& state, Fire& fire) {
  for (LiveRun* live : fire.runs) {
    live->fire = nullptr;
    if (!live->deadline) retain_or_close(state, *live);
  }
}

void cancel_fire(State& state, Fire& fire, const Phrase& message) {
  fire.fan_out != nullptr ? cancel_fan_out(state, *fire.fan_out, message)
                          : cancel_runs_of(state, fire, message);
}

void cancel_runs_of(State& state, Fire& fire, const Phrase& message) {
  fire.may_retry = false;
  for (LiveRun* live : fire.runs) {
    if (!is_finished(live->run.state)) cancel_run(state, *live, message);
  }
}

bool stop_lost(State& state, LiveRun& live) {
  if (live.run.state != RunState::lost || !live.attachment ||
      !live.attachment->executor.capabilities().stops_single_run) {
    return false;
  }
  touch(state, live);
  queue_order(state, live, live.attachment->executor.stopping);
  return true;
}

void hold_again(State& state, LiveRun& live) {
  LiveJob* job = state.find_job(live.run.job);
  if (live.run.details->held || job == nullptr) return;
  live.run.details.edit().held = true;
  ++job->held_runs;
  touch(state, live);
}

void confirm_gone(State& state, LiveRun& live, Phrase message) {
  if (!live.attachment) return;
  detach(state, live);
  if (!is_finished(live.run.state)) {
    return finish_run(state, live, RunState::lost, std::move(message));
  }
  drop_hold(state, live);
  retain_or_close(state, live);
}

void accept_result(State& state, LiveRun& live, Result result) {
  Run& run = live.run;
  if (run.state == RunState::pending) return;
  if (live.is_unsent()) return;
  if (result.outcome == Outcome::refused) {
    if (!live.attachment || (result.sequence != 0 && result.sequence != run.sequence)) return;
    if (is_finished(run.state)) return confirm_gone(state, live, {});
    live.waiting.edit().refused_by.push_back(run.executor);
    return recall(state, live,
                  {"refused", "Refused by {executor}: {cause}", run.executor, result.message});
  }
  if (result.outcome == Outcome::lost)
    return confirm_gone(state, live, Phrase::verbatim(std::move(result.message)));

  if (run.state == RunState::running) {
    detach(state, live);
    const RunState outcome = record_result(state, live, result);
    return finish_run(state, live, outcome, Phrase::verbatim(std::move(result.message)));
  }
  if (run.state != RunState::lost) return confirm_gone(state, live, {});
  if (live.attachment) detach(state, live);
  drop_hold(state, live);
  replace_lost(state, live, result);
  if (run.open) retain_or_close(state, live);
}

void release_hold(State& state, LiveRun& live) {
  drop_hold(state, live);
  // Its stop names the job, and would hit the next run.
  if (live.attachment && !live.attachment->executor.capabilities().stops_single_run) {
    detach(state, live);
  }
  retain_or_close(state, live);
}

void retain_or_close(State& state, LiveRun& live, Duration hold) {
  const Run& run = live.run;
  std::optional<Duration> wait;
  if (run.details->held) {
    wait = std::min(hold, state.settings.lost_hold);
    if (run.state == RunState::lost && live.attachment->timeout > 0ms) {
      wait = std::clamp(live.attachment->since + live.attachment->timeout - state.now.steady, 0ms,
                        *wait);
    }
  } else if (live.attachment) {
    wait = unconfirmed_memory;
  } else if (run.state == RunState::lost) {
    wait = confirmed_memory;
  }
  if (wait) return set_deadline(state, live, state.now.steady + *wait);
  if (live.fire == nullptr) return close_run(state, live);
  set_deadline(state, live, std::nullopt);
}

void watch_running(State& state, LiveRun& live, Tick earliest) {
  std::optional<Duration> age =
      live.attachment->reported_long ? std::nullopt : longest_usual_run(*live.fire->job);
  if (live.attachment->timeout > 0ms) {
    age = std::min(
        age.value_or(Duration::max()),
        live.attachment->timeout + live.attachment->executor.capabilities().timeout_allowance);
  }
  set_deadline(
      state, live,
      age ? std::optional(std::max(live.attachment->since + *age, earliest)) : std::nullopt);
}

void await_results(State& state, LiveExecutor& executor, Tick from) {
  for (LiveRun& live : executor.runs) {
    if (live.run.state != RunState::running || live.attachment->timeout == 0ms) continue;
    watch_running(state, live, from + state.settings.lost_after);
  }
}

void meet_deadline(State& state, LiveRun& live) {
  set_deadline(state, live, std::nullopt);
  if (live.fire != nullptr && live.fire->job->set_aside && !is_finished(live.run.state)) {
    return set_deadline(state, live, state.now.steady + 1s);
  }
  state.job_in_hand = live.run.job;
  if (live.run.state == RunState::pending) return end_wait(state, live);
  if (live.run.state == RunState::running) return meet_running_deadline(state, live);
  if (live.run.details->held) return release_hold(state, live);
  if (live.attachment) detach(state, live);
  if (live.fire == nullptr) close_run(state, live);
}

}  // namespace rota::core
