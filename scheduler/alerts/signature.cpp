#include "scheduler/alerts/signature.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>

#include "common/error.hpp"
#include "common/text.hpp"

namespace rota::alerts {
namespace {

std::string hmac_base64(std::string_view key, std::string_view text) {
  return to_base64(hmac_sha256(key, text));
}

}  // namespace

std::string webhook_key(std::string_view secret) {
  constexpr std::string_view prefix = "whsec_";
  if (!secret.starts_with(prefix)) return std::string(secret);
  secret.remove_prefix(prefix.size());
  std::string key(secret.size(), '\0');
  const std::size_t digits = secret.find_last_not_of('=') + 1;
  if (digits < 2 || EVP_DecodeBlock(reinterpret_cast<unsigned char*>(key.data()),
                                    reinterpret_cast<const unsigned char*>(secret.data()),
                                    static_cast<int>(secret.size())) < 0) {
    throw Error(Cause::invalid, Phrase("bad_webhook_secret", "what follows whsec_ must be base64"));
  }
  key.resize(digits * 3 / 4);
  return key;
}

std::string sign_webhook(std::string_view secret, std::string_view id, std::int64_t seconds,
                         std::string_view body) {
  return "v1," + hmac_base64(webhook_key(secret), fmt::format("{}.{}.{}", id, seconds, body));
}

std::string sign_dingtalk(std::string_view secret, std::int64_t millis) {
  return hmac_base64(secret, fmt::format("{}\n{}", millis, secret));
}

std::string sign_feishu(std::string_view secret, std::int64_t seconds) {
  // Feishu does use the text as the key, and signs nothing.
  return hmac_base64(fmt::format("{}\n{}", seconds, secret), "");
}

}  // namespace rota::alerts
