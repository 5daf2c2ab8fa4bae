#include <fmt/core.h>

#include "scheduler/cli/commands.hpp"
#include "scheduler/cli/resource.hpp"

namespace rota::cli {
namespace {

flags::Option& role_option(flags::Command& command, TextMap& roles) {
  const auto store = [&roles](const std::string& text) {
    const std::size_t equals = text.rfind('=');
    set_value(roles, equals == std::string::npos ? "*" : text.substr(0, equals),
              text.substr(equals + 1));
  };
  return command.option(
      "role", flags::Value{store, "[GROUP=]ROLE", "", flags::Value::Arity::many},
      "viewer, operator or administrator, in one group or in all. May be repeated");
}

void add_user_create(flags::Command& user) {
  auto& command = user.command("create", "Create a user");
  auto& name = command.keep<std::string>();
  auto& roles = command.keep<TextMap>();
  command.argument("NAME", name, "The name to sign in with").required();
  role_option(command, roles).required();
  command.details("The password is asked for, or read from standard input.")
      .example("rota user create ada --role viewer --role billing=operator");
  client_action(command, [&](Client& client) {
    JsonWriter json;
    json.begin_object().field("name", name).field("roles", roles).field("password", ask_password());
    return report(client, client.post("/users", json.end_object().take()), "Created " + name);
  });
}

void add_user_edit(flags::Command& user) {
  auto& command = user.command("edit", "Replace a user's roles or password");
  auto& roles = command.keep<TextMap>();
  auto& password = command.keep(false);
  role_option(command, roles);
  command.option("password", password, "Ask for a new password, or read it from standard input");
  command.example("rota user edit ada --role administrator");
  client_action(command, [&, path = name_argument(command, "/users")](Client& client) {
    if (roles.empty() && !password) throw Error(Cause::invalid, "give --role or --password");
    JsonWriter json;
    json.begin_object().field_if_set("roles", roles);
    if (password) json.field("password", ask_password());
    const Answer saved = client.send("PUT", path(), json.end_object().take());
    return report(client, saved, "Updated " + text_at(saved, "name"));
  });
}

void add_token_create(flags::Command& token) {
  auto& command = token.command("create", "Create an API token, and print it once");
  auto& name = command.keep<std::string>();
  auto& roles = command.keep<TextMap>();
  auto& lifetime = command.keep<Duration>();
  command.argument("NAME", name, "What the audit log will call it").required();
  role_option(command, roles).required();
  command.option("expires-in", flags::at_least(lifetime, 1s),
                 "How long it works; for ever if unset");
  command.example("rota token create ci --role billing=operator --expires-in 90d");
  client_action(command, [&](Client& client) {
    JsonWriter json;
    json.begin_object()
        .field("name", name)
        .field("roles", roles)
        .field_if_set("expires_in", lifetime);
    const Answer created = client.post("/tokens", json.end_object().take());
    return report(client, created, text_at(created, "token"));
  });
}

void add_token_commands(flags::Command& rota) {
  auto& token = rota.command("token", "Manage API tokens", admin_heading).alias("tokens");
  list_action(token.command("list", "List API tokens").alias("ls"),
              {{"NAME", "name"},
               {"ROLES", "roles"},
               {"CREATED", "created_at"},
               {"BY", "created_by"},
               {"EXPIRES", "expires_at"}},
              0, [](Client&) { return "/tokens"; });
  add_token_create(token);
  auto& revoke = token.command("revoke", "Revoke an API token").alias("delete");
  client_action(revoke, [path = name_argument(revoke, "/tokens")](Client& client) {
    return report(client, client.send("DELETE", path()), "Revoked the token");
  });
}

void add_audit(flags::Command& rota) {
  auto& command = rota.command("audit", "List who changed or triggered what", admin_heading);
  auto& filters = command.keep<Filters>();
  filters.add_job(command);
  filters.add(command, "actor", "A user's name, or token:NAME");
  filters.add(command, "action", "Such as job.update");
  command.example("rota audit --job nightly-report");
  list_action(command,
              {{"AT", "at"},
               {"ACTOR", "actor"},
               {"ACTION", "action"},
               {"GROUP", "group"},
               {"TARGET", "target"},
               {"DETAIL", "detail"}},
              30, "/audit", filters);
}

}  // namespace

void add_access_commands(flags::Command& rota) {
  auto& user = rota.command("user", "Manage users", admin_heading).alias("users");
  list_action(user.command("list", "List users").alias("ls"),
              {{"NAME", "name"}, {"ROLES", "roles"}, {"CREATED", "created_at"}}, 0,
              [](Client&) { return "/users"; });
  add_user_create(user);
  add_user_edit(user);
  add_view_and_delete(user, "/users");
  add_token_commands(rota);
  add_audit(rota);
}

}  // namespace rota::cli
