#include "scheduler/alerts/payload.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ctime>
#include <limits>

#include "common/http/message.hpp"
#include "scheduler/alerts/signature.hpp"

namespace rota::alerts {
namespace {

// Slack splits text past 4,000 characters. DingTalk takes 20,000 bytes and Feishu a body of 20 KB.
constexpr std::size_t max_chat_bytes = 4000;
constexpr std::size_t max_wecom_bytes = 2048;
constexpr std::size_t max_email_bytes = 64 << 10;

std::int64_t seconds_of(Time time) { return to_millis(time) / 1000; }

std::string escape_for_slack(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    escaped += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
  }
  return escaped;
}

/// These services find `<@id>`, `<at …>` and `@all` even in plain text, and have no escapes. A
/// zero-width space breaks the pattern and does not show.
std::string break_mentions(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    escaped += c;
    if (c == '<' || c == '@') escaped += "\u200b";
  }
  return escaped;
}

void compose_webhook(Post& post, std::string_view secret, const Message& message, Time now) {
  JsonWriter json;
  json.begin_object().field("type", message.notices.empty() ? "test" : "alerts");
  json.field("text", subject_of(message)).key("alerts").begin_array();
  for (const Notice& notice : message.notices) {
    write_alert_fields(json.begin_object(), notice.id, notice.alert);
    json.field("log", notice.log).field("url", link_of(message, notice.alert)).end_object();
  }
  post.body = json.end_array().end_object().take();
  post.headers.push_back("webhook-id: " + message.id);
  post.headers.push_back(fmt::format("webhook-timestamp: {}", seconds_of(now)));
  if (secret.empty()) return;
  post.headers.push_back("webhook-signature: " +
                         sign_webhook(secret, message.id, seconds_of(now), post.body));
}

std::string slack_body(const Message& message) {
  JsonWriter json;
  json.begin_object().field("text", text_of(message, max_chat_bytes, escape_for_slack));
  json.field("mrkdwn", false).field("unfurl_links", false).field("unfurl_media", false);
  return json.end_object().take();
}

/// DingTalk and WeCom share this shape.
std::string robot_body(const Message& message, std::size_t max_bytes) {
  JsonWriter json;
  json.begin_object().field("msgtype", "text").key("text").begin_object();
  json.field("content", text_of(message, max_bytes, break_mentions));
  return json.end_object().end_object().take();
}

/// A `post` with one text element, since a `text` message would render links and bold.
std::string feishu_body(std::string_view secret, const Message& message, Time now) {
  JsonWriter json;
  json.begin_object();
  if (!secret.empty()) {
    json.field("timestamp", std::to_string(seconds_of(now)));
    json.field("sign", sign_feishu(secret, seconds_of(now)));
  }
  json.field("msg_type", "post").key("content").begin_object().key("post").begin_object();
  json.key("en_us").begin_object().key("content").begin_array().begin_array().begin_object();
  json.field("tag", "text").field("text", text_of(message, max_chat_bytes, break_mentions));
  json.end_object().end_array().end_array().end_object();
  return json.end_object().end_object().end_object().take();
}

/// The services add codes for this without documenting them, and Feishu's 9499 also stands for a
/// bad request, so their words count too.
bool says_too_fast(Kind kind, std::int64_t code, std::string_view words) {
  if (kind == Kind::dingtalk && (code == 130101 || code == 410100 || code == 660026)) return true;
  if (kind == Kind::wecom && (code == 45009 || code == 45033)) return true;
  if (kind == Kind::feishu && (code == 11232 || code == 11233 || code == 99991400)) return true;
  constexpr auto signs = std::to_array<std::string_view>(
      {"too fast", "too many request", "too many messages", "too frequent", "frequency limit",
       "freq out of limit", "rate limit", "限流", "频繁", "太快"});
  return std::any_of(signs.begin(), signs.end(), [&](std::string_view sign) {
    return words.find(sign) != std::string_view::npos;
  });
}

/// How long to wait after an error that passes by itself.
std::optional<Duration> pause_after(Kind kind, std::int64_t code, std::string_view words) {
  // "System busy", and Feishu's "internal error".
  if (code == -1 || (kind == Kind::feishu && code == 2200)) return 0s;
  if (!says_too_fast(kind, code, words)) return std::nullopt;
  // DingTalk silences a robot that was too fast for ten minutes.
  if (kind == Kind::dingtalk) return 10min;
  return kind == Kind::wecom ? 60s : 10s;
}

