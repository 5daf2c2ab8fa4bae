#include <fmt/core.h>

#include <algorithm>

#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/bulk.hpp"
#include "scheduler/api/routes/routes.hpp"
#include "scheduler/api/routes/shared.hpp"
#include "scheduler/api/views/views.hpp"
#include "scheduler/core/members.hpp"

namespace rota::api {
namespace {

enum class JobAction : std::uint8_t { pause, resume, trigger, remove };
constexpr auto names_of(JobAction) {
  return std::to_array<std::string_view>({"pause", "resume", "trigger", "delete"});
}

std::string idempotency_key(const Call& call) {
  const std::string_view key = call.request().header("Idempotency-Key");
  const auto printable = [](char c) { return c >= ' ' && c <= '~'; };
  if (key.size() > 255 || !std::all_of(key.begin(), key.end(), printable)) {
    throw Error(Cause::invalid,
                Phrase("bad_idempotency_key", "must be at most 255 ASCII characters"),
                "Idempotency-Key");
  }
  return std::string(key);
}

TriggerRequest read_trigger(Call& call) {
  TriggerRequest request;
  request.idempotency_key = idempotency_key(call);
  if (call.request().body.empty()) return request;
  const JsonMembers body(call.body(), {"params", "hash_key", "executors"});
  if (const auto params = body.find("params")) request.params = params->text();
  if (const auto key = body.find("hash_key")) request.hash_key = key->text(1024);
  if (const auto ids = body.find("executors")) {
    each_item_up_to(*ids, 1000, [&](JsonValue id) { request.executors.push_back(id.text(255)); });
  }
  return request;
}

Triggered trigger(const Call& call, Change& change, JobId id, TriggerRequest request) {
  store::AuditAction action = job_action("job.trigger", permitted_job(call, change.core, id));
  request.actor = call.caller().actor();
  Triggered triggered = change.core.trigger(id, std::move(request));
  action.detail = fmt::format("run {}", triggered.id);
  if (triggered.run) change.audit(std::move(action));
  return triggered;
}

void answer_with_earlier_run(Call& call, RunId id) {
  call.read([&call, id](store::Connection& db) {
    const auto run = store::find_run(db, id);
    if (!run) {
      throw Error(Cause::conflict,
                  Phrase("idempotent_run_removed",
                         "it started run {run}, which retention has since removed", id),
                  "Idempotency-Key");
    }
    call.send(object_response(*run, write_run, 202));
  });
}

void post_trigger(Call& call) {
  call.change([&call, id = call.id(), request = read_trigger(call)](Change& change) mutable {
    Triggered triggered = trigger(call, change, id, std::move(request));
    if (!triggered.run) {
      return Call::Step([&call, run = triggered.id] { answer_with_earlier_run(call, run); });
    }
    const store::ListedRun run{std::move(*triggered.run), change.core.job(id).spec->name};
    return call.answer(object_response(run, write_run, 202));
  });
}

void post_backfill(Call& call) {
  const JsonMembers body(call.body(), {"from", "to"});
  call.change([&call, from = body.at("from").time(), to = body.at("to").time()](Change& change) {
    const Job job = permitted_job(call, change.core, call.id());
    store::Page<Run> runs{change.core.backfill(job.id, from, to, call.caller().actor())};
    change.audit(job_action("job.backfill", job,
                            fmt::format("{} fires from {} to {}", runs.items.size(),
                                        format_time(from), format_time(to))));
    const auto write = [&](JsonWriter& json, const Run& run) {
      write_run(json, {run, job.spec->name});
    };
    return call.answer(page_response(runs, write, 202));
  });
}

void post_bulk_jobs(Call& call) {
  const JsonValue body = call.body();
  const auto ids = read_bulk_ids(body);
  call.change([&call, ids, action = body.at("action").choice<JobAction>()](Change& change) {
    return call.answer(act_on_each(ids, [&](JobId id) -> RunId {
      if (action == JobAction::trigger) return trigger(call, change, id, {}).id;
      if (action == JobAction::remove) {
        delete_job(call, change, id);
      } else {
        set_paused(call, change, id, action == JobAction::pause);
      }
      return 0;
    }));
  });
}

}  // namespace

Routes trigger_routes() {
  return {
      {"POST", "/jobs/{id}/trigger", group_operator, post_trigger},
      {"POST", "/jobs/{id}/backfill", group_operator, post_backfill},
      {"POST", "/jobs/bulk", group_operator, post_bulk_jobs},
  };
}

}  // namespace rota::api
