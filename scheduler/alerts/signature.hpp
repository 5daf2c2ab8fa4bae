#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace rota::alerts {

/// The bytes that a webhook secret stands for: what follows `whsec_` is base64, and any other
/// text is the key itself. Throws Error.
std::string webhook_key(std::string_view secret);

/// The `webhook-signature` header of the Standard Webhooks specification.
std::string sign_webhook(std::string_view secret, std::string_view id, std::int64_t seconds,
                         std::string_view body);
std::string sign_dingtalk(std::string_view secret, std::int64_t millis);
std::string sign_feishu(std::string_view secret, std::int64_t seconds);

}  // namespace rota::alerts
