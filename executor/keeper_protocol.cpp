#include "executor/keeper_protocol.hpp"

#include "common/json_reader.hpp"
#include "common/json_writer.hpp"

namespace rota::executor {

std::string encode_settings(const KeeperSettings& settings) {
  const Options& options = settings.options;
  JsonWriter json;
  json.begin_object()
      .field("group", options.group)
      .field("id", options.id)
      .field("data", options.data.string())
      .field("slots", options.slots)
      .field("max_spool_bytes", options.max_spool_bytes)
      .field("only_handlers", options.only_handlers)
      .field("users", options.users)
      .field("default_user", options.default_user)
      .field("workdirs", options.workdirs)
      .field("variables", options.variables)
      .field("task_ca_file", options.task_ca_file)
      .field("kill_timeout", options.kill_timeout.count())
      .field("commands", TextMap(settings.commands.begin(), settings.commands.end()))
      .field("cgroup", settings.cgroup.string());
  return json.end_object().take();
}

KeeperSettings decode_settings(std::string_view text) {
  JsonDocument document;
  const JsonValue json = document.parse(text);
  const auto word = [&](std::string_view key) { return std::string(json.at(key).view()); };
  const auto words = [&](std::string_view key) {
    std::vector<std::string> list;
    json.at(key).each_item([&](JsonValue item) { list.emplace_back(item.view()); });
    return list;
  };
  KeeperSettings settings{{.group = word("group"),
                           .id = word("id"),
                           .data = word("data"),
                           .slots = static_cast<int>(json.at("slots").integer()),
                           .max_spool_bytes = json.at("max_spool_bytes").integer(),
                           .only_handlers = json.at("only_handlers").boolean(),
                           .users = words("users"),
                           .default_user = word("default_user"),
                           .workdirs = words("workdirs"),
                           .variables = words("variables"),
                           .task_ca_file = word("task_ca_file"),
                           .kill_timeout = Duration(json.at("kill_timeout").integer())}};
  json.at("commands").each_member([&](std::string_view name, JsonValue command) {
    settings.commands.emplace(name, command.view());
  });
  settings.cgroup = word("cgroup");
  return settings;
}

}  // namespace rota::executor
