#include <fmt/core.h>

#include "scheduler/cli/commands.hpp"
#include "scheduler/cli/definitions.hpp"
#include "scheduler/cli/progress.hpp"
#include "scheduler/cli/resource.hpp"

namespace rota::cli {
namespace {

bool has_secrets(JsonValue job) {
  return !(text_at(job, "secrets.env") + text_at(job, "secrets.headers")).empty();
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
  json.end_array().key("jobs").begin_array();
  std::size_t with_secrets = 0;
  {
    Progress progress("Exporting");
    std::int64_t count = 0;
    client.each(with_query("/jobs?form=brief", {{"group", group}}), [&](JsonValue job) {
      write(job);
      with_secrets += has_secrets(job) ? 1 : 0;
      progress.update("Exporting", ++count);
    });
  }
  show(client, Answer(json.end_array().end_object().take()));
  if (with_secrets > 0) {
    note(fmt::format("The secrets of {} are left out. Applying the file here keeps them.",
                     counted(with_secrets, "job")));
  }
  return 0;
}

}  // namespace

void add_export_command(flags::Command& rota) {
  auto& command = rota.command("export", "Write groups and jobs as apply reads them", work_heading);
  auto& group = command.keep<std::string>();
  group_option(command, group, "Only this group");
  command.details("Secrets and executor tokens are left out.")
      .example("rota export --group billing > billing.yaml");
  client_action(command, [&](Client& client) { return export_definitions(client, group); });
}

}  // namespace rota::cli
