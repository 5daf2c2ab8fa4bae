
#include "scheduler/api/access/secrets.hpp"
#include "scheduler/api/call.hpp"
#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/routes.hpp"
#include "scheduler/core/members.hpp"

namespace rota::api {
namespace {

void write_user(JsonWriter& json, const store::User& user) {
  json.field("name", user.name).key("roles").raw(user.roles.json());
  json.field("created_at", user.created_at);
}

Error user_not_found(std::string_view name) {
  return {Cause::not_found, Phrase("user_not_found", "there is no user \"{name}\"", name)};
}

store::User existing_user(store::Connection& db, const std::string& name) {
  auto user = store::find_user(db, name);
  if (!user) throw user_not_found(name);
  return std::move(*user);
}

/// Keeps administrators from locking themselves out.
void refuse_if_caller(const Call& call, const Phrase& refusal) {
  if (!call.caller().is_user || call.caller().name != call.segment()) return;
  throw Error(Cause::conflict, refusal);
}

void get_users(Call& call) {
  call.read([&call](store::Connection& db) {
    call.send(page_response(
        page_of(store::load_users(db), call.query().paging(), &store::User::name), write_user));
  });
}

void get_user(Call& call) {
  call.read([&call](store::Connection& db) {
    call.send(object_response(existing_user(db, call.segment()), write_user));
  });
}

void post_user(Call& call) {
  const JsonMembers body(call.body(), {"name", "password", "roles"});
  store::User user{body.at("name").text(), {}, Roles::read(body.at("roles")), wall_now()};
  const std::string password = body.at("password").text();
  check_account_name(user.name);
  check_password(password);
  call.work_on(call.context().hasher, [&call, user, password]() mutable {
    user.password_hash = hash_password(password);
    const auto write = [user](store::Connection& db) {
      if (store::find_user(db, user.name)) {
        throw Error(Cause::conflict,
                    Phrase("user_name_taken", "there is already a user \"{name}\"", user.name),
                    "name");
      }
      store::save_user(db, user);
    };
    call.change_accounts({"user.create", "", user.name, 0, user.roles.json()}, write,
                         call.answer(object_response(user, write_user, 201)));
  });
}

void update_user(Call& call, const std::optional<Roles>& roles, const std::string& password_hash) {
  const auto user = std::make_shared<store::User>(store::User{call.segment()});
  const auto write = [=](store::Connection& db) {
    *user = existing_user(db, user->name);
    if (roles) user->roles = *roles;
    if (!password_hash.empty()) user->password_hash = password_hash;
    store::save_user(db, *user);
  };
  std::string detail = roles ? roles->json() : "";
  if (!password_hash.empty()) detail += roles ? ", new password" : "new password";
  call.change_accounts({"user.update", "", user->name, 0, detail}, write,
                       [&call, user] { call.send(object_response(*user, write_user)); });
}

void put_user(Call& call) {
  const JsonMembers body(call.body(), {"roles", "password"});
  std::optional<Roles> roles;
  if (const auto given = body.find("roles")) roles = Roles::read(*given);
  if (roles && !roles->allow(Role::administrator, all_groups)) {
    refuse_if_caller(call, Phrase("own_role_given_up",
                                  "you cannot give up your own role; ask another administrator"));
  }
  const auto password = body.find("password");
  if (!password) return update_user(call, roles, "");
  check_password(password->text());
  call.work_on(call.context().hasher, [&call, roles, text = password->text()] {
    update_user(call, roles, hash_password(text));
  });
}

void remove_user(Call& call) {
  refuse_if_caller(
      call, Phrase("own_user_deleted", "you cannot delete yourself; ask another administrator"));
  const auto write = [name = call.segment()](store::Connection& db) {
    if (!store::delete_user(db, name)) throw user_not_found(name);
  };
  call.change_accounts({"user.delete", "", call.segment()}, write, call.answer(no_content()));
}

}  // namespace

Routes user_routes() {
  return {
      {"GET", "/users", administrator, get_users, {"limit", "cursor"}},
      {"POST", "/users", administrator, post_user},
      {"GET", "/users/{name}", administrator, get_user},
      {"PUT", "/users/{name}", administrator, put_user},
      {"DELETE", "/users/{name}", administrator, remove_user},
  };
}

}  // namespace rota::api
