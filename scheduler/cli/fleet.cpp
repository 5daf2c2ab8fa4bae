#include <fmt/format.h>
#include <fmt/ranges.h>

#include <thread>

#include "scheduler/cli/commands.hpp"
#include "scheduler/cli/resource.hpp"

namespace rota::cli {
namespace {

/// Adds the argument ID and `--group`. Returns what finds that executor.
std::function<Answer(Client&)> executor_argument(flags::Command& command) {
  auto& id = command.keep<std::string>();
  auto& group = command.keep<std::string>();
  command.argument("ID", id, "The executor").required().suggest(suggest_from("/executors", "id"));
  group_option(command, group, "Its group, if several have this id");
  return [&](Client& client) {
    std::vector<std::string> found;
    client.each(with_query("/executors", {{"group", group}}), [&](JsonValue executor) {
      if (text_at(executor, "id") == id) found.push_back(executor.dump());
    });
    if (found.size() == 1) return Answer(found.front());
    throw Error(Cause::not_found, found.empty()
                                      ? "there is no executor " + id + "; see `rota executor list`"
                                      : "several groups have an executor " + id + "; give --group");
  };
}

Answer post_executor_verb(Client& client, const std::string& verb, JsonValue executor) {
  JsonWriter json;
  json.begin_object().field("group", text_at(executor, "group"));
  return client.post("/executors/" + verb,
                     json.field("id", text_at(executor, "id")).end_object().take());
}

int report_executor(const Client& client, JsonValue found, JsonValue changed) {
  return report(client, changed,
                fmt::format("{} is {}", text_at(found, "id"),
                            changed.is_null() ? "forgotten" : text_at(changed, "state")));
}

void add_executor_verb(flags::Command& executor, const std::string& verb, std::string summary) {
  auto& command = executor.command(verb, std::move(summary));
  client_action(command, [verb, find = executor_argument(command)](Client& client) {
    const Answer found = find(client);
    return report_executor(client, found, post_executor_verb(client, verb, found));
  });
}

bool has_work(JsonValue executor) {
  return text_at(executor, "state") == "draining" || executor.at("running").integer() > 0;
}

void add_executor_drain(flags::Command& executor) {
  auto& command = executor.command("drain", "Send an executor no new runs");
  auto& waits = command.keep<bool>();
  command.option("wait", waits, "Return once nothing is running there");
  client_action(command, [&waits, find = executor_argument(command)](Client& client) {
    Answer present = post_executor_verb(client, "drain", find(client));
    if (waits && has_work(present)) {
      note(fmt::format(
          "Waiting for {} run(s) to end{}", present.at("running").integer(),
          text_at(present, "state") == "offline" ? ", which takes the executor's return" : ""));
      client.be_patient(10min);
    }
    while (waits && has_work(present)) {
      std::this_thread::sleep_for(250ms);
      present = find(client);
      if (!present.at("drained").boolean())
        throw Error(Cause::conflict, "someone has undrained " + text_at(present, "id"));
    }
    return report_executor(client, present, present);
  });
}

void add_executor_commands(flags::Command& rota) {
  auto& executor = rota.command("executor", "See and drain executors", fleet_heading);
  auto& list = executor.alias("executors").command("list", "List executors").alias("ls");
  auto& filters = list.keep<Filters>();
  filters.add_group(list);
  filters.add(list, "state", "online, draining, drained or offline").letter('s');
  list_action(list,
              {{"GROUP", "group"},
               {"ID", "id"},
               {"STATE", "state"},
               {"RUNNING", "running"},
               {"WAITING", "waiting"},
               {"SLOTS", "slots"},
               {"VERSION", "version"},
               {"HEARD", "last_heartbeat_at"},
               {"PROBLEM", "problem"}},
              0, "/executors", filters);
  auto& view = executor.command("view", "Show an executor").alias("get");
  client_action(view, [find = executor_argument(view)](Client& client) {
    return show(client, find(client));
  });
  add_executor_drain(executor);
  add_executor_verb(executor, "undrain", "Put a drained executor back in routing");
  add_executor_verb(executor, "forget", "Forget an offline executor");
  executor.example("rota executor drain worker-3 --wait");
}

int report_group_token(const Client& client, JsonValue group) {
  if (!client.wants_json()) {
    note(fmt::format("The executor token of {}, shown only now:", text_at(group, "name")));
  }
  return report(client, group, text_at(group, "token"));
}

void add_group_create(flags::Command& group) {
  auto& command = group.command("create", "Create a group, and print its executor token");
  auto& name = command.keep<std::string>();
  auto& description = command.keep<std::string>();
  auto& scheme = command.keep<std::string>();
  auto& token = command.keep<std::string>();
  command.argument("NAME", name, "Its name").required();
  command.option("description", description, "What it is for");
  command.option("ring", scheme, "balanced, xxl-job, dubbo or fnv1").value_name("SCHEME");
  command.secret("group-token", token, "Its token, instead of a generated one");
  command.example("(umask 077; rota group create billing > billing.token)");
  client_action(command, [&](Client& client) {
    JsonWriter json;
    json.begin_object().field("name", name).field_if_set("description", description);
    json.field_if_set("token", token).key("ring").begin_object().field_if_set("scheme", scheme);
    return report_group_token(client,
                              client.post("/groups", json.end_object().end_object().take()));
  });
}

void add_group_rotation(flags::Command& group) {
  auto& command = group.command("rotate-token", "Replace a group's executor token, and print it");
  auto& grace = command.keep<Duration>(24h);
  auto& token = command.keep<std::string>();
  command.option("grace", grace, "How long the old token still works");
  // ROTA_GROUP_TOKEN may well hold the token that is to be replaced.
  command.secret("new-token", token, "The new token, instead of a generated one");
  command.example("rota group rotate-token billing --grace 1h");
  client_action(command, [&, path = name_argument(command, "/groups")](Client& client) {
    JsonWriter json;
    json.begin_object().field("grace", grace).field_if_set("token", token).end_object();
    return report_group_token(client, client.post(path() + "/rotate-token", json.take()));
  });
}

std::string describe_maintenance(JsonValue group) {
  const auto status = group.find("status");
  const auto maintenance = status ? status->find("maintenance") : std::nullopt;
  if (!maintenance) return {};
  const auto until = maintenance->find("until");
  if (!until) return "until it is ended";
  return "until " + format_time(std::chrono::floor<std::chrono::seconds>(until->time()));
}

void add_group_maintenance(flags::Command& group) {
  auto& maintenance = group.command("maintenance", "Hold a whole group, without pausing its jobs");
  auto& start = maintenance.command("start", "Start nothing new in a group, or change the end");
  auto& until = start.keep<std::optional<Time>>();
  const auto end_at = [&until](Time time) {
    if (until) throw Error(Cause::invalid, "give --until or --for, not both");
    until = time;
  };
  const auto at_time = [end_at](const std::string& text) { end_at(parse_time(text)); };
  const auto after = [end_at](const std::string& text) {
    end_at(wall_now() + parse_duration(text));
  };
  start.option("until", flags::Value{at_time, "TIME"}, "End it at this RFC 3339 time");
  start.option("for", flags::Value{after, "DURATION"}, "End it after so long");
  start.details("Runs that have started go on. Scheduled fires follow `misfire`, and others wait.")
      .example("rota group maintenance start billing --for 2h");
  client_action(start, [&until, path = name_argument(start, "/groups")](Client& client) {
    const Answer held =
        client.post(path() + "/maintenance",
                    JsonWriter().begin_object().field_if_set("until", until).end_object().take());
    return report(
        client, held,
        fmt::format("{} is in maintenance {}", text_at(held, "name"), describe_maintenance(held)));
  });
  auto& end = maintenance.command("end", "Let a group's work start again");
  client_action(end, [path = name_argument(end, "/groups")](Client& client) {
    const Answer freed = client.send("DELETE", path() + "/maintenance");
    return report(client, freed, text_at(freed, "name") + " is out of maintenance");
  });
}

void add_assignments(flags::Command& group) {
  auto& command = group.command("assignments", "List where each hashed job goes, or would go");
  auto& joining = command.keep<std::vector<std::string>>();
  auto& leaving = command.keep<std::vector<std::string>>();
  auto& moving = command.keep(false);
  auto& filters = command.keep<Filters>();
  command.option("add", joining, "What if these executors joined?").value_name("ID,...");
  command.option("remove", leaving, "What if these left?").value_name("ID,...");
  command.option("moving", moving, "Only the jobs that would move");
  filters.add(command, "executor", "Only the jobs that go there").value_name("ID");
  command.example("rota group assignments billing --remove worker-3 --moving");
  const auto destination = [](JsonValue item) {
    const std::string executor = text_at(item, "executor");
    if (executor == text_at(item, "current_executor")) return std::string();
    return executor.empty() ? "(nowhere)" : executor;
  };
  list_action(command,
              {{"ID", "job"},
               {"JOB", "job_name"},
               {"EXECUTOR", "current_executor"},
               {"WOULD MOVE TO", destination},
               {"FALLBACK", "next_executor"}},
              0, [&, path = name_argument(command, "/groups")](Client& client) {
                http::Fields query{{"moving", moving ? "true" : ""}};
                for (const std::string& id : joining) query.emplace_back("add", id);
                for (const std::string& id : leaving) query.emplace_back("remove", id);
                return with_query(filters.apply(client, path() + "/assignments"), query);
              });
}

}  // namespace

void add_fleet_commands(flags::Command& rota) {
  add_executor_commands(rota);
  auto& group = rota.command("group", "Manage groups, their tokens and maintenance", fleet_heading);
  list_action(group.alias("groups").command("list", "List groups").alias("ls"),
              {{"NAME", "name"},
               {"JOBS", "status.jobs"},
               {"WAITING", "status.waiting"},
               {"ONLINE", "status.executors.online"},
               {"DRAINING", "status.executors.draining"},
               {"DRAINED", "status.executors.drained"},
               {"OFFLINE", "status.executors.offline"},
               {"MAINTENANCE", describe_maintenance},
               {"DESCRIPTION", "description"}},
              0, [](Client&) { return "/groups"; });
  add_group_create(group);
  add_view_and_delete(group, "/groups");
  add_group_rotation(group);
  add_group_maintenance(group);
  add_assignments(group);
}

}  // namespace rota::cli
