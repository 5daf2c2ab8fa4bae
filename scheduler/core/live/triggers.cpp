#include "scheduler/core/live/triggers.hpp"

#include "common/error.hpp"
#include "scheduler/core/live/agenda.hpp"
#include "scheduler/core/live/fires.hpp"

namespace rota::core {
namespace {

constexpr std::size_t max_idempotency_keys = 1'000'000;

void require_room(const State& state, std::size_t runs) {
  if (state.open_runs + runs <= state.settings.max_open_runs) return;
  throw Error(Cause::overloaded,
              Phrase("too_many_runs",
                     "the scheduler already has {count} unfinished runs; try again when some have "
                     "finished",
                     state.open_runs));
}

void expire_keys(State& state) {
  while (!state.keys_by_age.empty()) {
    const IdempotencyKey& oldest = state.keys_by_age.front();
    if (state.now.wall - oldest.at < idempotency_window &&
        state.keys_by_age.size() < max_idempotency_keys) {
      return;
    }
    const auto entry = state.runs_by_key.find({oldest.job, oldest.key});
    if (entry != state.runs_by_key.end() && entry->second == oldest.run)
      state.runs_by_key.erase(entry);
    state.keys_by_age.pop_front();
  }
}

Run fire_now(State& state, LiveJob& job, Trigger trigger, Time scheduled_at, RunDetails details) {
  require_room(state, 1);
  const LiveRun& first =
      fire_unscheduled(state, job, trigger, scheduled_at, std::move(details)).first();
  settle(state);
  return first.run;
}

}  // namespace

Triggered trigger_job(State& state, LiveJob& job, TriggerRequest request) {
  const std::string& key = request.idempotency_key;
  if (!key.empty()) {
    expire_keys(state);
    const auto earlier = state.runs_by_key.find({job.job.id, key});
    if (earlier != state.runs_by_key.end()) return {.id = earlier->second};
  }
  for (const std::string& id : request.executors) {
    if (job.group->executors.contains(id)) continue;
    throw Error(Cause::invalid,
                Phrase("not_executor_of_group", "\"{id}\" is not an executor of group {group}", id,
                       job.spec().group),
                "executors");
  }
  Run run = fire_now(state, job, Trigger::manual, state.now.wall,
                     {.params = std::move(request.params),
                      .hash_key = std::move(request.hash_key),
                      .executors = std::move(request.executors),
                      .actor = std::move(request.actor)});
  if (!key.empty()) {
    state.runs_by_key[{job.job.id, key}] = run.id;
    state.keys_by_age.push_back({job.job.id, key, run.id, state.now.wall});
    state.batch.idempotency_keys.push_back(state.keys_by_age.back());
  }
  return {run.id, std::move(run)};
}

std::vector<Run> backfill_job(State& state, LiveJob& job, Time from, Time to,
                              const std::string& actor) {
  const Schedule& schedule = job.spec().schedule;
  if (schedule.kind() == Schedule::Kind::manual || schedule.kind() == Schedule::Kind::delay) {
    throw Error(Cause::conflict,
                Phrase("no_past_due_times",
                       "only a job with a cron, every or at schedule has past due times"));
  }
  if (to > state.now.wall)
    throw Error(Cause::invalid, Phrase("in_future", "must not be in the future"), "to");
  if (from > to)
    throw Error(Cause::invalid, Phrase("from_after_to", "must not be after `to`"), "from");

  // An `every` schedule keeps the phase of the job's coming due times.
  const Time anchor = job.status.next_due.value_or(from);
  std::vector<Time> due_times;
  for (auto due = schedule.next_after(from - 1ms, anchor); due && *due <= to;
       due = schedule.next_after(*due, anchor)) {
    if (job.open_fires + std::ssize(due_times) >= max_fires_of_a_job) {
      throw Error(Cause::invalid,
                  Phrase("backfill_too_long",
                         "would give the job more than {most} unfinished fires; "
                         "backfill a shorter range",
                         max_fires_of_a_job),
                  "to");
    }
    due_times.push_back(*due);
  }
  require_room(state, due_times.size());

  std::vector<const LiveRun*> firsts;
  for (const Time due : due_times) {
    LiveRun& first = open_fire(state, job, Trigger::backfill, due).first();
    first.run.details.edit().actor = actor;
    firsts.push_back(&first);
  }
  settle(state);
  std::vector<Run> runs;
  runs.reserve(firsts.size());
  for (const LiveRun* first : firsts) runs.push_back(first->run);
  return runs;
}

Run rerun_of(State& state, LiveJob& job, const Run& finished, const std::string& actor) {
  if (!is_finished(finished.state)) {
    throw Error(Cause::conflict,
                Phrase("run_unfinished", "run {run} has not finished yet", finished.id));
  }
  RunDetails details = overrides_of(finished);
  details.actor = actor;
  return fire_now(state, job, Trigger::rerun, finished.scheduled_at, std::move(details));
}

}  // namespace rota::core
