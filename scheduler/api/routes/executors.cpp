
#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/routes.hpp"
#include "scheduler/api/routes/shared.hpp"
#include "scheduler/core/members.hpp"

namespace rota::api {
namespace {

void write_executor(JsonWriter& json, const ExecutorStatus& status) {
  const Executor& executor = status.executor;
  const ExecutorProfile& profile = *executor.profile;
  json.field("group", executor.group).field("id", executor.id).field("state", executor.state);
  json.field("drained", executor.drained).field("protocol", executor.protocol);
  json.field("address", executor.address).field("version", profile.version);
  json.field("weight", profile.weight).field("slots", profile.slots);
  json.field("inline_slots", profile.inline_slots).field("running", status.running);
  json.field("waiting", status.waiting).field("started", status.started);
  json.field("labels", profile.labels).field("tasks", profile.tasks);
  json.field("interpreters", profile.interpreters).field("handlers", profile.handlers);
  json.field("abilities", profile.abilities).field("users", profile.users).key("problem");
  profile.problem.empty() ? json.null() : json.value(profile.problem);
  json.field("inline_handlers", profile.inline_handlers).field("joined_at", executor.joined_at);
  json.field("last_heartbeat_at", executor.last_heartbeat_at);
}

ExecutorKey executor_in_body(Call& call) {
  const JsonMembers body(call.body(), {"group", "id"});
  return {body.at("group").text(255), body.at("id").text(1024)};
}

ExecutorStatus permitted_executor(const Call& call, const Scheduler& core, const ExecutorKey& key) {
  for (ExecutorStatus& status : core.executors(permitted_group(call, core, key.group).name)) {
    if (status.executor.id == key.id) return std::move(status);
  }
  throw Error(Cause::not_found,
              Phrase("executor_unknown", "there is no executor \"{executor}\"", key.id));
}

void send_executors(Call& call, std::vector<ExecutorStatus> executors) {
  const auto state = call.query().choice<ExecutorState>("state");
  std::erase_if(executors, [&](const ExecutorStatus& status) {
    return !call.allowed_in(status.executor.group) || (state && status.executor.state != *state);
  });
  // A space sorts before every character of a group's name.
  const auto key = [](const ExecutorStatus& status) {
    return status.executor.group + " " + status.executor.id;
  };
  call.send(
      page_response(page_of(std::move(executors), call.query().paging(), key), write_executor));
}

void get_executors(Call& call) {
  const auto group = call.query().text("group");
  if (group) call.require(*group);
  call.visit([&call, group](const Scheduler& core) {
    call.work([&call, executors = core.executors(group.value_or(""))]() mutable {
      send_executors(call, std::move(executors));
    });
  });
}

template <bool drained>
void drain_executor(Call& call) {
  call.change([&call, key = executor_in_body(call)](Change& change) {
    if (permitted_executor(call, change.core, key).executor.drained != drained) {
      change.core.set_drained(key, drained);
      change.audit({drained ? "executor.drain" : "executor.undrain", key.group, key.id});
    }
    return call.answer(object_response(permitted_executor(call, change.core, key), write_executor));
  });
}

void forget_executor(Call& call) {
  call.change([&call, key = executor_in_body(call)](Change& change) {
    permitted_executor(call, change.core, key);
    change.core.delete_executor(key);
    change.audit({"executor.forget", key.group, key.id});
    return call.answer(no_content());
  });
}

}  // namespace

Routes executor_routes() {
  return {
      {"GET", "/executors", group_viewer, get_executors, {"group", "state", "limit", "cursor"}},
      {"POST", "/executors/drain", group_operator, drain_executor<true>},
      {"POST", "/executors/undrain", group_operator, drain_executor<false>},
      {"POST", "/executors/forget", group_operator, forget_executor},
  };
}

}  // namespace rota::api
