#include "scheduler/core/live/triggers.hpp"

#include <fmt/core.h>

#include "common/error.hpp"
#include "common/phrases.hpp"
#include "scheduler/core/live/dispatch.hpp"
#include "scheduler/core/live/fires.hpp"
#include "scheduler/core/live/lanes.hpp"
#include "scheduler/core/live/lines.hpp"
#include "scheduler/core/live/phases.hpp"
#include "scheduler/core/live/routing.hpp"

namespace rota::core {
namespace {

/// What a call would add to a group's backlogs.
struct Growth {
  std::int64_t fires = 0;
  std::int64_t bytes = 0;
};

bool has_room(const LiveGroup& group, Growth growth) {
  return (growth.fires <= 0 || group.backlog_count + growth.fires <= group.group.waiting_limit()) &&
         (growth.bytes <= 0 ||
          group.backlog_bytes + growth.bytes <= group.group.waiting_bytes_limit());
}

void require_room(const LiveGroup& live, Growth growth) {
  if (has_room(live, growth)) return;
  const Group& group = live.group;
  if (!has_room(live, {.fires = growth.fires})) {
    throw Error(Cause::overloaded,
                Phrase("backlog_full",
                       "group {group} has {waiting} waiting fires, and {added} more would pass its "
                       "max_waiting of {limit}; try again when some have started",
                       group.name, live.backlog_count, growth.fires, group.waiting_limit()));
  }
  throw Error(
      Cause::overloaded,
      Phrase("backlog_too_large",
             "the waiting fires of group {group} take {waiting} bytes, and {added} more would pass "
             "its max_waiting_bytes of {limit}; try again when some have started",
             group.name, live.backlog_bytes, growth.bytes, group.waiting_bytes_limit()));
}

/// A trigger that has been checked.
struct Accepted {
  LiveJob* job = nullptr;
  Time due;
  RunDetails details;
};

Accepted check_trigger(State& state, TriggerCall::Item& item, const std::string& actor) {
  LiveJob* job = state.find_job(item.job);
  if (job == nullptr) throw Error(Cause::not_found, phrases::job_not_found(item.job));
  TriggerRequest& request = item.request;
  std::ranges::sort(request.executors);
  for (const std::string& id : request.executors) {
    if (job->group->executors.contains(id)) continue;
    throw Error(Cause::invalid,
                Phrase("not_executor_of_group", "\"{id}\" is not an executor of group {group}", id,
                       job->spec().group),
                "executors");
  }
  const Time now = state.now.wall;
  const Duration delay = request.at ? *request.at - now : request.delay.value_or(0ms);
  if (delay > longest_delay) {
    throw Error(Cause::invalid, Phrase("too_far_ahead", "must be at most ten years ahead"),
                request.at ? "at" : "delay");
  }
  const Time due = now + std::max(delay, Duration::zero());
  RunDetails details{
      .params = std::move(request.params),
      .hash_key = std::move(request.hash_key),
      .executors = std::move(request.executors),
      .priority = request.priority,
      .key = std::move(request.key),
      .expires_at = request.expires_after ? due + *request.expires_after : usual_expiry(*job, due),
      .actor = actor};
  if (job->spec().route == Route::broadcast) {
    const std::size_t shards =
        details.executors.empty() ? candidates_of(*job).size() : details.executors.size();
    if (const auto excess = excess_of_broadcast(details, shards))
      throw Error(Cause::too_large, *excess, "params");
  }
  return {job, due, std::move(details)};
}

void require_room(const std::vector<Accepted>& triggers) {
  std::map<const LiveGroup*, Growth> growths;
  for (const Accepted& each : triggers) {
    Growth& growth = growths[each.job->group];
    growth = {growth.fires + 1, growth.bytes + waiting_bytes(each.details)};
  }
  const auto fits = [](const auto& entry) { return has_room(*entry.first, entry.second); };
  if (std::ranges::all_of(growths, fits)) return;

  // Near the bound it matters that a replacement takes no more room.
  std::map<std::pair<JobId, std::string_view>, const RunDetails*> latest;
  for (const Accepted& each : triggers) {
    if (each.details.key.empty()) continue;
    const RunDetails* replaced =
        std::exchange(latest[{each.job->job.id, each.details.key}], &each.details);
    const Fire* waiting = replaced == nullptr ? find_waiting(*each.job, each.details.key) : nullptr;
    if (waiting != nullptr) replaced = &*waiting->first().run.details;
    if (replaced == nullptr) continue;
    Growth& growth = growths[each.job->group];
    growth = {growth.fires - 1, growth.bytes - waiting_bytes(*replaced)};
  }
  for (const Accepted& each : triggers) require_room(*each.job->group, growths[each.job->group]);
}

void replace_waiting(State& state, Fire& fire, Accepted trigger) {
  // It leaves every list and count under its old values, and enters them under the new.
  move_fire(state, fire, FirePhase::ended);
  Run& run = fire.first().run;
  run.scheduled_at = trigger.due;
  // Retention stops at a run that looks new, so a key that keeps moving must not make it so.
  run.accepted_at = std::min(*run.accepted_at, state.now.wall);
  run.details.edit() = std::move(trigger.details);
  put_in_backlog(state, fire, true);
}

Triggered repeat_of(const IdempotentCall& earlier, const TriggerCall& call) {
  if (earlier.fingerprint != call.fingerprint.value_or(0)) {
    throw Error(Cause::conflict,
                Phrase("idempotency_key_reused",
                       "was used within the last day for other triggers; give each batch its own"),
                "Idempotency-Key");
  }
  return {.fires = earlier.fires, .repeated = true};
}

}  // namespace

Fire* find_waiting(const LiveJob& job, std::string_view key) {
  if (!job.backlog || key.empty()) return nullptr;
  const auto found = job.backlog->by_key.find(key);
  return found == job.backlog->by_key.end() ? nullptr : found->second;
}

Triggered trigger_jobs(State& state, TriggerCall call) {
  std::optional<JobKey> name = call.name();
  if (const auto earlier = name ? state.idempotent_calls.find(*name) : state.idempotent_calls.end();
      earlier != state.idempotent_calls.end()) {
    return repeat_of(earlier->second, call);
  }
  std::vector<Accepted> triggers;
  triggers.reserve(call.items.size());
  for (TriggerCall::Item& item : call.items) {
    try {
      triggers.push_back(check_trigger(state, item, call.actor));
    } catch (const Error& error) {
      throw error.within(call.fingerprint ? fmt::format("triggers[{}]", triggers.size()) : "");
    }
  }
  require_room(triggers);

  Triggered triggered;
  for (Accepted& each : triggers) {
    Fire* fire = find_waiting(*each.job, each.details.key);
    const bool replaces = fire != nullptr;
    if (replaces) {
      replace_waiting(state, *fire, std::move(each));
    } else {
      fire = &fire_requested(state, *each.job, Trigger::manual, each.due, std::move(each.details));
    }
    triggered.fires.push_back({fire->first().run.id, replaces});
  }
  if (name) {
    state.batch.idempotent_calls.push_back({state.counters.next_sequence++, *name, state.now.wall,
                                            call.fingerprint.value_or(0), triggered.fires});
    state.idempotent_calls.emplace(std::move(*name), state.batch.idempotent_calls.back());
  }
  return triggered;
}

void require_room_for(const LiveGroup& group, std::int64_t fires, const RunDetails& details) {
  require_room(group, {fires, fires * waiting_bytes(details)});
}

RunId rerun_of(State& state, LiveJob& job, const Run& finished, const std::string& actor) {
  RunDetails details = overrides_of(finished);
  details.actor = actor;
  // One that was cancelled ahead of its time still waits for it.
  details.not_before =
      finished.started_at ? state.now.wall : std::max(state.now.wall, finished.scheduled_at);
  details.expires_at = usual_expiry(job, *details.not_before);
  require_room_for(*job.group, 1, details);
  return fire_requested(state, job, Trigger::rerun, finished.scheduled_at, std::move(details))
      .first()
      .run.id;
}

}  // namespace rota::core
