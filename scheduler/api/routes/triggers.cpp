#include <fmt/core.h>

#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/bulk.hpp"
#include "scheduler/api/routes/routes.hpp"
#include "scheduler/api/routes/shared.hpp"
#include "scheduler/api/routes/waiting.hpp"
#include "scheduler/api/views/views.hpp"
#include "scheduler/core/codec.hpp"

namespace rota::api {
namespace {

enum class JobAction : std::uint8_t { pause, resume, trigger, remove };
constexpr auto names_of(JobAction) {
  return std::to_array<std::string_view>({"pause", "resume", "trigger", "delete"});
}

/// `triggers` has one item.
Triggered trigger(const Call& call, Change& change, TriggerCall triggers) {
  store::AuditAction action =
      job_action("job.trigger", permitted_job(call, change.core, triggers.items.front().job));
  triggers.actor = call.caller().actor();
  Triggered triggered = change.core.trigger(std::move(triggers));
  action.detail = fmt::format("run {}", triggered.fires.front().id);
  if (!triggered.repeated) change.audit(std::move(action));
  return triggered;
}

http::Response triggered_response(const store::ListedRun& listed, bool replaced) {
  const auto write = [&](JsonWriter& json) {
    write_run(json, listed);
    if (!listed.run.details->key.empty()) json.field("replaced", replaced);
  };
  return object_response(write, 202);
}

void answer_with_earlier_run(Call& call, AcceptedFire fire, std::optional<Duration> wait) {
  call.read([&call, fire, wait](store::Connection& db) {
    const auto run = store::find_run(db, fire.id);
    if (!run) {
      throw Error(Cause::conflict,
                  Phrase("idempotent_run_removed",
                         "it started run {run}, which retention has since removed", fire.id),
                  "Idempotency-Key");
    }
    if (wait) return answer_when_ended(call, *run, fire.replaced, *wait);
    call.send(triggered_response(*run, fire.replaced));
  });
}

void post_trigger(Call& call) {
  const JobId id = call.id();
  const std::optional<Duration> wait = requested_wait(call);
  TriggerCall triggers{.items = {{id}}, .idempotency_key = idempotency_key(call)};
  if (!call.request().body.empty()) {
    triggers.items.front().request =
        read_trigger(JsonMembers(call.body(), {"params", "hash_key", "executors", "key", "at",
                                               "delay", "priority", "expires_after"}));
  }
  auto prepare = [&call, id, lookup = triggers.lookup()](const Scheduler& core) {
    permitted_job(call, core, id);
    return lookup;
  };
  call.change(std::move(prepare), [&call, id, wait,
                                   triggers = std::move(triggers)](Change& change) mutable {
    const Triggered triggered = trigger(call, change, std::move(triggers));
    const AcceptedFire fire = triggered.fires.front();
    if (triggered.repeated)
      return Call::Step([&call, fire, wait] { answer_with_earlier_run(call, fire, wait); });
    store::ListedRun run{*change.core.show_run(fire.id), change.core.job(id).spec->name};
    if (!wait) return call.answer(triggered_response(run, fire.replaced));
    return Call::Step([&call, run = std::move(run), fire, wait = *wait] {
      answer_when_ended(call, run, fire.replaced, wait);
    });
  });
}

void post_bulk_jobs(Call& call) {
  const JsonValue body = call.body();
  const auto ids = read_bulk_ids(body);
  const auto action = body.at("action").choice<JobAction>();
  if (action == JobAction::remove) call.needs_no_room();
  const auto prepare = [action](const Scheduler& core, JobId id, Lookup& lookup) {
    const Job* job = core.find_job(id);
    lookup.edits = action != JobAction::trigger;
    lookup.rows += lookup.edits && job != nullptr ? rows_to_store(*job->spec) : 1;
  };
  const auto act = [&call, action](Change& change, JobId id) -> RunId {
    if (action == JobAction::trigger)
      return trigger(call, change, {.items = {{id}}}).fires.front().id;
    if (action == JobAction::remove) {
      delete_job(call, change, id);
    } else {
      set_paused(call, change, id, action == JobAction::pause);
    }
    return 0;
  };
  act_on_each(call, ids, {prepare, act});
}

}  // namespace

Routes trigger_routes() {
  return {
      {"POST", "/jobs/{id}/trigger", group_operator, post_trigger, {"wait"}},
      {"POST", "/jobs/bulk", group_operator, post_bulk_jobs},
  };
}

}  // namespace rota::api
