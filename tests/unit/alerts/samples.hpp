#pragma once

#include <string>
#include <string_view>

#include "scheduler/alerts/channel.hpp"
#include "scheduler/alerts/message.hpp"

namespace rota::alerts::samples {

inline constexpr Time now = from_millis(1'700'000'000'123);

/// A channel as it is when it has just been created from this JSON.
inline Channel channel(std::string_view json) {
  JsonDocument document;
  Channel channel = read_channel(document.parse(json));
  complete_secrets(channel, nullptr);
  return channel;
}

inline Channel hook(Kind kind, const std::string& secret = "") {
  return {.name = "ops",
          .kind = kind,
          .url = "https://chat.example/robot/send?access_token=0123456789abcdef",
          .secret = secret};
}

/// A message about `count` failed jobs.
inline Message failures(int count, const std::string& name = "report",
                        const std::string& log = "disk full") {
  Message message{.id = "rota-1", .dashboard = "https://rota.example"};
  for (int i = 0; i < count && i < 100; ++i) {
    const Alert alert{.at = now,
                      .group = "billing",
                      .job = 7,
                      .job_name = name,
                      .run = 42 + i,
                      .executor = "worker-1",
                      .cause = "exit code 3"};
    message.notices.push_back({i + 1, alert, last_lines(log)});
  }
  message.counts[static_cast<std::size_t>(AlertEvent::failed)] = count;
  return message;
}

}  // namespace rota::alerts::samples
