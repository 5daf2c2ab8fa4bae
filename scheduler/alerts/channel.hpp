#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/json_reader.hpp"
#include "common/json_writer.hpp"
#include "common/time.hpp"

namespace rota::alerts {

enum class Kind : std::uint8_t { email, webhook, slack, dingtalk, feishu, wecom };
constexpr auto names_of(Kind) {
  return std::to_array<std::string_view>(
      {"email", "webhook", "slack", "dingtalk", "feishu", "wecom"});
}

/// `starttls` insists on the upgrade, and `tls` is encrypted from the first byte.
enum class Security : std::uint8_t { starttls, tls, none };
constexpr auto names_of(Security) {
  return std::to_array<std::string_view>({"starttls", "tls", "none"});
}

/// The channel whose server an email channel uses when it names neither a server nor a lender.
inline constexpr std::string_view default_lender = "smtp";

struct Smtp {
  std::string host;
  int port = 0;
  Security security = Security::starttls;
  std::string from;
  std::string username;
  std::optional<std::string> password;
  /// PEM certificates to trust instead of the system's.
  std::string ca;
};

/// A place that alerts go to. `url`, `secret` and the SMTP password are write-only: absent means
/// that a request left them out.
struct Channel {
  std::string name;
  Kind kind = Kind::webhook;
  std::string description;

  std::vector<std::string> to;
  /// An email channel has a server, or else borrows that of the channel `via`.
  std::optional<Smtp> smtp;
  std::string via;

  std::optional<std::string> url;
  std::optional<std::string> secret;
  std::string ca;

  Time created_at;
  Time updated_at;
};

/// Validates as it reads, and ignores what only answers carry. Throws Error, which never quotes a
/// secret.
Channel read_channel(JsonValue json);

/// Takes the secrets that `channel` leaves out from `stored`, which is null for a new channel.
/// Throws Error if one is still missing.
void complete_secrets(Channel& channel, const Channel* stored);

/// How much of a channel to write. Only the database gets `secrets`.
enum class Detail : std::uint8_t { name, settings, secrets };
void write_channel_fields(JsonWriter& json, const Channel& channel, Detail detail);

}  // namespace rota::alerts
