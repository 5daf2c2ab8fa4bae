#include "scheduler/cli/commands.hpp"
#include "scheduler/cli/definitions.hpp"
#include "scheduler/cli/progress.hpp"
#include "scheduler/cli/resource.hpp"

namespace rota::cli {
namespace {

Answer save_channel(Client& client, JsonValue channel) {
  const std::string name(channel.at("name").view());
  try {
    return client.send("PUT", "/channels/" + http::url_encode(name), channel.dump());
  } catch (const Error& error) {
    if (error.cause() != Cause::not_found) throw;
  }
  return client.post("/channels", channel.dump());
}

void add_channel_apply(flags::Command& channel) {
  auto& command =
      channel.command("apply", "Create or replace a channel from a file").alias("create");
  auto& path = command.keep<std::string>();
  command.option("file", path, "YAML or JSON, or - for standard input")
      .letter('f')
      .value_name("FILE")
      .required();
  command.details("It takes a file, since a channel's address and password are secrets.")
      .example("rota channel apply -f - <<< '{name: ops, kind: email, to: [ops@example.com]}'");
  client_action(command, [&](Client& client) {
    const DefinitionFile file(path);
    const Answer saved = file.checked([&] { return save_channel(client, file.root()); });
    return report(client, saved, "Saved the channel " + text_at(saved, "name"));
  });
}

void add_channel_test(flags::Command& channel) {
  auto& command = channel.command("test", "Send a test message");
  client_action(command, [path = name_argument(command, "/channels")](Client& client) {
    const Answer result = (Progress("Sending"), client.post(path() + "/test"));
    const bool delivered = result.at("delivered").boolean();
    report(client, result, delivered ? "Delivered" : "Not delivered: " + text_at(result, "error"));
    return delivered ? 0 : 1;
  });
}

void add_alert_resend(flags::Command& alert) {
  auto& command = alert.command("resend", "Send a failed alert again");
  client_action(command, [path = id_argument(command, "/alerts")](Client& client) {
    const Answer resent = client.post(path() + "/resend");
    return report(client, resent,
                  "Alert " + text_at(resent, "id") + " waits for " + text_at(resent, "channel"));
  });
}

}  // namespace

void add_alert_commands(flags::Command& rota) {
  auto& channel = rota.command("channel", "Manage alert channels", admin_heading).alias("channels");
  list_action(channel.command("list", "List channels").alias("ls"),
              {{"NAME", "name"}, {"KIND", "kind"}, {"DESCRIPTION", "description"}}, 0,
              [](Client&) { return "/channels"; });
  add_channel_apply(channel);
  add_view_and_delete(channel, "/channels");
  add_channel_test(channel);

  auto& alert =
      rota.command("alert", "See alerts; resend failed ones", admin_heading).alias("alerts");
  auto& list = alert.command("list", "List alerts, newest first").alias("ls");
  auto& filters = list.keep<Filters>();
  filters.add_job(list);
  filters.add(list, "channel", "Only to this channel").suggest(suggest_from("/channels"));
  filters.add(list, "event", "Such as failed or executor_offline");
  filters.add(list, "state", "pending, delivered or failed").letter('s');
  list.example("rota alert list --state failed");
  list_action(list,
              {{"ID", "id"},
               {"AT", "at"},
               {"EVENT", "event"},
               {"GROUP", "group"},
               {"JOB", "job_name"},
               {"DUE", "scheduled_date"},
               {"CHANNEL", "channel"},
               {"STATE", "state"},
               {"ERROR", "error"}},
              30, "/alerts", filters);
  add_alert_resend(alert);
}

}  // namespace rota::cli
