#pragma once

// How a request proves who sent it.

#include <memory>
#include <string>
#include <string_view>

#include "common/http/message.hpp"
#include "scheduler/api/access/credentials.hpp"
#include "scheduler/api/route.hpp"

namespace rota::api {

inline constexpr std::string_view session_cookie = "rota_session";

/// The bearer token, or else the session cookie's value, or nothing.
std::string_view presented_secret(const http::Request& request);

/// What a session's calls must carry in `X-CSRF-Token`.
std::string csrf_token(std::string_view session_secret);

/// The caller, if `access` lets them in, and null for a route that is open to anyone. Throws an
/// `unauthenticated` or `forbidden` Error.
std::shared_ptr<const Identity> admit(const Credentials& credentials, const http::Request& head,
                                      Access access);

}  // namespace rota::api
