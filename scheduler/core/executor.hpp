#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/protocol.hpp"
#include "common/time.hpp"

namespace rota {

enum class ExecutorState : std::uint8_t { online, draining, offline };
constexpr auto names_of(ExecutorState) {
  return std::to_array<std::string_view>({"online", "draining", "offline"});
}

/// How runs reach an executor. A `rota` executor fetches them and recognises repeats. An
/// `xxl-job` executor is called, would run a repeat again, and can only stop a job as a whole, so
/// it is never sent a start twice and has one run of a job at a time.
enum class Protocol : std::uint8_t { rota, xxl_job };
constexpr auto names_of(Protocol) { return std::to_array<std::string_view>({"rota", "xxl-job"}); }

/// An executor as it is stored.
struct Executor {
  std::string group;
  std::string id;
  Protocol protocol = Protocol::rota;
  std::string incarnation;
  ExecutorProfile profile;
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
