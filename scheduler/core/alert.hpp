#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/phrase.hpp"
#include "common/task.hpp"
#include "common/time.hpp"

namespace rota {

enum class AlertEvent : std::uint8_t {
  failed,
  timed_out,
  lost,
  recovered,
  running_too_long,
  /// Skipped, or unable to start.
  skipped,
  no_success,
  executor_offline,
  no_executors,
  backlog_too_old,
  broken,
  late,
  calendar_ending,
};
constexpr auto names_of(AlertEvent) {
  return std::to_array<std::string_view>(
      {"failed", "timed_out", "lost", "recovered", "running_too_long", "skipped", "no_success",
       "executor_offline", "no_executors", "backlog_too_old", "broken", "late", "calendar_ending"});
}

/// The `alerts` of a group or a job. What a job leaves out comes from its group.
struct AlertRules {
  std::optional<std::vector<std::string>> channels;
  /// All of them by default.
  std::optional<std::vector<AlertEvent>> events;
  std::optional<Duration> running_longer_than;
  std::optional<Duration> no_success_within;
  std::optional<Duration> backlog_older_than;
  std::optional<Duration> late_after;
  /// One hour by default.
  std::optional<Duration> summary_every;

  bool operator==(const AlertRules&) const = default;
};

/// Something to tell people. It is committed with its cause and delivered afterwards.
struct Alert {
  AlertEvent event = AlertEvent::failed;
  Time at;
  std::string group;
  /// Zero and empty for an alert about a group or an executor.
  JobId job = 0;
  std::string job_name;
  RunId run = 0;
  std::string executor;
  std::string cause;
  /// For a summary or a recovery: how many events were held back since the last alert.
  std::int64_t repeats = 0;
  std::vector<std::string> channels;
  /// The due time that it concerns, if any, and its date in the schedule's zone.
  std::optional<Time> scheduled_at;
  std::string scheduled_date;
};

/// A job's spell of trouble, which turns a stream of failures into one alert, summaries and one
/// recovery.
struct Trouble {
  /// A bit for each AlertEvent that has been reported. Zero when all is well.
  std::uint32_t reported = 0;
  std::int32_t repeats = 0;
  Time last_alert_at;
  /// Why nothing of the job starts, if it is broken.
  std::optional<Phrase> broken;

  bool operator==(const Trouble&) const = default;
};

}  // namespace rota
