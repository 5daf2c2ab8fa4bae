#pragma once

// How a request proves who sent it.

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/http/message.hpp"
#include "scheduler/api/access/credentials.hpp"
#include "scheduler/api/route.hpp"

namespace rota::api {

inline constexpr std::string_view session_cookie = "rota_session";
/// Shows that a browser once knew a user's present password. It grants no rights.
inline constexpr std::string_view browser_cookie = "rota_browser";

/// The bearer token, or else the session cookie's value, or nothing.
std::string_view presented_secret(const http::Request& request);

/// What a session's calls must carry in `X-CSRF-Token`.
std::string csrf_token(std::string_view session_secret);

/// The value of `browser_cookie` for a user's Identity::credential.
std::string browser_mark(std::string_view credential);

/// The request's `browser_cookie`, if it is this user's.
std::optional<std::string> known_browser(const Credentials& credentials,
                                         const http::Request& request, const std::string& user);

/// The caller, if `access` lets them in, and null for a route that is open to anyone. Throws an
/// `unauthenticated` or `forbidden` Error.
std::shared_ptr<const Identity> admit(const Credentials& credentials, const http::Request& head,
                                      Access access);

/// The refusal for a caller who has the roles `held`, and lacks the role `needed` in the group.
Error missing_role(const Roles& held, Role needed, std::string_view group);

}  // namespace rota::api
