#include "scheduler/alerts/message.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace rota::alerts {
namespace {

constexpr std::size_t max_log_lines = 15;

std::string_view phrase_of(AlertEvent event) {
  constexpr auto phrases = std::to_array<std::string_view>(
      {"failed", "timed out", "was lost", "recovered", "is running too long",
       "was skipped or cannot start", "has had no recent success", "is offline", "has no executors",
       "has an old backlog", "is broken", "is late", "uses a calendar that is running out"});
  static_assert(phrases.size() == names_of(AlertEvent{}).size());
  return phrases.at(static_cast<std::size_t>(event));
}

std::string headline_of(const Alert& alert) {
  std::string who = "group " + alert.group;
  if (alert.job != 0) {
    who = alert.group + "/" + alert.job_name;
  } else if (!alert.executor.empty()) {
    who = fmt::format("executor {} of {}", alert.executor, who);
  }
  return fmt::format("{} {}", one_line(who, 200), phrase_of(alert.event));
}

/// The date is the one in the schedule's zone, which need not be that of the time in UTC.
std::string due_line(const Alert& alert) {
  const auto time = format_time(std::chrono::floor<std::chrono::seconds>(*alert.scheduled_at));
  return alert.scheduled_date.empty() ? "Due: " + time
                                      : fmt::format("Due: {} ({})", alert.scheduled_date, time);
}

std::int64_t total_of(const Message& message) {
  return std::accumulate(message.counts.begin(), message.counts.end(), std::int64_t{0});
}

/// Collects escaped lines within a budget of bytes.
class Page {
 public:
  Page(std::size_t max_bytes, Escape escape) : room_(max_bytes), escape_(escape) {}

  /// Takes room for a line and returns it, or returns nothing if it does not fit.
  std::string reserve(std::string_view line) {
    std::string escaped = (escape_ != nullptr ? escape_(line) : std::string(line)) + "\n";
    if (escaped.size() > room_) return {};
    room_ -= escaped.size();
    return escaped;
  }

 private:
  std::size_t room_;
  Escape escape_;
};

std::string describe_log(Page& page, std::string_view log) {
  if (log.empty()) return {};
  const std::string heading = page.reserve("\nLast log lines:");
  std::string lines;
  while (!log.empty()) {
    const std::size_t start = log.rfind('\n') + 1;
    // The bar keeps a task's output from passing for a line of ours.
    const std::string line = page.reserve(fmt::format("| {}", log.substr(start)));
    if (line.empty()) break;
    lines.insert(0, line);
    log = log.substr(0, start == 0 ? 0 : start - 1);
  }
  return lines.empty() ? "" : heading + lines;
}

std::string describe_one(Page& page, const Message& message) {
  const Notice& notice = message.notices.front();
  const Alert& alert = notice.alert;
  const std::string link = page.reserve(link_of(message, alert));
  std::string text;
  if (alert.scheduled_at) text += page.reserve(due_line(alert));
  if (!alert.cause.empty()) text += page.reserve("Cause: " + one_line(alert.cause, 300));
  if (alert.repeats > 0) {
    text += page.reserve(fmt::format("Held back since the last alert: {}", alert.repeats));
  }
  if (alert.job != 0 && !alert.executor.empty()) {
    text += page.reserve("Executor: " + one_line(alert.executor, 100));
  }
  text += page.reserve("Time: " + format_time(std::chrono::floor<std::chrono::seconds>(alert.at)));
  return text + link + describe_log(page, notice.log);
}

std::string describe_many(Page& page, const Message& message) {
  const std::string link = page.reserve(fmt::format("All alerts: {}/#/alerts", message.dashboard));
  std::int64_t unlisted = total_of(message);
  page.reserve(fmt::format("and {} more", unlisted));
  std::string text;
  for (const Notice& notice : message.notices) {
    const Alert& alert = notice.alert;
    const std::string due =
        alert.scheduled_date.empty() ? "" : " (due " + alert.scheduled_date + ")";
    const std::string entry = page.reserve(
        fmt::format("- {}{}{}{} {}", headline_of(alert), due, alert.cause.empty() ? "" : ": ",
                    one_line(alert.cause, 120), link_of(message, alert)));
    if (entry.empty()) break;
    text += entry;
    --unlisted;
  }
  if (unlisted > 0) text += fmt::format("and {} more\n", unlisted);
  return text + link;
}

/// The length of the terminal control sequence, such as a colour, that `text` starts with.
std::size_t terminal_code_length(std::string_view text) {
  if (!text.starts_with("\x1b[")) return 0;
  return std::min(text.find_first_not_of("0123456789;:?", 2), text.size() - 1) + 1;
}

}  // namespace

