#include "scheduler/alerts/channel.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <cctype>
#include <memory>

#include "common/phrases.hpp"
#include "common/text.hpp"
#include "scheduler/alerts/signature.hpp"

namespace rota::alerts {
namespace {

constexpr std::size_t max_recipients = 100;

/// Addresses and tokens are pasted, and often bring a space or a line break with them.
std::string read_trimmed(JsonValue json, std::size_t max_bytes) {
  return std::string(trim_blanks(json.text(max_bytes)));
}

bool is_made_of(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [&](unsigned char c) {
    return std::isalnum(c) != 0 || punctuation.find(static_cast<char>(c)) != std::string::npos;
  });
}

std::string read_channel_name(JsonValue json) {
  std::string name = json.text(128);
  std::string as_ascii = name;  // Every character beyond ASCII counts as a letter.
  std::replace_if(
      as_ascii.begin(), as_ascii.end(), [](unsigned char c) { return c >= 0x80; }, 'a');
  if (!is_made_of(as_ascii, "._-@+") || name.front() == '.') {
    json.fail(Phrase("bad_channel_name",
                     "must be letters, digits and . _ - @ +, and not start with a dot"));
  }
  return name;
}

std::string read_mailbox(JsonValue json) {
  std::string address = read_trimmed(json, 254);
  const std::size_t at = address.find('@');
  if (at == std::string::npos || !is_made_of(address.substr(0, at), ".!#$%&'*+-/=?^_`{|}~") ||
      !is_made_of(address.substr(at + 1), ".-")) {
    json.fail(Phrase("bad_email_address", "must be one plain address, such as ops@example.com"));
  }
  return address;
}

std::string read_webhook_url(JsonValue json) {
  std::string url = read_trimmed(json, 4096);
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  const bool is_http = curl_strnequal(url.c_str(), "https://", 8) != 0 ||
                       curl_strnequal(url.c_str(), "http://", 7) != 0;
  if (!is_http || curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) {
    json.fail(Phrase("bad_channel_url", "must be a whole https:// or http:// URL, without spaces"));
  }
  return url.substr(0, url.find('#'));
}

std::string read_authority(JsonValue parent) {
  const auto json = parent.find("ca");
  if (!json) return {};
  const std::string pem = json->text(256 << 10);
  if (pem.empty()) return {};
  const std::size_t begin = pem.find("-----BEGIN CERTIFICATE-----");
  if (begin == std::string::npos)
    json->fail(Phrase("not_a_certificate", "must be the text of a PEM certificate, not a path"));
  if (pem.find("PRIVATE KEY-----") != std::string::npos) {
    json->fail(
        Phrase("certificate_has_private_key", "holds a private key: give only the certificate"));
  }
  return pem.substr(begin);
}

Smtp read_smtp(JsonValue json) {
  json.allow_only(
      {"host", "port", "security", "from", "username", "password", "ca", "has_password"});
  Smtp smtp;
  smtp.host = read_trimmed(json.at("host"), 253);
  const bool is_ipv6 = std::count(smtp.host.begin(), smtp.host.end(), ':') > 1;
  if (!is_made_of(smtp.host, is_ipv6 ? ":." : ".-_")) {
    json.at("host").fail(
        Phrase("bad_host", "must be a host name or an IP address, without a scheme or a port"));
  }
  if (const auto port = json.find("port")) smtp.port = static_cast<int>(port->integer(1, 65535));
  if (smtp.port == 465) smtp.security = Security::tls;
  if (const auto security = json.find("security")) smtp.security = security->choice<Security>();
  constexpr std::array usual_ports{587, 465, 25};
  if (smtp.port == 0) smtp.port = usual_ports.at(static_cast<std::size_t>(smtp.security));
  smtp.from = read_mailbox(json.at("from"));
  if (const auto username = json.find("username")) smtp.username = read_trimmed(*username, 256);
  if (const auto password = json.find("password")) smtp.password = password->text(1024);
  smtp.ca = read_authority(json);
  return smtp;
}

void read_email_settings(JsonValue json, Channel& channel) {
  json.allow_only({"name", "kind", "description", "to", "smtp", "via", "created_at", "updated_at"});
  const JsonValue to = json.at("to");
  if (to.size() == 0 || to.size() > max_recipients)
    to.fail(Phrase("bad_recipient_count", "must list 1 to 100 addresses"));
  to.each_item([&](JsonValue address) { channel.to.push_back(read_mailbox(address)); });

  const auto via = json.find("via");
  if (const auto smtp = json.find("smtp")) {
    if (via) via->fail(Phrase("smtp_and_via", "give either smtp or via, not both"));
    channel.smtp = read_smtp(*smtp);
    return;
  }
  channel.via = via ? read_channel_name(*via) : std::string(default_lender);
  if (channel.via == channel.name) {
    throw Error(
        Cause::invalid,
        Phrase("channel_borrows_itself", "is required: a channel cannot borrow its own server"),
        "smtp");
  }
}

void read_webhook_settings(JsonValue json, Channel& channel) {
  json.allow_only({"name", "kind", "description", "url", "secret", "ca", "has_secret", "created_at",
                   "updated_at"});
  if (const auto url = json.find("url")) channel.url = read_webhook_url(*url);
  channel.ca = read_authority(json);
  const auto secret = json.find("secret");
  if (!secret) return;
  channel.secret = read_trimmed(*secret, 1024);
  if (channel.secret->empty()) return;
  if (channel.kind == Kind::slack || channel.kind == Kind::wecom) {
    secret->fail(
        Phrase("channel_takes_no_secret", "this service has no signatures: its URL is the secret"));
  }
  if (channel.kind == Kind::webhook) secret->checked([&] { return webhook_key(*channel.secret); });
}

void complete_password(Smtp& smtp, const Smtp* stored) {
  if (smtp.username.empty()) {
    if (smtp.password.value_or("").empty()) return;
    throw Error(Cause::invalid, Phrase("smtp_username_required", "is required with a password"),
                "smtp.username");
  }
  // Otherwise an edit could have the stored password sent to a server that reads it back.
  const bool same_server = stored != nullptr && stored->host == smtp.host &&
                           stored->port == smtp.port && stored->security == smtp.security;
  if (!smtp.password && same_server) smtp.password = stored->password;
  if (smtp.password.value_or("").empty()) {
    throw Error(Cause::invalid,
                Phrase("smtp_password_required",
                       "is required with a username, and again when host, port or security change"),
                "smtp.password");
  }
}

void write_smtp(JsonWriter& json, const Smtp& smtp, Detail detail) {
  json.begin_object().field("host", smtp.host).field("port", smtp.port);
  json.field("security", smtp.security).field("from", smtp.from);
  json.field_if_set("username", smtp.username).field_if_set("ca", smtp.ca);
  json.field("has_password", !smtp.password.value_or("").empty());
  if (detail == Detail::secrets) json.field("password", smtp.password);
  json.end_object();
}

}  // namespace

