#include <fmt/core.h>

#include <set>

#include "scheduler/cli/commands.hpp"
#include "scheduler/cli/definitions.hpp"
#include "scheduler/cli/progress.hpp"
#include "scheduler/cli/resource.hpp"

namespace rota::cli {
namespace {

bool has_secrets(JsonValue job) {
  return !(text_at(job, "secrets.env") + text_at(job, "secrets.headers")).empty();
}

/// Writes the member `pools`, unless it would be empty.
void write_pools(JsonWriter& json, Client& client,
                 const std::function<bool(const std::string&)>& wanted) {
  bool begun = false;
  client.each("/pools", [&](JsonValue pool) {
    if (!wanted(text_at(pool, "name"))) return;
    if (!std::exchange(begun, true)) json.key("pools").begin_array();
    write_definition(json, pool);
  });
  if (begun) json.end_array();
}

int export_definitions(Client& client, const std::string& group) {
  JsonWriter json;
  const auto write = [&](JsonValue object) { write_definition(json, object); };
  json.begin_object().key("groups").begin_array();
  if (group.empty()) {
    client.each("/groups", write);
  } else {
    write(client.get("/groups/" + http::url_encode(group)));
  }
  JsonWriter jobs;
  jobs.begin_array();
  std::size_t with_secrets = 0;
  std::set<std::string> used_pools;
  {
    Progress progress("Exporting");
    std::int64_t count = 0;
    client.each(with_query("/jobs?form=brief", {{"group", group}}), [&](JsonValue job) {
      write_definition(jobs, job);
      with_secrets += has_secrets(job) ? 1 : 0;
      if (const auto pools = job.find("pools")) {
        pools->each_item([&](JsonValue name) { used_pools.emplace(name.view()); });
      }
      progress.update("Exporting", ++count);
    });
  }
  json.end_array();
  write_pools(json, client,
              [&](const std::string& name) { return group.empty() || used_pools.contains(name); });
  show(client, Answer(json.key("jobs").raw(jobs.end_array().take()).end_object().take()));
  if (with_secrets > 0) {
    note(fmt::format("The secrets of {} are left out. Applying the file here keeps them.",
                     counted(with_secrets, "job")));
  }
  return 0;
}

}  // namespace

void add_export_command(flags::Command& rota) {
  auto& command =
      rota.command("export", "Write groups, pools and jobs as apply reads them", work_heading);
  auto& group = command.keep<std::string>();
  group_option(command, group, "Only this group, and the pools that its jobs use");
  command.details("Secrets and executor tokens are left out.")
      .example("rota export --group billing > billing.yaml");
  client_action(command, [&](Client& client) { return export_definitions(client, group); });
}

}  // namespace rota::cli
