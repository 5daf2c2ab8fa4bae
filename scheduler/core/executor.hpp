#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/protocol.hpp"
#include "common/time.hpp"
#include "scheduler/core/shared.hpp"

namespace rota {

/// `drained` is only shown, for one that an operator has drained and that runs nothing any more.
enum class ExecutorState : std::uint8_t { online, draining, offline, drained };
constexpr auto names_of(ExecutorState) {
  return std::to_array<std::string_view>({"online", "draining", "offline", "drained"});
}

/// How runs reach an executor: a `rota` one fetches them, and an `xxl-job` one is called.
enum class Protocol : std::uint8_t { rota, xxl_job };
constexpr auto names_of(Protocol) { return std::to_array<std::string_view>({"rota", "xxl-job"}); }

/// What the core may rely on in a protocol. It asks for these, and never for a protocol's name.
struct Capabilities {
  /// A start may then be sent again until it is acknowledged. Otherwise it is sent once.
  bool recognises_repeated_start;
  /// Its heartbeats name its incarnation and the runs that it holds.
  bool reports_holdings;
  /// Otherwise a stop hits the job as a whole, so it gets one run of a job at a time.
  bool stops_single_run;
  /// How long after a run's timeout its result is awaited.
  Duration timeout_allowance;
};

constexpr Capabilities capabilities_of(Protocol protocol) {
  // A `rota` executor takes time to end the processes, and some XXL-JOB ones never report a
  // timeout.
  constexpr auto table = std::to_array<Capabilities>({{.recognises_repeated_start = true,
                                                       .reports_holdings = true,
                                                       .stops_single_run = true,
                                                       .timeout_allowance = 30s},
                                                      {.recognises_repeated_start = false,
                                                       .reports_holdings = false,
                                                       .stops_single_run = false,
                                                       .timeout_allowance = 3s}});
  static_assert(table.size() == names_of(Protocol{}).size());
  return table[static_cast<std::size_t>(protocol)];
}

/// An executor as it is stored.
struct Executor {
  std::string group;
  std::string id;
  Protocol protocol = Protocol::rota;
  std::string incarnation;
  Shared<ExecutorProfile> profile;
  ExecutorState state = ExecutorState::offline;
  /// Drained by an operator. It outlasts restarts of the executor.
  bool drained = false;
  /// Its IP address.
  std::string address;
  Time joined_at;
  /// Stored only when something else changes.
  Time last_heartbeat_at;
};

/// An executor with its present load.
struct ExecutorStatus {
  Executor executor;
  std::int64_t running = 0;
  /// Runs that wait for one of its slots.
  std::int64_t waiting = 0;
  /// Runs sent to it since this scheduler took the lead.
  std::int64_t started = 0;
};

/// An executor entered or left routing.
struct MembershipChange {
  Time at;
  std::string group;
  std::string executor;
  bool joined = false;
  std::string cause;
  /// See Phrase.
  std::string cause_code;
  TextMap cause_arguments;
};

}  // namespace rota
