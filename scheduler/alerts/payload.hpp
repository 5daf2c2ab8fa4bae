#pragma once

// What each service is sent, and what its answers mean. Nothing here does I/O.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/alerts/channel.hpp"
#include "scheduler/alerts/message.hpp"

namespace rota::alerts {

/// How one try to send a message ended.
struct Receipt {
  enum class Verdict : std::uint8_t {
    delivered,
    /// The same message may get through later.
    try_again,
    rejected,
  };

  Verdict verdict = Verdict::delivered;
  /// Free of the channel's secrets. A delivered email has one if some recipient was refused.
  std::string error;
  /// How long the service wants to be left alone.
  Duration retry_after{};
};

struct Post {
  std::string url;
  /// Whole lines, such as `Name: value`.
  std::vector<std::string> headers;
  std::string body;
};

/// For every kind of channel but email.
Post compose_post(const Channel& channel, const Message& message, Time now);
Receipt judge_answer(const Channel& channel, int status, std::string_view body);

/// The headers and the body, in ASCII with CRLF line ends.
std::string compose_email(const Channel& channel, const Message& message, Time now);

/// A server's words as one short line, without whatever they repeat of the channel's secrets.
std::string without_secrets(const Channel& channel, std::string_view words);

}  // namespace rota::alerts