std::string subject_of(const Message& message) {
  if (message.notices.empty()) return "[Rota] Test message";
  const std::int64_t total = total_of(message);
  if (total == 1) return "[Rota] " + headline_of(message.notices.front().alert);
  std::vector<std::string> parts;
  for (std::size_t event = 0; event < message.counts.size(); ++event) {
    if (message.counts[event] == 0) continue;
    parts.push_back(fmt::format("{} {}", message.counts[event], names_of(AlertEvent{})[event]));
  }
  return fmt::format("[Rota] {} alerts: {}", total, fmt::join(parts, ", "));
}

std::string text_of(const Message& message, std::size_t max_bytes, Escape escape) {
  Page page(max_bytes, escape);
  std::string text = page.reserve(subject_of(message));
  if (message.notices.empty()) {
    text += page.reserve(fmt::format("Alerts from {} will arrive here.", message.dashboard));
  } else {
    text += total_of(message) == 1 ? describe_one(page, message) : describe_many(page, message);
  }
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

std::string link_of(const Message& message, const Alert& alert) {
  if (alert.run != 0) return fmt::format("{}/#/runs/{}", message.dashboard, alert.run);
  if (alert.job != 0) return fmt::format("{}/#/jobs/{}", message.dashboard, alert.job);
  if (alert.event == AlertEvent::calendar_ending) return message.dashboard + "/#/calendars";
  return message.dashboard + "/#/executors";
}

void write_alert_fields(JsonWriter& json, std::int64_t id, const Alert& alert) {
  const auto unless_zero = [](std::int64_t n) { return n == 0 ? std::nullopt : std::optional(n); };
  json.field("id", id).field("event", alert.event).field("at", alert.at);
  json.field("group", alert.group).field("job", unless_zero(alert.job));
  json.field("job_name", alert.job_name).field("run", unless_zero(alert.run));
  json.field("executor", alert.executor).field("cause", alert.cause);
  json.field("repeats", alert.repeats)
      .field("scheduled_at", alert.scheduled_at)
      .key("scheduled_date");
  alert.scheduled_date.empty() ? json.null() : json.value(alert.scheduled_date);
}

std::string one_line(std::string_view text, std::size_t max_bytes) {
  std::string line;
  for (std::size_t i = 0; i < text.size() && line.size() <= max_bytes + 4; ++i) {
    if (const std::size_t code = terminal_code_length(text.substr(i))) {
      i += code - 1;
    } else {
      const bool is_control = static_cast<unsigned char>(text[i]) < 0x20 || text[i] == 0x7f;
      line += is_control ? ' ' : text[i];
    }
  }
  line = valid_utf8(line);
  if (line.size() > max_bytes) return std::string(utf8_prefix(line, max_bytes)) + "…";
  return line.erase(line.find_last_not_of(' ') + 1);
}

std::string last_lines(std::string_view log) {
  std::vector<std::string> lines;
  while (!log.empty() && lines.size() < max_log_lines) {
    const std::size_t start = log.find_last_of("\r\n") + 1;
    std::string line = one_line(log.substr(start), 300);
    if (!line.empty()) lines.push_back(std::move(line));
    log = log.substr(0, start == 0 ? 0 : start - 1);
  }
  return fmt::format("{}", fmt::join(lines.rbegin(), lines.rend(), "\n"));
}

}  // namespace rota::alerts
