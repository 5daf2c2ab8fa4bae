#include <fmt/core.h>

#include <algorithm>

#include "common/text.hpp"
#include "scheduler/cli/commands.hpp"
#include "scheduler/cli/definitions.hpp"
#include "scheduler/cli/resource.hpp"

namespace rota::cli {
namespace {

/// "3 online, 0 offline", from an object of counts.
std::string describe_counts(JsonValue counts) {
  std::string text;
  counts.each_member([&](std::string_view name, JsonValue count) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count.dump(), name);
  });
  return text;
}

int show_status(Client& client) {
  const Answer cluster = client.get("/cluster");
  const Answer session = client.get("/session");
  const Answer overview = client.get("/overview");
  const std::string failure = text_at(cluster, "storage_failure");
  const int exit_code = failure.empty() ? 0 : 1;
  if (client.wants_json()) {
    JsonWriter json;
    json.begin_object().key("cluster").raw(cluster.dump()).key("session").raw(session.dump());
    show(client, Answer(json.key("overview").raw(overview.dump()).end_object().take()));
    return exit_code;
  }
  std::vector<Row> rows = {
      {"Leader", fmt::format("{} (version {}, epoch {})", text_at(cluster, "leader.url"),
                             text_at(cluster, "version"), text_at(cluster, "leader.epoch"))},
      {"Database", text_at(cluster, "database") + (failure.empty() ? "" : ", failing: " + failure)},
      {"You", fmt::format("{} ({})", text_at(session, "name"), text_at(session, "roles"))},
      {"Jobs", describe_counts(overview.at("jobs"))},
      {"Executors", describe_counts(overview.at("executors"))},
      {"Runs", fmt::format("{} running, {} pending", text_at(overview, "running"),
                           text_at(overview, "pending"))},
      {"Last day", describe_counts(overview.at("last_day"))}};
  for (const auto& [heading, member] : {std::pair{"No executors in", "groups_without_executors"},
                                        {"In maintenance", "groups_in_maintenance"},
                                        {"Calendars running out", "calendars_running_out"}}) {
    if (const std::string names = text_at(overview, member); !names.empty())
      rows.push_back({heading, names});
  }
  print_raw(format_table(std::move(rows)));
  return exit_code;
}

void add_api_command(flags::Command& rota) {
  auto& command = rota.command("api", "Call any route of the REST API", other_heading);
  auto& request = command.keep<http::Request>({.method = "", .target = ""});
  auto& file = command.keep<std::string>();
  command.argument("PATH", request.target, "Under /api/v1, with its query").required();
  command.option("method", request.method, "GET, or POST with --file, unless given").letter('X');
  command.option("file", file, "The body, as YAML or JSON; - for standard input")
      .letter('f')
      .value_name("FILE");
  command.example("rota api '/series?step=1h'").example("rota api /jobs -f job.json");
  client_action(command, [&](Client& client) {
    if (!request.target.starts_with('/')) request.target.insert(0, "/");
    if (request.method.empty()) request.method = file.empty() ? "GET" : "POST";
    request.method = in_capitals(request.method);
    if (!file.empty()) request.body = DefinitionFile(file).root().dump();
    const std::string body = client.call(request).body;
    print_log(body.empty() || body.ends_with('\n') ? body : body + '\n');
    return 0;
  });
}

}  // namespace

void add_system_commands(flags::Command& rota) {
  client_action(rota.command("status", "Show who leads, and what needs attention", other_heading),
                show_status);
  add_api_command(rota);
}

}  // namespace rota::cli
