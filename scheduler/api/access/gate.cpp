#include "scheduler/api/access/gate.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scheduler/api/access/secrets.hpp"

namespace rota::api {
namespace {

std::string_view cookie_value(std::string_view cookies, std::string_view name) {
  while (!cookies.empty()) {
    std::string_view cookie = cookies.substr(0, cookies.find(';'));
    cookies.remove_prefix(std::min(cookies.size(), cookie.size() + 1));
    cookie.remove_prefix(std::min(cookie.size(), cookie.find_first_not_of(' ')));
    const auto equals = cookie.find('=');
    if (equals == name.size() && cookie.starts_with(name)) return cookie.substr(equals + 1);
  }
  return {};
}

/// Browsers attach a cookie by themselves, so a change must also show what only our page knows.
void check_csrf(const http::Request& head, std::string_view secret) {
  if (head.method == "GET" || head.method == "HEAD" || !head.bearer_token().empty()) return;
  if (same_secret(head.header("X-CSRF-Token"), csrf_token(secret))) return;
  throw Error(Cause::forbidden, "send the session's csrf_token in this header", "X-CSRF-Token");
}

}  // namespace

std::string_view presented_secret(const http::Request& request) {
  const std::string_view bearer = request.bearer_token();
  return bearer.empty() ? cookie_value(request.header("Cookie"), session_cookie) : bearer;
}

std::string csrf_token(std::string_view session_secret) {
  return digest("csrf:" + std::string(session_secret));
}

std::string browser_mark(std::string_view credential) {
  return digest("browser:" + std::string(credential));
}

std::optional<std::string> known_browser(const Credentials& credentials,
                                         const http::Request& request, const std::string& user) {
  const auto credential = credentials.credential_of(user);
  const std::string mark = browser_mark(credential.value_or(""));
  const bool shown = same_secret(cookie_value(request.header("Cookie"), browser_cookie), mark);
  return shown && credential ? std::optional(mark) : std::nullopt;
}

std::shared_ptr<const Identity> admit(const Credentials& credentials, const http::Request& head,
                                      Access access) {
  if (access.scope == Access::Scope::anyone) return nullptr;
  const std::string_view secret = presented_secret(head);
  if (secret.empty()) {
    throw Error(Cause::unauthenticated, "sign in, or send Authorization: Bearer TOKEN");
  }
  auto caller = credentials.find(secret);
  if (!caller) {
    throw Error(Cause::unauthenticated,
                head.bearer_token().empty()
                    ? "the session has ended; sign in again"
                    : "the API token is unknown, expired or revoked (a group's token is for its "
                      "executors only)");
  }
  check_csrf(head, secret);
  if (access.scope == Access::Scope::group && !caller->roles.allow_somewhere(access.role)) {
    throw Error(Cause::forbidden, fmt::format("this needs the role {}", name_of(access.role)));
  }
  if (access.scope == Access::Scope::all && !caller->roles.allow(access.role, all_groups)) {
    throw Error(Cause::forbidden,
                fmt::format("this needs the role {} in all groups", name_of(access.role)));
  }
  return caller;
}

}  // namespace rota::api