/// DingTalk, Feishu and WeCom give their verdict in the body, mostly under HTTP 200.
std::optional<Receipt> judge_robot_body(const Channel& channel, std::string_view body) {
  const bool is_feishu = channel.kind == Kind::feishu;
  try {
    JsonDocument document;
    const JsonValue json = document.parse(body);
    const std::int64_t code =
        json.at(is_feishu ? "code" : "errcode").integer(std::numeric_limits<std::int64_t>::min());
    if (code == 0) return Receipt{};
    const auto words = json.find(is_feishu ? "msg" : "errmsg");
    const std::string_view said = words ? words->view() : "";
    const auto pause = pause_after(channel.kind, code, said);
    return Receipt{pause ? Receipt::Verdict::try_again : Receipt::Verdict::rejected,
                   fmt::format("error {}: {}", code, without_secrets(channel, said)),
                   pause.value_or(0s)};
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// A header's value, as RFC 2047 words unless it is short ASCII that no reader would decode.
std::string header_text(std::string_view text) {
  const bool is_ascii =
      std::all_of(text.begin(), text.end(), [](char c) { return c >= 0x20 && c < 0x7f; });
  if (is_ascii && text.find("=?") == std::string::npos) return std::string(text);
  std::vector<std::string> words;
  while (!text.empty()) {
    const std::string_view part = utf8_prefix(text, 39);
    words.push_back("=?UTF-8?B?" + to_base64(part) + "?=");
    text.remove_prefix(part.size());
  }
  return fmt::format("{}", fmt::join(words, "\r\n "));
}

std::string email_body(std::string_view text) {
  std::string canonical;
  for (const char c : text) canonical += c == '\n' ? "\r\n" : std::string(1, c);
  canonical += "\r\n";
  constexpr std::size_t bytes_a_line = 57;
  std::string body;
  for (std::size_t at = 0; at < canonical.size(); at += bytes_a_line) {
    body += to_base64(canonical.substr(at, bytes_a_line)) + "\r\n";
  }
  return body;
}

std::vector<std::string> secrets_of(const Channel& channel) {
  std::vector<std::string> secrets{channel.secret.value_or("")};
  if (channel.smtp && channel.smtp->password) {
    const std::string& password = *channel.smtp->password;
    const std::string plain_login = '\0' + channel.smtp->username + '\0' + password;
    secrets = {to_base64(plain_login), to_base64(password), password};
  }
  // Any longer piece of the URL may be its token.
  const std::string url = channel.url.value_or("");
  for (std::size_t start = 0; start < url.size();) {
    const std::size_t end = std::min(url.find_first_of("/?&=:@", start), url.size());
    if (end - start >= 8 && url[end] != '=') secrets.push_back(url.substr(start, end - start));
    start = end + 1;
  }
  std::erase(secrets, "");
  return secrets;
}

}  // namespace

Post compose_post(const Channel& channel, const Message& message, Time now) {
  Post post{channel.url.value(), {"Content-Type: application/json; charset=utf-8"}, {}};
  const std::string secret = channel.secret.value_or("");
  if (channel.kind == Kind::slack) {
    post.body = slack_body(message);
  } else if (channel.kind == Kind::wecom) {
    post.body = robot_body(message, max_wecom_bytes);
  } else if (channel.kind == Kind::feishu) {
    post.body = feishu_body(secret, message, now);
  } else if (channel.kind == Kind::dingtalk) {
    post.body = robot_body(message, max_chat_bytes);
    if (secret.empty()) return post;
    post.url +=
        fmt::format("{}timestamp={}&sign={}", post.url.find('?') == std::string::npos ? '?' : '&',
                    to_millis(now), http::url_encode(sign_dingtalk(secret, to_millis(now))));
  } else {
    compose_webhook(post, secret, message, now);
  }
  return post;
}

Receipt judge_answer(const Channel& channel, int status, std::string_view body) {
  const bool accepted = status / 100 == 2;
  const bool passing = status >= 500 || status == 408 || status == 429;
  std::string error = fmt::format("HTTP {}", status);
  if (channel.kind == Kind::webhook) {
    if (accepted) return {};
  } else if (channel.kind == Kind::slack) {
    if (accepted) return {};
    // Slack answers with one word, such as `no_service`. Anything else is some proxy's page.
    if (!body.empty() && body.size() < 64) error += ": " + without_secrets(channel, body);
  } else {
    const auto receipt = judge_robot_body(channel, body);
    if (receipt && receipt->verdict == Receipt::Verdict::try_again) return *receipt;
    if (receipt && !passing && (accepted || !receipt->error.empty())) return *receipt;
    if (accepted) error += fmt::format(", but not an answer of {}", name_of(channel.kind));
  }
  if (status / 100 == 3) error += ": redirects are not followed, so give the final URL";
  return {passing ? Receipt::Verdict::try_again : Receipt::Verdict::rejected, error};
}

std::string compose_email(const Channel& channel, const Message& message, Time now) {
  const std::string& from = channel.smtp.value().from;
  return fmt::format(
      "Date: {:%a, %d %b %Y %H:%M:%S} +0000\r\n"
      "From: Rota <{}>\r\n"
      "To: {}\r\n"
      "Subject: {}\r\n"
      "Message-ID: <{}{}>\r\n"
      "Auto-Submitted: auto-generated\r\n"
      "MIME-Version: 1.0\r\n"
      "Content-Type: text/plain; charset=utf-8\r\n"
      "Content-Transfer-Encoding: base64\r\n"
      "\r\n{}",
      fmt::gmtime(static_cast<std::time_t>(seconds_of(now))), from, fmt::join(channel.to, ",\r\n "),
      header_text(subject_of(message)), message.id, from.substr(from.find('@')),
      email_body(text_of(message, max_email_bytes)));
}

std::string without_secrets(const Channel& channel, std::string_view words) {
  std::string text(words);
  constexpr std::string_view mask = "***";
  for (const std::string& secret : secrets_of(channel)) {
    for (std::size_t at = 0; (at = text.find(secret, at)) != std::string::npos; at += mask.size()) {
      text.replace(at, secret.size(), mask);
    }
  }
  return one_line(text, 300);
}

}  // namespace rota::alerts
