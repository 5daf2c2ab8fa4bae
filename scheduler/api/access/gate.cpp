#include "scheduler/api/access/gate.hpp"

#include "scheduler/api/access/cookies.hpp"
#include "scheduler/api/access/secrets.hpp"

namespace rota::api {
namespace {

/// Browsers attach a cookie by themselves, so a change must also show what only our page knows.
void check_csrf(const http::Request& head, std::string_view secret) {
  if (head.method == "GET" || head.method == "HEAD" || !head.bearer_token().empty()) return;
  if (same_secret(head.header("X-CSRF-Token"), csrf_token(secret))) return;
  throw Error(Cause::forbidden,
              Phrase("csrf_token_required", "send the session's csrf_token in this header"),
              "X-CSRF-Token");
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

Error missing_role(const Roles& held, Role needed, std::string_view group) {
  const std::string_view role = name_of(needed);
  if (group == all_groups) {
    return {Cause::forbidden, Phrase("role_required_in_all_groups",
                                     "this needs the role {role} in all groups", role)};
  }
  // A group's name is only for those who may see it.
  if (!held.allow(Role::viewer, group)) {
    return {Cause::forbidden,
            Phrase("role_required_in_hidden_group",
                   "this needs the role {role} in a group in which you have none", role)};
  }
  return {Cause::forbidden,
          Phrase("role_required_in_group", "this needs the role {role} in the group \"{group}\"",
                 role, group)};
}

std::shared_ptr<const Identity> admit(const Credentials& credentials, const http::Request& head,
                                      Access access) {
  if (access.scope == Access::Scope::anyone) return nullptr;
  const std::string_view secret = presented_secret(head);
  if (secret.empty()) {
    throw Error(Cause::unauthenticated,
                Phrase("credentials_required", "sign in, or send Authorization: Bearer TOKEN"));
  }
  auto caller = credentials.find(secret);
  if (!caller && head.bearer_token().empty()) {
    throw Error(Cause::unauthenticated,
                Phrase("session_ended", "the session has ended; sign in again"));
  }
  if (!caller) {
    throw Error(Cause::unauthenticated, Phrase("token_unknown",
                                               "the API token is unknown, expired or revoked (a "
                                               "group's token is for its executors only)"));
  }
  check_csrf(head, secret);
  if (access.scope == Access::Scope::group && !caller->roles.allow_somewhere(access.role)) {
    throw Error(Cause::forbidden,
                Phrase("role_required", "this needs the role {role}", name_of(access.role)));
  }
  if (access.scope == Access::Scope::all && !caller->roles.allow(access.role, all_groups)) {
    throw missing_role(caller->roles, access.role, all_groups);
  }
  return caller;
}

}  // namespace rota::api
