#include "scheduler/api/views/views.hpp"

#include <fmt/core.h>

#include "scheduler/api/responses.hpp"
#include "scheduler/api/views/explanations.hpp"

namespace rota::api {
namespace {

/// The members that a job's last run has too.
void write_run_summary(JsonWriter& json, const Run& run) {
  json.field("id", run.id).field("state", run.state).field("executor", unless_empty(run.executor));
  json.field("scheduled_at", run.scheduled_at).field("started_at", run.started_at);
  json.field("finished_at", run.finished_at);
  const Phrase message = explain_state(run);
  json.field("message", message.text).field("message_code", unless_empty(message.code));
  json.field("message_arguments", message.arguments);
}

/// Its schedule has no due time left, and its last run has ended.
bool has_finished(const JobView& view) {
  const JobSpec& spec = *view.job.spec;
  return spec.schedule.kind() != Schedule::Kind::manual && !spec.paused && !view.status.next_due &&
         !view.status.trouble->broken && (!view.last_run || is_finished(view.last_run->state));
}

void write_job_status(JsonWriter& json, const JobView& view) {
  json.key("status").begin_object().key("last_run");
  view.last_run ? json.raw(object_json(*view.last_run, write_run_summary)) : json.null();
  json.key("last_failure");
  view.last_failure ? json.raw(object_json(*view.last_failure, write_run_summary)) : json.null();
  json.field("failing", !view.status.marks->failures.empty()).field("finished", has_finished(view));
  json.field("runs", view.status.run_count);
  write_outcomes(json, "outcomes", view.status.counts);
  json.key("recent").begin_array();
  for (auto bits = view.status.recent; (bits & 15) != 0; bits >>= 4) {
    json.value(static_cast<RunState>(bits & 15));
  }
  json.end_array().field("last_success_at", view.status.last_success_at);
  if (const std::optional<Phrase>& cause = view.status.trouble->broken) {
    json.key("broken")
        .begin_object()
        .field("message", cause->text)
        .field("message_code", cause->code);
    json.field("message_arguments", cause->arguments).end_object();
  }
  json.end_object();
}

}  // namespace

JobView JobView::of(store::Connection& db, store::ListedJob listed) {
  JobView view{std::move(listed.job), std::move(listed.status)};
  if (view.status.last_run == 0) return view;
  if (auto last = store::find_run(db, view.status.last_run)) view.last_run = std::move(last->run);
  if (view.status.marks->failures.empty()) return view;
  // A flow that ran out of time is remembered by its first run, which did not fail.
  auto failure = store::find_run(db, view.status.marks->failures.back().run);
  if (failure && is_failure(failure->run.state)) view.last_failure = std::move(failure->run);
  return view;
}

void write_job(JsonWriter& json, const JobView& view, JobForm form) {
  json.field("id", view.job.id);
  write_job_members(json, *view.job.spec, form);
  json.field("revision", view.job.revision).field("created_at", view.job.created_at);
  json.field("updated_at", view.job.updated_at);
  json.field("next_fire_at", view.status.trouble->broken ? std::nullopt : view.status.next_due);
  write_job_status(json, view);
}

void write_warnings(JsonWriter& json, const std::vector<Phrase>& warnings) {
  if (warnings.empty()) return;
  write_objects(json, "warnings", warnings, [&](JsonWriter&, const Phrase& warning) {
    json.field("message", warning.text).field("message_code", warning.code);
    json.field("message_arguments", warning.arguments);
  });
}

http::Response job_response(const JobView& view, int status) {
  http::Response response =
      object_response([&](JsonWriter& json) { write_job(json, view, JobForm::full); }, status);
  response.headers.emplace_back("ETag", fmt::format("\"{}\"", view.job.revision));
  return response;
}

void write_job_counts(JsonWriter& json, const store::JobCounts& counts) {
  json.field("total", counts.total).field("active", counts.total - counts.paused);
  json.field("paused", counts.paused).field("failing", counts.failing);
  json.field("never_run", counts.never_run).field("broken", counts.broken);
}

void write_run(JsonWriter& json, const store::ListedRun& listed) {
  const Run& run = listed.run;
  const RunDetails& details = *run.details;
  write_run_summary(json, run);
  json.field("job", run.job).field("job_name", listed.job_name).field("group", run.group);
  json.field("fire", run.fire).field("flow", unless_empty(run.flow));
  json.field("revision", run.revision).field("trigger", run.trigger);
  json.field("actor", unless_empty(details.actor)).field("attempt", run.attempt);
  json.field("shard_index", run.shard_index).field("shard_total", run.shard_total);
  json.field("exit_code", run.exit_code).field("reason", unless_empty(run.reason));
  const Phrase routing = explain_routing(run);
  json.field("route", run.route).field("routing", unless_empty(routing.text));
  json.field("routing_code", unless_empty(routing.code));
  json.field("progress", details.progress).field("count", details.count);
  json.field("held", details.held).field("log_size", run.log_size);
  if (json.key("usage"); const auto& usage = details.usage) {
    json.begin_object().field("cpu_time", usage->cpu_time);
    json.field("peak_memory", usage->peak_memory).end_object();
  } else {
    json.null();
  }
  json.field_if_set("last_scheduled_at", details.last_scheduled_at);
  json.field_if_set("not_before", details.not_before).field_if_set("params", details.params);
  json.field_if_set("hash_key", details.hash_key);
  json.field_if_set("inputs", details.inputs.texts());
  json.field_if_set("key", details.key).field_if_set("priority", details.priority);
  json.field_if_set("expires_at", details.expires_at).field_if_set("pools", details.pools);
  json.field_if_set("output", details.output).field_if_set("output_size", details.output_size);
  json.field_if_set("item", details.item).field_if_set("backfill", details.backfill.id);
}

void write_outcomes(JsonWriter& json, std::string_view name, const OutcomeCounts& counts) {
  json.key(name).begin_object();
  for (const RunState state : finished_states) json.field(name_of(state), counts[state]);
  json.end_object();
}

void write_executor_counts(JsonWriter& json, const ExecutorCounts& counts) {
  json.key("executors").begin_object();
  for (std::size_t i = 0; i < counts.size(); ++i) {
    json.field(name_of(static_cast<ExecutorState>(i)), counts[i]);
  }
  json.end_object();
}

}  // namespace rota::api
