#include <fmt/core.h>

#include <algorithm>

#include "common/log.hpp"
#include "scheduler/api/access/gate.hpp"
#include "scheduler/api/access/secrets.hpp"
#include "scheduler/api/call.hpp"
#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/routes.hpp"
#include "scheduler/core/members.hpp"

namespace rota::api {
namespace {

constexpr Duration session_lifetime = 7 * 24h;
constexpr Duration browser_lifetime = 365 * 24h;

/// The cookie has no Path, so browsers take the folder of the URL that set it. That is /api/v1
/// with whatever a proxy has put in front.
void set_cookie(http::Response& response, const Call& call, std::string_view name,
                std::string_view secret, Duration lifetime) {
  const bool secure =
      call.request().secure || call.request().header("X-Forwarded-Proto") == "https";
  response.headers.emplace_back(
      "Set-Cookie", fmt::format("{}={}; Max-Age={}; HttpOnly; SameSite=Strict{}", name, secret,
                                lifetime / 1s, secure ? "; Secure" : ""));
}

void mark_browser(http::Response& response, const Call& call, const Identity& user) {
  set_cookie(response, call, browser_cookie, browser_mark(user.credential), browser_lifetime);
}

http::Response identity_response(const Identity& identity, std::string_view secret) {
  return object_response([&](JsonWriter& json) {
    json.field("name", identity.name);
    json.field("kind", std::string_view(identity.is_user ? "user" : "token"));
    json.key("roles").raw(identity.roles.json());
    json.field("csrf_token", unless_empty(identity.session.empty() ? "" : csrf_token(secret)));
    json.field("expires_at", identity.expires_at);
  });
}

void open_session(Call& call, Identity identity) {
  const Time now = wall_now();
  const std::string secret = random_token();
  const store::Session session{
      digest(secret), identity.credential,
      std::min(now + session_lifetime, identity.expires_at.value_or(Time::max()))};
  identity.session = session.hash;
  identity.expires_at = session.expires_at;
  http::Response response = identity_response(identity, secret);
  set_cookie(response, call, session_cookie, secret, session.expires_at - now + 999ms);
  if (identity.is_user) mark_browser(response, call, identity);
  call.set_caller(std::make_shared<Identity>(identity));
  call.change_accounts(
      {"session.create", "", identity.name},
      [session, now](store::Connection& db) { store::add_session(db, session, now); },
      call.answer(std::move(response)));
}

/// Counts an attempt, or refuses it.
void count_attempt(Throttle& throttle, const std::string& key) {
  const Duration wait = throttle.attempt(key, read_clocks().steady);
  if (wait == 0ms) return;
  throw Error(Cause::overloaded,
              Phrase("too_many_sign_ins", "too many failed sign-ins; try again in {seconds} s",
                     (wait + 999ms) / 1s));
}

/// Runs `then` on the hasher's thread if the password is the user's.
void with_user(Call& call, const std::string& name, const std::string& password, Error otherwise,
               std::function<void(store::User)> then) {
  Context& context = call.context();
  // The browsers that a user has signed in from have a limit of their own, which neither a
  // stranger's guesses nor others behind the same proxy can use up.
  const auto browser = known_browser(context.credentials, call.request(), name);
  if (!browser) count_attempt(context.attempts_by_address, call.request().peer);
  count_attempt(context.attempts_by_user, browser.value_or(name));
  call.work_on(context.hasher, [&call, &context, name, browser, password,
                                otherwise = std::move(otherwise), then = std::move(then)] {
    store::User user;
    context.services.store.read(
        [&](store::Connection& db) { user = store::find_user(db, name).value_or(store::User()); });
    if (!password_matches(password, user.password_hash)) {
      // An unknown name may be a password in the wrong box, so it stays out of the log.
      log::warning("failed sign-in from {} as {}", call.request().peer,
                   user.name.empty() ? "an unknown user" : user.name);
      return call.refuse(otherwise);
    }
    if (!browser) context.attempts_by_address.forgive(call.request().peer);
    context.attempts_by_user.forgive(browser.value_or(name));
    then(std::move(user));
  });
}

void sign_in_with_token(Call& call, const std::string& token) {
  Context& context = call.context();
  count_attempt(context.attempts_by_address, call.request().peer);
  const auto identity = context.credentials.find(token);
  if (!identity || !identity->session.empty()) {
    throw Error(Cause::unauthenticated,
                Phrase("sign_in_token_unknown", "the API token is unknown, expired or revoked"));
  }
  context.attempts_by_address.forgive(call.request().peer);
  open_session(call, *identity);
}

void sign_in(Call& call) {
  call.needs_no_room();  // Whoever is to delete something may have to sign in first.
  // Another site's form cannot send this type, so it cannot sign a browser in as someone else.
  if (!call.request().header("Content-Type").starts_with("application/json")) {
    throw Error(Cause::invalid, Phrase("json_content_type_required", "must be application/json"),
                "Content-Type");
  }
  const JsonMembers body(call.body(), {"username", "password", "token"});
  if (const auto token = body.find("token")) {
    if (body.find("username") || body.find("password")) {
      token->fail(
          Phrase("token_and_password", "give a token, or a username and a password, not both"));
    }
    return sign_in_with_token(call, token->text(512));
  }
  with_user(call, body.at("username").text(128), body.at("password").text(1024),
            Error(Cause::unauthenticated,
                  Phrase("wrong_username_or_password", "the username or the password is wrong")),
            [&call](const store::User& user) { open_session(call, Identity::of(user)); });
}

void get_session(Call& call) {
  call.send(identity_response(call.caller(), presented_secret(call.request())));
}

void sign_out(Call& call) {
  http::Response response = no_content();
  set_cookie(response, call, session_cookie, "", 0s);
  const std::string session = call.caller().session;
  if (session.empty()) return call.send(std::move(response));
  call.change_accounts(
      {"session.delete", "", call.caller().name},
      [session](store::Connection& db) { store::delete_session(db, session); },
      call.answer(std::move(response)));
}

void change_password(Call& call) {
  if (!call.caller().is_user)
    throw Error(Cause::forbidden, Phrase("token_has_no_password", "an API token has no password"));
  const JsonMembers body(call.body(), {"current_password", "password"});
  const std::string password = body.at("password").text();
  check_password(password);
  const Error wrong(Cause::invalid, Phrase("wrong_password", "is wrong"), "current_password");
  with_user(call, call.caller().name, body.at("current_password").text(1024), wrong,
            [&call, password, wrong](const store::User& checked) {
              store::User changed = checked;
              changed.password_hash = hash_password(password);
              http::Response response = no_content();
              mark_browser(response, call, Identity::of(changed));
              const auto write = [checked, wrong, hash = changed.password_hash,
                                  session = call.caller().session](store::Connection& db) {
                auto user = store::find_user(db, checked.name);
                if (!user || user->password_hash != checked.password_hash) throw Error(wrong);
                user->password_hash = hash;
                store::save_user(db, *user);
                store::rebind_session(db, session, Identity::of(*user).credential);
              };
              call.change_accounts({"user.update", "", checked.name, 0, "new password"}, write,
                                   call.answer(std::move(response)));
            });
}

}  // namespace

Routes session_routes() {
  return {
      {"POST", "/session", anyone, sign_in, {}, 8 << 10},
      {"GET", "/session", signed_in, get_session},
      {"DELETE", "/session", signed_in, sign_out},
      {"PUT", "/session/password", signed_in, change_password},
  };
}

}  // namespace rota::api
