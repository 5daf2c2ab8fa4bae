#pragma once

// What an agent and its keepers say to each other. A keeper may be many releases older than the
// agent that adopts it, so messages and fields may be added, and are ignored when unknown, but
// never changed.

#include <filesystem>
#include <map>
#include <string>

#include "executor/include/rota/executor.hpp"

namespace rota::executor {

/// The argument that makes `rota-executor` a keeper, with its channel as standard input.
inline constexpr std::string_view keeper_argument = "--as-keeper";

enum ToKeeper : char {
  /// KeeperSettings, from the agent that starts it and before all else.
  settings_message = 'S',
  /// Orders, of which the installation, the starts and the stops count.
  orders_message = 'O',
  /// Two numbers, as for Outbox::prepare(). It asks for one report, as soon as there is any.
  pull_message = 'P',
  /// The scheduler has committed the last report.
  confirm_message = 'C',
  /// Asks for an idle_message once no task is running.
  drain_message = 'D',
  /// Stops every task, with this text as the cause.
  stop_message = 'K',
};

enum FromKeeper : char {
  /// A Heartbeat, first on each connection: its installation, `holding`, and all running as
  /// `lasting`.
  hello_message = 'H',
  report_message = 'R',
  idle_message = 'I',
};

struct KeeperSettings {
  /// Those that concern tasks. `data` is the keeper's own folder.
  Options options;
  /// The handlers that are commands.
  std::map<std::string, std::string> commands;
  /// See claim_cgroup().
  std::filesystem::path cgroup;
};

std::string encode_settings(const KeeperSettings& settings);
KeeperSettings decode_settings(std::string_view json);

}  // namespace rota::executor
