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

/// Writes the member `list`, of pools or calendars, unless it would be empty. With `only` it has
/// those names and no others.
void write_shared(JsonWriter& json, Client& client, const std::string& list,
                  const std::set<std::string>* only) {
  bool begun = false;
  client.each('/' + list, [&](JsonValue item) {
    if (only != nullptr && !only->contains(text_at(item, "name"))) return;
    if (!std::exchange(begun, true)) json.key(list).begin_array();
    write_definition(json, item);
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
  std::set<std::string> used_calendars;
  {
    Progress progress("Exporting");
    std::int64_t count = 0;
    client.each(with_query("/jobs?form=brief", {{"group", group}}), [&](JsonValue job) {
      write_definition(jobs, job);
      with_secrets += has_secrets(job) ? 1 : 0;
      if (const auto pools = job.find("pools")) {
        pools->each_item([&](JsonValue name) { used_pools.emplace(name.view()); });
      }
      used_calendars.insert(text_at(job, "schedule.calendar"));
      progress.update("Exporting", ++count);
    });
  }
  json.end_array();
  write_shared(json, client, "pools", group.empty() ? nullptr : &used_pools);
  write_shared(json, client, "calendars", group.empty() ? nullptr : &used_calendars);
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
      rota.command("export", "Write jobs and all they need as apply reads them", work_heading);
  auto& group = command.keep<std::string>();
  group_option(command, group, "Only this group, and the pools and calendars that its jobs use");
  command.details("Secrets and executor tokens are left out.")
      .example("rota export --group billing > billing.yaml");
  client_action(command, [&](Client& client) { return export_definitions(client, group); });
}

}  // namespace rota::cli
