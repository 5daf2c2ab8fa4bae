#include "scheduler/api/access/secrets.hpp"
#include "scheduler/api/call.hpp"
#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/routes.hpp"
#include "scheduler/core/members.hpp"

namespace rota::api {
namespace {

void write_token(JsonWriter& json, const store::Token& token) {
  json.field("name", token.name).key("roles").raw(token.roles.json());
  json.field("created_at", token.created_at).field("created_by", token.created_by);
  json.field("expires_at", token.expires_at);
}

std::optional<Time> read_expiry(const JsonMembers& body, Time now) {
  const auto at = body.find("expires_at");
  const auto in = body.find("expires_in");
  if (at && in) in->fail(Phrase("expires_in_and_at", "give this or expires_at, not both"));
  if (in) return now + duration_between(*in, 1ms);
  if (at && at->time() <= now) at->fail(Phrase("not_in_future", "must be in the future"));
  return at ? std::optional(at->time()) : std::nullopt;
}

void get_tokens(Call& call) {
  call.read([&call](store::Connection& db) {
    auto tokens = call.context().credentials.tokens(db);
    call.send(page_response(page_of(std::move(tokens), call.query().paging(), &store::Token::name),
                            write_token));
  });
}

void post_token(Call& call) {
  const JsonMembers body(call.body(), {"name", "roles", "expires_at", "expires_in"});
  const std::string secret = new_api_token();
  const Time now = wall_now();
  const store::Token token{body.at("name").text(),        digest(secret),
                           Roles::read(body.at("roles")), now,
                           call.caller().actor(),         read_expiry(body, now)};
  check_account_name(token.name);
  const auto write = [&](JsonWriter& json) { write_token(json.field("token", secret), token); };
  call.change_accounts(
      {"token.create", "", token.name, 0, token.roles.json()},
      [token](store::Connection& db) {
        if (token.name != admin_token_name && store::add_token(db, token)) return;
        throw Error(Cause::conflict,
                    Phrase("token_name_taken", "there is already a token \"{name}\"", token.name),
                    "name");
      },
      call.answer(object_response(write, 201)));
}

void revoke_token(Call& call) {
  const std::string name = call.segment();
  if (name == admin_token_name && !call.context().services.options.admin_token.empty()) {
    throw Error(Cause::conflict,
                Phrase("token_from_environment",
                       "this token comes from ROTA_ADMIN_TOKEN: change that and restart"));
  }
  call.change_accounts(
      {"token.revoke", "", name},
      [name](store::Connection& db) {
        if (!store::delete_token(db, name))
          throw Error(Cause::not_found,
                      Phrase("token_not_found", "there is no token \"{name}\"", name));
      },
      call.answer(no_content()));
}

}  // namespace

Routes token_routes() {
  return {
      {"GET", "/tokens", administrator, get_tokens, {"limit", "cursor"}},
      {"POST", "/tokens", administrator, post_token},
      {"DELETE", "/tokens/{name}", administrator, revoke_token},
  };
}

}  // namespace rota::api