Channel read_channel(JsonValue json) {
  Channel channel;
  channel.name = read_channel_name(json.at("name"));
  channel.kind = json.at("kind").choice<Kind>();
  if (const auto text = json.find("description")) channel.description = text->text(1024);
  if (channel.kind == Kind::email) {
    read_email_settings(json, channel);
  } else {
    read_webhook_settings(json, channel);
  }
  return channel;
}

void complete_secrets(Channel& channel, const Channel* stored) {
  if (stored != nullptr && stored->kind != channel.kind) stored = nullptr;
  if (channel.smtp) {
    complete_password(*channel.smtp, stored != nullptr && stored->smtp ? &*stored->smtp : nullptr);
  }
  if (channel.kind == Kind::email) return;
  if (stored != nullptr && !channel.url) channel.url = stored->url;
  if (stored != nullptr && !channel.secret) channel.secret = stored->secret;
  if (!channel.url) throw Error(Cause::invalid, phrases::required(), "url");
}

void write_channel_fields(JsonWriter& json, const Channel& channel, Detail detail) {
  json.field("name", channel.name).field("kind", channel.kind);
  json.field("description", channel.description);
  if (detail == Detail::name) return;
  if (channel.kind == Kind::email) {
    json.field("to", channel.to).field_if_set("via", channel.via);
    if (channel.smtp) write_smtp(json.key("smtp"), *channel.smtp, detail);
  } else {
    json.field("has_secret", !channel.secret.value_or("").empty()).field_if_set("ca", channel.ca);
    if (detail == Detail::secrets) json.field("url", channel.url).field("secret", channel.secret);
  }
  json.field("created_at", channel.created_at).field("updated_at", channel.updated_at);
}

}  // namespace rota::alerts
