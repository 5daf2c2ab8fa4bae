#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/routes.hpp"
#include "scheduler/api/routes/shared.hpp"
#include "scheduler/api/views/changes.hpp"
#include "scheduler/api/views/views.hpp"
#include "scheduler/core/members.hpp"

namespace rota::api {
namespace {

enum class ShowToken : bool { no, yes };

void write_group(JsonWriter& json, const Scheduler& core, const Group& group, ShowToken show) {
  write_group_members(json, group);
  if (show == ShowToken::yes) json.field("token", group.token);
  json.field("created_at", group.created_at);

  ExecutorCounts executors{};
  for (const ExecutorStatus& status : core.executors(group.name)) {
    ++executors[static_cast<std::size_t>(status.executor.state)];
  }
  const bool in_grace = core.now().wall < group.previous_token_until;
  json.key("status").begin_object().field("jobs", core.job_count(group.name));
  const auto [waiting, waiting_bytes] = core.waiting_in(group.name);
  json.field("waiting", waiting).field("waiting_bytes", waiting_bytes);
  write_executor_counts(json, executors);
  if (json.key("maintenance"); const std::optional<Time> until = group.maintenance_until) {
    json.begin_object().field("until", until == Time::max() ? std::nullopt : until).end_object();
  } else {
    json.null();
  }
  json.field("previous_token_until", unless_empty(in_grace ? group.previous_token_until : Time()));
  json.end_object();
}

http::Response group_response(const Scheduler& core, const Group& group, ShowToken show,
                              int status = 200) {
  return object_response([&](JsonWriter& json) { write_group(json, core, group, show); }, status);
}

void get_groups(Call& call) {
  call.visit([&call](const Scheduler& core) {
    std::vector<Group> groups = core.groups();
    std::erase_if(groups, [&](const Group& group) { return !call.allowed_in(group.name); });
    const auto page = page_of(std::move(groups), call.query().paging(), &Group::name);
    call.send(page_response(page, [&](JsonWriter& json, const Group& group) {
      write_group(json, core, group, ShowToken::no);
    }));
  });
}

void get_group(Call& call) {
  call.visit([&call](const Scheduler& core) {
    call.send(group_response(core, permitted_group(call, core, call.segment()), ShowToken::no));
  });
}

void post_group(Call& call) {
  Group group = read_group(call.body());
  if (group.token.empty()) group.token = random_token();
  call.edit([&call, group](Change& change) {
    if (change.core.find_group(group.name) != nullptr) {
      throw Error(Cause::conflict,
                  Phrase("group_name_taken", "there is already a group \"{group}\"", group.name),
                  "name");
    }
    change.audit({"group.create", group.name, group.name});
    return call.answer(
        group_response(change.core, change.core.put_group(group), ShowToken::yes, 201));
  });
}

void put_group(Call& call) {
  call.edit([&call, group = read_group(call.body())](Change& change) mutable {
    const Group& stored = permitted_group(call, change.core, call.segment());
    if (group.name != stored.name) {
      throw Error(
          Cause::invalid,
          Phrase("group_renamed", "must be the name in the path: a group cannot be renamed"),
          "name");
    }
    check_limits(call, stored, group);
    if (const FieldChanges changes = compare(stored, group); !changes.empty()) {
      change.audit({"group.update", group.name, group.name, 0, changed_fields(changes)});
    }
    return call.answer(group_response(change.core, change.core.put_group(group), ShowToken::no));
  });
}

void remove_group(Call& call) {
  call.edit([&call](Change& change) {
    const std::string name = permitted_group(call, change.core, call.segment()).name;
    change.core.delete_group(name);
    change.audit({"group.delete", name, name});
    return call.answer(no_content());
  });
}

void rotate_group_token(Call& call) {
  const JsonMembers body(call.body(), {"token", "grace"});
  const auto chosen = body.find("token");
  const auto given_grace = body.find("grace");
  const std::string token = chosen ? read_group_token(*chosen) : random_token();
  const Duration grace = given_grace ? duration_between(*given_grace, 0ms, 365 * 24h) : 24h;
  call.change([&call, token, grace](Change& change) {
    Group group = permitted_group(call, change.core, call.segment());
    // A repeat of the same rotation must not cut the old token's grace short.
    if (token != group.token) {
      group.previous_token = std::exchange(group.token, token);
      group.previous_token_until = change.core.now().wall + grace;
      change.audit(
          {"group.rotate_token", group.name, group.name, 0, "grace " + format_duration(grace)});
    }
    return call.answer(group_response(change.core, change.core.put_group(group), ShowToken::yes));
  });
}

void set_maintenance(Call& call, std::optional<Time> until) {
  call.change([&call, until](Change& change) {
    const bool changes =
        permitted_group(call, change.core, call.segment()).maintenance_until != until;
    const Group& group = change.core.set_maintenance(call.segment(), until);
    if (changes) {
      change.audit({until ? "group.start_maintenance" : "group.end_maintenance", group.name,
                    group.name, 0,
                    until && until != Time::max() ? "until " + format_time(*until) : ""});
    }
    return call.answer(group_response(change.core, group, ShowToken::no));
  });
}

void start_maintenance(Call& call) {
  const std::optional<JsonValue> until = JsonMembers(call.body(), {"until"}).find("until");
  set_maintenance(call, until ? until->time() : Time::max());
}

void end_maintenance(Call& call) { set_maintenance(call, std::nullopt); }

}  // namespace

Routes group_routes() {
  return {
      {"GET", "/groups", group_viewer, get_groups, {"limit", "cursor"}},
      {"POST", "/groups", administrator, post_group},
      {"GET", "/groups/{name}", group_viewer, get_group},
      {"PUT", "/groups/{name}", group_administrator, put_group},
      {"DELETE", "/groups/{name}", administrator, remove_group},
      {"POST", "/groups/{name}/rotate-token", group_administrator, rotate_group_token},
      {"POST", "/groups/{name}/maintenance", group_operator, start_maintenance},
      {"DELETE", "/groups/{name}/maintenance", group_operator, end_maintenance},
  };
}

}  // namespace rota::api
