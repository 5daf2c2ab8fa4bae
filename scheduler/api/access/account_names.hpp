#pragma once

#include <string_view>

namespace rota::api {

/// The name of the token that ROTA_ADMIN_TOKEN gives, or that the first start generates.
inline constexpr std::string_view admin_token_name = "admin";

/// Refuses a name for a user or a token that would not be safe in a path or clear in the audit log.
void check_account_name(std::string_view name);

}  // namespace rota::api
