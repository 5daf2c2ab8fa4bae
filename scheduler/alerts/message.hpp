#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/json_writer.hpp"
#include "scheduler/core/alert.hpp"

namespace rota::alerts {

/// One alert on its way to one channel.
struct Notice {
  std::int64_t id = 0;
  Alert alert;
  /// The last lines of its run's log.
  std::string log;
};

/// What one call to a channel says: one alert, several, or a test when there are none.
struct Message {
  /// The same when the same alerts are sent again.
  std::string id;
  /// Where people reach the dashboard, without a slash at the end.
  std::string dashboard;
  /// Oldest first.
  std::vector<Notice> notices;
  /// How many alerts of each event it stands for, which may be more than it has notices.
  std::array<std::int64_t, names_of(AlertEvent{}).size()> counts{};
};

/// Keeps a service from reading text as markup.
using Escape = std::string (*)(std::string_view);

/// One line, without control characters.
std::string subject_of(const Message& message);
/// Plain text that starts with the subject and is at most `max_bytes` long once escaped. It gives
/// up the oldest log lines, or the last alerts of a list, before the link.
std::string text_of(const Message& message, std::size_t max_bytes, Escape escape = nullptr);
std::string link_of(const Message& message, const Alert& alert);

/// The members that describe an alert, both in the API and in a webhook.
void write_alert_fields(JsonWriter& json, std::int64_t id, const Alert& alert);

/// Valid UTF-8 of at most about `max_bytes`, without line breaks, terminal codes or other controls.
std::string one_line(std::string_view text, std::size_t max_bytes);
/// The last lines of a log that are not blank, each passed through one_line().
std::string last_lines(std::string_view log);

}  // namespace rota::alerts
